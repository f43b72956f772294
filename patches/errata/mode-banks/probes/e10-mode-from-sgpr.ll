; E10: an s_setreg to MODE also sets the VGPR banks, so they are selected again.
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1250 %s -o - | FileCheck %s

; CHECK: s_setreg_b32 hwreg(HW_REG_WAVE_MODE, 0, 4)
; CHECK: s_set_vgpr_msb
; CHECK: ds_store_b32 {{.*}}v288

define amdgpu_kernel void @k(ptr addrspace(3) inreg %base, i32 inreg %mode) #0 {
  %v = load volatile <288 x float>, ptr addrspace(3) %base, align 16
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store volatile <288 x float> %v, ptr addrspace(3) %base, align 16
  call void @llvm.amdgcn.sched.barrier(i32 0)
  call void @llvm.amdgcn.s.setreg(i32 6145, i32 %mode)
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %first = extractelement <288 x float> %v, i32 0
  store volatile float %first, ptr addrspace(3) %base
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="32,32" }
