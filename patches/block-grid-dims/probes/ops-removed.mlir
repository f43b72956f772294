// RUN: not mlir-opt %s 2>&1 | FileCheck %s
// RUN: not mlir-translate --mlir-to-llvmir %s 2>&1 | FileCheck %s

// CHECK: custom op 'rocdl.workgroup.dim.x' is unknown
llvm.func @block_size() -> i64 {
  %0 = rocdl.workgroup.dim.x : i64
  llvm.return %0 : i64
}
