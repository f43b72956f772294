; E5: WMMA and ds_load_tr run even when EXEC is 0, so the branch around them stays.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK-LABEL: {{^}}wmma:
; CHECK: s_cbranch_exec
; CHECK: v_wmma_f32_16x16x32_f16
; CHECK-LABEL: transposing_load:
; CHECK: s_cbranch_exec
; CHECK: ds_load_tr16_b128

define <8 x float> @wmma(<8 x float> %old, <16 x half> %x, <16 x half> %y, i32 %t) {
e:
  %c = icmp ult i32 %t, 32
  br i1 %c, label %a, label %b
a:
  %v = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1 0, <16 x half> %x, i1 0, <16 x half> %y, i16 0, <8 x float> %old, i1 0, i1 0)
  br label %b
b:
  %r = phi <8 x float> [%v, %a], [%old, %e]
  ret <8 x float> %r
}
define <8 x half> @transposing_load(i32 %t, ptr addrspace(3) %p, <8 x half> %old) {
e:
  %c = icmp ult i32 %t, 32
  br i1 %c, label %a, label %b
a:
  %v = call <8 x half> @llvm.amdgcn.ds.load.tr16.b128.v8f16(ptr addrspace(3) %p)
  br label %b
b:
  %r = phi <8 x half> [%v, %a], [%old, %e]
  ret <8 x half> %r
}
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1, <16 x half>, i1, <16 x half>, i16, <8 x float>, i1, i1)
