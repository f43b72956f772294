# llvm-22, built from source. Another recipe can overlay it: base: {recipe: llvm-22-source}
schema: 1
extends: llvm-22
base: null
