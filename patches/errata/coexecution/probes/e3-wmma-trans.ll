; E3: four VALU instructions separate an f16 WMMA from a TRANS that reads D.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: v_wmma_f32_16x16x32_f16
; CHECK-COUNT-4: v_nop
; CHECK: v_exp_f32

define float @exp_of_result(<16 x half> %a, <16 x half> %b, <8 x float> %c) {
  %d = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1 0, <16 x half> %a, i1 0, <16 x half> %b, i16 0, <8 x float> %c, i1 0, i1 0)
  %e = extractelement <8 x float> %d, i32 7
  %r = call float @llvm.amdgcn.exp2.f32(float %e)
  ret float %r
}
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1, <16 x half>, i1, <16 x half>, i16, <8 x float>, i1, i1)
