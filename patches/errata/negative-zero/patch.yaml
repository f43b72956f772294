schema: 1
purpose: Keep the sign of a zero product in v_fma_mix (E12)
upstream: LLVM 23 has no fix.
variants:
  - has:
      llvm/lib/Target/AMDGPU/MIMGInstructions.td: TENSOR_LOAD_TO_LDS_d2
    patch: llvm-23.patch
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
