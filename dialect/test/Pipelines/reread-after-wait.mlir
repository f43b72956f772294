// RUN: tdm-opt %s --tdm-to-binary=format=isa | FileCheck %s

// LLVM must not answer the load with the value that was stored before the transfer.

// CHECK: tensor_load_to_lds
// CHECK-SAME: s_wait_tensorcnt 0x0
// CHECK-SAME: ds_load_b32

!tile = memref<8x16xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @reread(%tensor: memref<8x16xf32>, %value: f32) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %descriptor = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x16xf32>, !tile
    memref.store %value, %tile[%c0, %c0] : !tile
    tdm.load %descriptor
    tdm.wait 0
    %loaded = memref.load %tile[%c0, %c0] : !tile
    memref.store %loaded, %tensor[%c0, %c0] : memref<8x16xf32>
    gpu.return
  }
}
