; E7: a wait for 10 or fewer lies between any two tensor instructions.
; Before LLVM 23 the intrinsic lacks its fifth argument.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o %t || \
; RUN:   sed 's/<8 x i32> poison, //' %s | llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 -o %t
; RUN: FileCheck %s < %t

; CHECK: tensor_load_to_lds
; CHECK: s_wait_tensorcnt 0x{{[0-9a]$}}
; CHECK: tensor_load_to_lds

define amdgpu_kernel void @k(<4 x i32> %g0, <8 x i32> %g1, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> %g0, <8 x i32> %g1, <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, <8 x i32> poison, i32 0)
  call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> %g0, <8 x i32> %g1, <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, <8 x i32> poison, i32 0)
  %j = add i32 %i, 1
  %c = icmp ult i32 %j, %n
  br i1 %c, label %loop, label %done
done:
  ret void
}
