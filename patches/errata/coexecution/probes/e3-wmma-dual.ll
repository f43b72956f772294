; E3: four VALU instructions separate an f16 WMMA from a v_dual that overwrites A.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: v_wmma_f32_16x16x32_f16 v[{{[0-9:]+}}], v[0:7],
; CHECK-COUNT-4: v_nop
; CHECK: {{v_(dual_)?mul_f32(_e32)?}} v0,

define <2 x float> @overwrite_a(<16 x half> %a, <16 x half> %b, <8 x float> %c, ptr addrspace(1) %o, float %x, float %y) {
  %d = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1 0, <16 x half> %a, i1 0, <16 x half> %b, i16 0, <8 x float> %c, i1 0, i1 0)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %p = fmul float %x, %y
  %q = fadd float %x, %y
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store <8 x float> %d, ptr addrspace(1) %o
  %v = insertelement <2 x float> poison, float %p, i32 0
  %w = insertelement <2 x float> %v, float %q, i32 1
  ret <2 x float> %w
}
declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x32.f16.v8f32.v16f16(i1, <16 x half>, i1, <16 x half>, i16, <8 x float>, i1, i1)
