schema: 1
purpose: Lower gpu.block_dim, gpu.grid_dim and gpu.subgroup_id through the device library
upstream: LLVM 23 also drops the ROCDL ops in favour of library calls.
versions:
  22: llvm-22.patch
# The look-up of bounds is shared with the NVVM conversion.
tests: [Conversion/GPUToNVVM, Conversion/NVGPUToNVVM, Conversion/NVVMToLLVM, Dialect/GPU]
