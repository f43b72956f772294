; E9: no s_set_vgpr_msb directly follows an s_setreg to MODE.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE), 0x2{{.*}}0f0
; CHECK-NOT: s_set_vgpr_msb
; CHECK: {{^[[:space:]]*(s_nop|v_nop|s_wait|s_delay_alu|s_mov)}}
; CHECK: ds_store_b128

define amdgpu_kernel void @k(ptr addrspace(3) inreg %base) #0 {
  %v = load volatile <288 x float>, ptr addrspace(3) %base, align 16
  call void @llvm.amdgcn.sched.barrier(i32 0)
  call void @llvm.amdgcn.s.setreg(i32 63489, i32 33554672)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store volatile <288 x float> %v, ptr addrspace(3) %base, align 16
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="32,32" }
