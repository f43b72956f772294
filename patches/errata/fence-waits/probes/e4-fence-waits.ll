; E4: earlier accesses finish before a global_wb, and a global_inv before later
; loads.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK-LABEL: publish:
; CHECK: global_store_b32
; CHECK-NOT: global_wb
; CHECK: s_wait_storecnt{{(_dscnt)?}} 0x0
; CHECK: global_store_b32

; CHECK-LABEL: consume:
; CHECK: global_inv
; CHECK: s_wait_loadcnt{{(_dscnt)?}} 0x0
; CHECK: global_load_b32

define void @publish(ptr addrspace(1) %data, ptr addrspace(1) %flag, i32 %v) {
  store i32 %v, ptr addrspace(1) %data
  store atomic i32 1, ptr addrspace(1) %flag syncscope("agent") release, align 4
  ret void
}
define i32 @consume(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  %f = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %v = load i32, ptr addrspace(1) %data
  %r = mul i32 %f, %v
  ret i32 %r
}
