schema: 1
purpose: Verify the size of rocdl.global.load.lds, and refuse chips that lack it
upstream: The op is in LLVM 22, without these checks.
versions:
  22: llvm-22.patch
