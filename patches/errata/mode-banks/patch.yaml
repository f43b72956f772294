schema: 1
purpose: Keep the VGPR banks right across writes to MODE (E9, E10)
upstream: LLVM 23 misses the SGPR form, and some pairs of s_setreg and s_set_vgpr_msb.
variants:
  - has:
      llvm/lib/Target/AMDGPU/AMDGPULowerVGPREncoding.cpp: needNopBeforeSetVGPRMSB
    patch: llvm-23.patch
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
