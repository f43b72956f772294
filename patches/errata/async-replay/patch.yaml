schema: 1
purpose: Keep an asynchronous copy's addresses until xcnt covers it (E19)
upstream: LLVM 23 has no fix.
variants:
  - has: {llvm/lib/Target/AMDGPU/SIInsertWaitcnts.cpp: "HWEvents::VMEM_GROUP"}
    patch: llvm-23.patch
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
