schema: 1
purpose: Write all six bits of the user SGPR count (E8)
upstream: LLVM 23 has its own fix.
variants:
  - has:
      llvm/lib/Target/AMDGPU/SIProgramInfo.cpp: S_00B84C_USER_SGPR_GFX1250
    upstream: the count has its six bits
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
