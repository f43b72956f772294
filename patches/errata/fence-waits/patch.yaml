schema: 1
purpose: Wait before global_wb and after global_inv (E4)
upstream: LLVM 23 has its own fix.
variants:
  - has:
      llvm/lib/Target/AMDGPU/SIMemoryLegalizer.cpp: hasINVWBL2WaitCntRequirement
    upstream: the memory legalizer has both waits
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
