; E1: a one-source bf16 instruction must not read the low half of a constant.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: v_tanh_bf16{{(_e32|_e64)? v[0-9]+(.l|.h)?, (s[0-9]|v[0-9]|4.0 op_sel:\[1)}}

define bfloat @tanh_of_four() {
  %r = call bfloat @llvm.amdgcn.tanh.bf16(bfloat 4.0)
  ret bfloat %r
}
