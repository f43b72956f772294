; E14: a float WMMA cannot negate A or B. It may be refused, or the negation done
; by other instructions.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - > %t 2>&1 || true
; RUN: FileCheck --implicit-check-not=neg_lo:[1 %s < %t

; CHECK: {{v_wmma_f32_16x16x32_f16|(error|ERROR): .*(wmma|WMMA)}}

define <8 x float> @negated_a(<16 x half> %a, <16 x half> %b, <8 x float> %c) {
  %d = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1 1, <16 x half> %a, i1 0, <16 x half> %b, i16 0, <8 x float> %c, i1 0, i1 0)
  ret <8 x float> %d
}
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1, <16 x half>, i1, <16 x half>, i16, <8 x float>, i1, i1)
