# Assertions change the ABI, so no prebuilt base will do.
schema: 1
extends: llvm-22
base: null
assertions: true
