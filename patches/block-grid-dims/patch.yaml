schema: 1
purpose: Lower gpu.block_dim, gpu.grid_dim and gpu.subgroup_id through the device library
upstream: LLVM 23 also drops the ROCDL ops in favour of library calls.
# The look-up of bounds is shared with the NVVM conversion.
tests: [Conversion/GPUToNVVM, Conversion/NVGPUToNVVM, Conversion/NVVMToLLVM, Dialect/GPU]
variants:
  - has: {mlir/lib/Conversion/GPUToROCDL/LowerGpuOpsToROCDLOps.cpp: __ockl_get_local_size}
    lacks: {mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: '"workgroup.dim.x"'}
    upstream: the ROCDL ops are gone, and the conversion calls the device library itself
  - has: {mlir/include/mlir/Dialect/LLVMIR/ROCDLOps.td: ROCDL_DeviceFunctionOp}
    patch: llvm-19.patch
    probes: [ops-removed.mlir, to-gfx942.mlir]
  - patch: llvm-22.patch
    probes: [ops-removed.mlir, to-binary.mlir]
