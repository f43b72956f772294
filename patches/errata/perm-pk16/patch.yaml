schema: 1
purpose: Follow v_perm_pk16 with a v_nop (E17)
upstream: LLVM 23 has no fix.
variants:
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
