schema: 1
purpose: Verify the result types of rocdl.ds.read.tr*, and refuse chips that lack them
upstream: The ops are in LLVM 22, without these checks.
versions:
  22: llvm-22.patch
tests: [Conversion/AMDGPUToROCDL, Dialect/AMDGPU]
