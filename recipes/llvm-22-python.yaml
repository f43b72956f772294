# llvm-22 with MLIR's Python bindings, for the Python that runs rocforge.
schema: 1
extends: llvm-22
python: true
