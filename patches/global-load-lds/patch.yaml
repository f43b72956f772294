schema: 1
purpose: Provide rocdl.global.load.lds with a check of its size, and refuse chips that lack it
upstream: LLVM 19 has only the intrinsic. The op is in 22 and 23, without these checks.
variants:
  - has:
      mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: IntIsOneOf<[1, 2, 4, 12, 16]>
      mlir/lib/Target/LLVM/ROCDL/Target.cpp: checkGlobalLoadsToLDS
    upstream: the source already checks the size and the chip
  - has: {mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: ROCDL_DefaultCachePolicyAttr}
    patch: llvm-23.patch
    probes: [size.mlir, wrong-chip.mlir]
  - has: {mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: '"global.load.lds"'}
    patch: llvm-22.patch
    probes: [size.mlir, wrong-chip.mlir]
  - has: {llvm/include/llvm/IR/IntrinsicsAMDGPU.td: amdgcn_global_load_lds}
    lacks: {mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: '"global.load.lds"'}
    patch: llvm-19.patch
    probes: [new-op.mlir]
  - not_applicable: the back end lacks the intrinsic
