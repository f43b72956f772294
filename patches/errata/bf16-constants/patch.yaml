schema: 1
purpose: Read bf16 inline constants from their high half (E1)
upstream: LLVM 23 has no fix.
variants:
  - has:
      llvm/lib/Target/AMDGPU/SIInstructions.td: CONST.BF16_ONE
    patch: llvm-23.patch
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
