; E1: a float inline constant is in the high half of a bf16 operand.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; Either its high half is selected, or it is a register or a literal.
; CHECK-LABEL: plus_one:
; CHECK: v_pk_add_bf16 v0, {{(v0, 1.0 op_sel:\[0,1\]$|1.0, v0 op_sel:\[1,0\]$|(0x|s)[0-9a-f]+, v|v[0-9]+, (0x|s|v))}}
; CHECK-LABEL: low_only:
; CHECK: v_pk_mul_bf16 v0, {{(v0, 2.0 op_sel:\[0,1\] op_sel_hi:\[1,0\]|2.0, v0 op_sel:\[1,0\] op_sel_hi:\[0,1\]|(0x|s)[0-9a-f]+, v|v[0-9]+, (0x|s|v))}}
; CHECK-LABEL: canonicalize:
; CHECK-NOT: {{1.0.* op_sel_hi:}}
; CHECK: s_set_pc_i64

define <2 x bfloat> @plus_one(<2 x bfloat> %x) {
  %r = fadd <2 x bfloat> %x, <bfloat 1.0, bfloat 1.0>
  ret <2 x bfloat> %r
}
define <2 x bfloat> @low_only(<2 x bfloat> %x) {
  %r = fmul <2 x bfloat> %x, <bfloat 2.0, bfloat 0.0>
  ret <2 x bfloat> %r
}
define <2 x bfloat> @canonicalize(<2 x bfloat> %x) {
  %r = call <2 x bfloat> @llvm.canonicalize.v2bf16(<2 x bfloat> %x)
  ret <2 x bfloat> %r
}
