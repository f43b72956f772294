; E14: nor can a sparse float WMMA negate A or B.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - > %t 2>&1 || true
; RUN: FileCheck --implicit-check-not=neg_lo:[1 %s < %t

; CHECK: {{v_swmmac_f32_16x16x64_f16|(error|ERROR): .*(swmmac|SWMMAC)}}

define <8 x float> @negated_a(<16 x half> %a, <32 x half> %b, <8 x float> %c, i32 %i) {
  %d = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x64.f16(i1 1, <16 x half> %a, i1 0, <32 x half> %b, <8 x float> %c, i32 %i, i1 0, i1 0)
  ret <8 x float> %d
}
