// RUN: mlir-opt %s
