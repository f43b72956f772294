# The options with which Triton and others build their pins.
schema: 1
extends: llvm-23
assertions: true
libraries: static
cmake: {LLVM_ENABLE_RTTI: false}
