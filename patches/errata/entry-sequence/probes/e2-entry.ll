; E2: a wave's first VALU instruction is a safe one, and its first vector memory
; instruction is outside any clause.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o %t
; RUN: FileCheck --check-prefix=VALU %s < %t
; RUN: FileCheck --check-prefix=VMEM %s < %t

; VALU-LABEL: {{^}}k:
; VALU-NOT: {{^[[:space:]]*v_}}
; VALU: v_nop

; VMEM-LABEL: {{^}}k:
; VMEM-NOT: {{s_clause|global_load}}
; VMEM: {{global_wb|global_prefetch_b8 v[0-9]+, s\[}}

define amdgpu_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr i32, ptr addrspace(1) %a, i32 %t
  %pb = getelementptr i32, ptr addrspace(1) %b, i32 %t
  %x = load i32, ptr addrspace(1) %pa
  %y = load i32, ptr addrspace(1) %pb
  %s = add i32 %x, %y
  store i32 %s, ptr addrspace(1) %pa
  ret void
}
