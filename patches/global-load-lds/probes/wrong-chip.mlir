// RUN: not mlir-opt --gpu-module-to-binary=format=isa %s 2>&1 | FileCheck %s

// CHECK: 'rocdl.global.load.lds' op of size 4 is not available on gfx1250
// CHECK-SAME: 'rocdl.global.load.async.to.lds.b32'
gpu.module @kernels [#rocdl.target<chip = "gfx1250", flags = {no_wave64}>] {
  llvm.func @load(%src : !llvm.ptr<1>, %dst : !llvm.ptr<3>) {
    rocdl.global.load.lds %src, %dst, 4, 0, 0
    llvm.return
  }
}
