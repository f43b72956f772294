// RUN: tdm-opt %s | tdm-opt | FileCheck %s
// RUN: tdm-opt %s --mlir-print-op-generic | tdm-opt | FileCheck %s

// CHECK-LABEL: @make_descriptor
// CHECK-SAME: (%[[TENSOR:.*]]: memref<?x?xf16>, %[[TILE:.*]]: memref<{{.*}}>, %[[ROW:.*]]: index)
func.func @make_descriptor(%tensor: memref<?x?xf16>,
    %tile: memref<16x64xf16, #gpu.address_space<workgroup>>, %row: index) {
  // CHECK: tdm.make_descriptor %[[TENSOR]][%[[ROW]], 8], %[[TILE]] : memref<?x?xf16>, memref<16x64xf16, #gpu.address_space<workgroup>>
  %0 = tdm.make_descriptor %tensor[%row, 8], %tile
      : memref<?x?xf16>, memref<16x64xf16, #gpu.address_space<workgroup>>
  return
}

// CHECK-LABEL: @largest_fields
func.func @largest_fields(%tensor: memref<4294967295x1xi8, strided<[281474976710655, 1]>, 1>,
                          %tile: memref<1x65535xi8, 3>) {
  // CHECK: tdm.make_descriptor
  %0 = tdm.make_descriptor %tensor[0, 0], %tile
      : memref<4294967295x1xi8, strided<[281474976710655, 1]>, 1>, memref<1x65535xi8, 3>
  return
}

// CHECK-LABEL: @transfers
// CHECK-SAME: (%[[DESCRIPTOR:.*]]: !tdm.descriptor)
func.func @transfers(%descriptor: !tdm.descriptor) {
  // CHECK-NEXT: tdm.load %[[DESCRIPTOR]]
  tdm.load %descriptor
  // CHECK-NEXT: tdm.store %[[DESCRIPTOR]]
  tdm.store %descriptor
  // CHECK-NEXT: tdm.wait 63
  tdm.wait 63
  return
}

// CHECK-LABEL: @cache_policy
func.func @cache_policy(%descriptor: !tdm.descriptor) {
  // CHECK-NEXT: tdm.load %{{.*}} cache_policy 31
  tdm.load %descriptor cache_policy 31
  // CHECK-NEXT: tdm.store %{{.*}} cache_policy 1
  tdm.store %descriptor cache_policy 1
  return
}

// CHECK-LABEL: @clauses
func.func @clauses(%tensor: memref<8x8xf32>, %tile: memref<2x4x4xf32, 3>, %n: index,
                   %full: memref<i64, 3>, %mask: i16, %early: i1) {
  // CHECK-NEXT: tdm.make_descriptor %arg0[0, 0], %arg1 step [4, 0] passes %arg2 barrier(%arg3 : memref<i64, 3>) multicast %arg4 early_timeout %arg5 :
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [4, 0] passes %n
      barrier(%full : memref<i64, 3>) multicast %mask early_timeout %early
      : memref<8x8xf32>, memref<2x4x4xf32, 3>
  return
}

// CHECK-LABEL: @gather
func.func @gather(%tensor: memref<8x8xf32>, %rows: vector<4xi16>, %column: index,
                  %tile: memref<4x4xf32, 3>) {
  // CHECK-NEXT: tdm.make_gather_descriptor %arg0[%arg1, %arg2], %arg3 : memref<8x8xf32>, vector<4xi16>,
  %0 = tdm.make_gather_descriptor %tensor[%rows, %column], %tile
      : memref<8x8xf32>, vector<4xi16>, memref<4x4xf32, 3>
  // CHECK-NEXT: tdm.make_gather_descriptor %arg0[%arg1, 2], %arg3 :
  %1 = tdm.make_gather_descriptor %tensor[%rows, 2], %tile
      : memref<8x8xf32>, vector<4xi16>, memref<4x4xf32, 3>
  return
}

// CHECK-LABEL: @fields
func.func @fields(%tensor: memref<8x8xf32>, %lds: i32, %n: index, %rows: vector<4xi32>) {
  // CHECK-NEXT: %[[GLOBAL:.*]] = tdm.address %arg0 : memref<8x8xf32> -> i64
  %global = tdm.address %tensor : memref<8x8xf32> -> i64
  // CHECK-NEXT: tdm.encode_descriptor global %[[GLOBAL]] lds %arg1 element_bytes 4 extents [%arg2, 8] strides [8, 1] tile [4, 4] pad 1 every 4 gather(%arg3 : vector<4xi32>) barrier %arg1
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [%n, 8] strides [8, 1] tile [4, 4] pad 1 every 4
      gather(%rows : vector<4xi32>) barrier %lds
  // CHECK-NEXT: tile [4, 4] iterate %arg2 lds_increment 16 global_increment %arg2
  %1 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [%n, 1] tile [4, 4] iterate %n lds_increment 16 global_increment %n
  return
}

// CHECK-LABEL: @barriers
func.func @barriers(%full: memref<i64, 3>, %phase: index) {
  // CHECK-NEXT: tdm.barrier_init %arg0 arrivals 65536 : memref<i64, 3>
  tdm.barrier_init %full arrivals 65536 : memref<i64, 3>
  // CHECK-NEXT: tdm.barrier_test %arg0 phase %arg1 : memref<i64, 3>
  %0 = tdm.barrier_test %full phase %phase : memref<i64, 3>
  // CHECK-NEXT: tdm.barrier_wait %arg0 phase %arg1 : memref<i64, 3>
  tdm.barrier_wait %full phase %phase : memref<i64, 3>
  return
}
