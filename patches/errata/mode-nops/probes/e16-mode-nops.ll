; E16: two v_nop directly precede an s_setreg to any field of MODE.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: v_nop
; CHECK-NEXT: v_nop
; CHECK-NEXT: s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 2)

define float @k(float %x) {
  %y = fmul float %x, %x
  call void @llvm.amdgcn.sched.barrier(i32 0)
  call void @llvm.amdgcn.s.setreg(i32 2049, i32 3)
  ret float %y
}
