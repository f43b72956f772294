// RUN: not mlir-opt %s 2>&1 | FileCheck %s
// RUN: not mlir-translate --mlir-to-llvmir %s 2>&1 | FileCheck %s

// CHECK: 'rocdl.global.load.lds' op attribute 'size' {{.*}} one of {1, 2, 4, 12, 16}
llvm.func @ten_bytes(%src : !llvm.ptr<1>, %dst : !llvm.ptr<3>) {
  rocdl.global.load.lds %src, %dst, 10, 0, 0
  llvm.return
}
