schema: 1
purpose: Limit the time of s_monitor_sleep (E18)
upstream: LLVM 23 has no fix.
variants:
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
