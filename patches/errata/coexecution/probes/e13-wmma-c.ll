; E13: four VALU instructions separate a bf16 WMMA from an overwrite of C.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: v_wmma_bf16f32_16x16x32_bf16 {{.*}}, v[0:7]
; CHECK-COUNT-4: v_nop
; CHECK: v_mul_f32_e32 v0,

define float @overwrite_c(<8 x float> %c, <16 x bfloat> %a, <16 x bfloat> %b, ptr addrspace(1) %o, float %x) {
  %d = call <8 x bfloat> @llvm.amdgcn.wmma.bf16f32.16x16x32.bf16.v8bf16.v16bf16.v8f32(i1 0, <16 x bfloat> %a, i1 0, <16 x bfloat> %b, i16 0, <8 x float> %c, i1 0, i1 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %p = fmul float %x, %x
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store <8 x bfloat> %d, ptr addrspace(1) %o
  ret float %p
}
declare <8 x bfloat> @llvm.amdgcn.wmma.bf16f32.16x16x32.bf16.v8bf16.v16bf16.v8f32(i1, <16 x bfloat>, i1, <16 x bfloat>, i16, <8 x float>, i1, i1)
