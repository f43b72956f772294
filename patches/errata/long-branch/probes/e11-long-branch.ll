; E11: a long branch does without s_add_pc_i64.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck --implicit-check-not=s_add_pc_i64 %s

; CHECK: s_get_pc_i64
; CHECK: s_set_pc_i64

define amdgpu_kernel void @k(ptr addrspace(1) %o, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  call void asm sideeffect ".space 140000", ""()
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %loop, label %done
done:
  store i32 %j, ptr addrspace(1) %o
  ret void
}
