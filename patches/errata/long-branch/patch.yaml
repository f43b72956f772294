schema: 1
purpose: Avoid s_add_pc_i64 in long branches (E11)
upstream: LLVM 23 has its own fix.
variants:
  - has:
      llvm/lib/Target/AMDGPU/SIInstrInfo.cpp: useAddPC64Inst
    upstream: s_add_pc_i64 is used only where it works
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
