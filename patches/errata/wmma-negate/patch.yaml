schema: 1
purpose: Negate A and B outside a float WMMA (E14)
upstream: LLVM 23 refuses the modifiers of dense WMMA, and still passes on those of sparse WMMA.
variants:
  - has:
      llvm/include/llvm/IR/IntrinsicsAMDGPU.td: AMDGPUWmmaIntrinsicModsCDiff
    patch: llvm-23.patch
  - has: {llvm/lib/Target/AMDGPU/GCNProcessors.td: gfx1250}
    patch: llvm-22.patch
  - not_applicable: the back end lacks gfx1250
