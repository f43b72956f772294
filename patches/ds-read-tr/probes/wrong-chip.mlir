// RUN: not mlir-opt --gpu-module-to-binary=format=isa %s 2>&1 | FileCheck %s

// CHECK: 'rocdl.ds.read.tr8.b64' op is not available on gfx1250
// CHECK-SAME: 'rocdl.ds.load.tr8.b64'
gpu.module @kernels [#rocdl.target<chip = "gfx1250", flags = {no_wave64}>] {
  llvm.func @read(%ptr : !llvm.ptr<3>) -> vector<2xi32> {
    %0 = rocdl.ds.read.tr8.b64 %ptr : !llvm.ptr<3> -> vector<2xi32>
    llvm.return %0 : vector<2xi32>
  }
}
