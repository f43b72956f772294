; E17: v_perm_pk16 is followed by a v_nop, and not by the store.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: v_perm_pk16_b4_u4
; CHECK: v_nop
; CHECK: global_store_b64

define void @k(i32 %a, i32 %b, <2 x i32> %c, ptr addrspace(1) %o) {
  %r = call <2 x i32> @llvm.amdgcn.perm.pk16.b4.u4(i32 %a, i32 %b, <2 x i32> %c)
  store <2 x i32> %r, ptr addrspace(1) %o
  ret void
}
