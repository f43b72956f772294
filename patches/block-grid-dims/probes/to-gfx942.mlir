// RUN: mlir-opt --convert-gpu-to-rocdl=chipset=gfx942 %s | FileCheck %s
// RUN: mlir-opt --convert-gpu-to-rocdl=chipset=gfx942 --reconcile-unrealized-casts \
// RUN:   --gpu-module-to-binary %s | FileCheck %s --check-prefix=BINARY

// BINARY: gpu.binary @kernels {{.*}}"\7FELF
gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  gpu.func @sizes(%out : memref<2xindex>) kernel {
    // CHECK: llvm.call @__ockl_get_local_size({{.*}}) : (i32) -> i64
    %threads = gpu.block_dim x
    // CHECK: llvm.call @__ockl_get_num_groups({{.*}}) : (i32) -> i64
    %blocks = gpu.grid_dim x
    // CHECK: llvm.amdgcn.wavefrontsize
    %wave = gpu.subgroup_id : index
    %total = arith.muli %threads, %blocks : index
    memref.store %total, %out[%wave] : memref<2xindex>
    gpu.return
  }
}
