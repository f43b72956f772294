; E5: a tensor instruction runs even when EXEC is 0, so the branch around it stays.
; Before LLVM 23 the intrinsic lacks its fifth argument.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o %t || \
; RUN:   sed 's/<8 x i32> poison, //' %s | llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 -o %t
; RUN: FileCheck %s < %t

; CHECK: s_cbranch_exec
; CHECK: tensor_load_to_lds

define amdgpu_kernel void @likely(<4 x i32> inreg %g0, <8 x i32> inreg %g1) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %t, 32
  br i1 %c, label %first_wave, label %all, !prof !0
first_wave:
  call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> %g0, <8 x i32> %g1, <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, <8 x i32> poison, i32 0)
  br label %all
all:
  call void @llvm.amdgcn.s.wait.tensorcnt(i16 0)
  ret void
}
!0 = !{!"branch_weights", i32 2000, i32 1}
