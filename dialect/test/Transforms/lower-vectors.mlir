// RUN: tdm-opt %s --tdm-lower-vectors | FileCheck %s --implicit-check-not=vector.transfer

// CHECK-LABEL: @transfer
// CHECK: vector.load {{.*}} #gpu.address_space<workgroup>>, vector<4xf32>
func.func @transfer(%tile: memref<16xf32, #gpu.address_space<workgroup>>, %i: index) -> vector<4xf32> {
  %zero = arith.constant 0.0 : f32
  %0 = vector.transfer_read %tile[%i], %zero {in_bounds = [true]}
      : memref<16xf32, #gpu.address_space<workgroup>>, vector<4xf32>
  return %0 : vector<4xf32>
}
