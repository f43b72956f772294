schema: 1
purpose: Form no v_dual whose f64 half spoils a source of the other (E15)
upstream: LLVM 23 avoids the f64 half's destination, but not the last VGPR.
variants:
  - has:
      llvm/lib/Target/AMDGPU/GCNCreateVOPD.cpp: tryMatchVOPDPair
    patch: llvm-23.patch
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
