; E19: an asynchronous copy's address is kept until xcnt covers the copy.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: global_load_async_to_lds_b32 v2, v[0:1]
; CHECK: s_wait_xcnt 0x0
; CHECK: v_mov_b32 v0, 1

define i32 @f(ptr addrspace(1) %from, ptr addrspace(3) %to) {
  call void @llvm.amdgcn.global.load.async.to.lds.b32(ptr addrspace(1) %from, ptr addrspace(3) %to, i32 0, i32 0)
  %one = call i32 asm sideeffect "v_mov_b32 v0, 1", "={v0}"()
  ret i32 %one
}
