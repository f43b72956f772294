schema: 1
purpose: Verify the result types of rocdl.ds.read.tr*, and refuse chips that lack them
upstream: The ops are in LLVM 22 and 23, without these checks.
tests: [Conversion/AMDGPUToROCDL, Dialect/AMDGPU]
variants:
  - has:
      mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: ROCDL_LDS_Read_Tr_Result
      mlir/lib/Target/LLVM/ROCDL/Target.cpp: checkTransposeReads
    upstream: the source already checks the types and the chip
  - has: {mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: ds.read.tr}
    patch: llvm-22.patch # fits 23 too
  - lacks: {llvm/include/llvm/IR/IntrinsicsAMDGPU.td: amdgcn_ds_read_tr}
    not_applicable: the back end lacks the intrinsics
  - not_applicable: ROCDL has no ops for the intrinsics yet
