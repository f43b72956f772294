"""The source build: all of LLVM, in batches and with precompiled headers."""
