schema: 1
purpose: Put two v_nop before a write to any field of MODE (E16)
upstream: LLVM 23 has no fix.
variants:
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
