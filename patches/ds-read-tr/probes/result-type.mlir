// RUN: not mlir-opt %s 2>&1 | FileCheck %s
// RUN: not mlir-translate --mlir-to-llvmir %s 2>&1 | FileCheck %s

// CHECK: 'rocdl.ds.read.tr8.b64' op result #0 must be vector<2xi32>
llvm.func @too_wide(%ptr : !llvm.ptr<3>) -> vector<4xi32> {
  %0 = rocdl.ds.read.tr8.b64 %ptr : !llvm.ptr<3> -> vector<4xi32>
  llvm.return %0 : vector<4xi32>
}
