schema: 1
purpose: Open every kernel with the required entry sequence (E2)
upstream: LLVM 23 has an earlier, slower sequence, which meets the rule.
variants:
  - has:
      llvm/lib/Target/AMDGPU/SIInsertWaitcnts.cpp: hasRequiresInitialUnclausedVmem
    upstream: kernels open with an entry sequence already
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
