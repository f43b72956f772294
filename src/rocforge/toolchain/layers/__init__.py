"""What is added to LLVM's binaries, however those were built."""
