; E12: a product of -0 keeps its sign, so nothing adds +0 to it.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK-LABEL: bf16_product:
; CHECK-NOT: v_fma_mix{{.*}}, 0{{( |$)}}
; CHECK-LABEL: f16_product:
; CHECK-NOT: v_fma_mix{{.*}}, 0{{( |$)}}
; CHECK: s_set_pc_i64

define bfloat @bf16_product(bfloat %x, bfloat %y) {
  %r = fmul bfloat %x, %y
  ret bfloat %r
}
define half @f16_product(half %x, half %y) {
  %a = fpext half %x to float
  %b = fpext half %y to float
  %r = fmul float %a, %b
  %t = fptrunc float %r to half
  ret half %t
}
