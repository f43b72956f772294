"""A pinned, patched LLVM/MLIR for AMD GPUs, and the kernels that prove it."""

__version__ = "0.1.0"
