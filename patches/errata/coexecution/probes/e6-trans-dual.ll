; E6: one VALU instruction separates a TRANS from a v_dual that overwrites its
; source.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: v_exp_f32_e32 v{{[0-9]+}}, v0
; CHECK: {{^[[:space:]]*v_}}
; CHECK: {{v_(dual_)?mul_f32(_e32)?}} v0,

define <2 x float> @overwrite_source(float %s, float %t, float %x, float %y, ptr addrspace(1) %o) {
  %e = call float @llvm.amdgcn.exp2.f32(float %s)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %p = fmul float %x, %y
  %q = fadd float %x, %y
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store float %e, ptr addrspace(1) %o
  %v = insertelement <2 x float> poison, float %p, i32 0
  %w = insertelement <2 x float> %v, float %q, i32 1
  ret <2 x float> %w
}
