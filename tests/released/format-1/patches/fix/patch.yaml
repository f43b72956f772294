schema: 1
purpose: Change one line
upstream: It has not been sent.
tests: [Dialect/GPU]
variants:
  - {has: {mlir/a.txt: new}, upstream: it has landed}
  - {lacks: {mlir/a.txt: old}, not_applicable: the line is missing}
  - {patch: llvm-22.patch, probes: [fix.mlir]}
