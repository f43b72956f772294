; E15: beside an f64 half, a v_dual does not read the wave's last VGPR.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: {{^}}k:
; CHECK-NOT: v_dual_add_f64
; CHECK: s_endpgm

define amdgpu_kernel void @k() {
  %in = call { double, float, float } asm sideeffect "; defines $0 $1 $2", "={v[0:1]},={v15},={v6}"()
  %d = extractvalue { double, float, float } %in, 0
  %x = extractvalue { double, float, float } %in, 1
  %y = extractvalue { double, float, float } %in, 2
  %p = fadd double %d, %d
  %q = fmul float %x, %y
  call void asm sideeffect "; uses $0 $1", "{v[8:9]},{v10}"(double %p, float %q)
  ret void
}
