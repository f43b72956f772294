schema: 1
purpose: Keep every VALU instruction at a distance from WMMA and TRANS (E3, E6, E13)
upstream: LLVM 23 has a fix for E3, and none for E6 or E13.
variants:
  - has:
      llvm/lib/Target/AMDGPU/SIInstrInfo.h: AllowLDSDMA
    patch: llvm-23.patch
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
