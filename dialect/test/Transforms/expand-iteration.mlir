// RUN: tdm-opt %s --tdm-expand-iteration --canonicalize | FileCheck %s

!matrix = memref<?x?xi8>

// CHECK-LABEL: @divide_48_by_3
// CHECK: %[[HELD:.*]] = arith.maxsi %{{.*}}, %c1_i32
// CHECK: %[[LAST:.*]] = arith.subi %[[HELD]], %c1_i32
// CHECK: %[[PRODUCT:.*]] = arith.muli %[[LAST]], %c43_i32
// CHECK: arith.shrui %[[PRODUCT]], %c7_i32
// CHECK: tdm.require_multiple %{{.*}}, 3
// CHECK: tile [3, 4] iterate %{{.*}} lds_increment 32
func.func @divide_48_by_3(%matrix: !matrix, %lds: memref<16x32xi8, 3>, %i: index) -> !tdm.descriptor {
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [48, 4] step 3
      : !matrix, memref<16x32xi8, 3>
  return %0 : !tdm.descriptor
}

// CHECK-LABEL: @divide_96_by_6
// CHECK: %[[HELD:.*]] = arith.maxsi %{{.*}}, %c1_i32
// CHECK: %[[LAST:.*]] = arith.subi %[[HELD]], %c1_i32
// CHECK: %[[PRODUCT:.*]] = arith.muli %[[LAST]], %c43_i32
// CHECK: arith.shrui %[[PRODUCT]], %c8_i32
// CHECK: tdm.require_multiple %{{.*}}, 6
// CHECK: tile [6, 4] iterate %{{.*}} lds_increment 32
func.func @divide_96_by_6(%matrix: !matrix, %lds: memref<16x32xi8, 3>, %i: index) -> !tdm.descriptor {
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [96, 4] step 6
      : !matrix, memref<16x32xi8, 3>
  return %0 : !tdm.descriptor
}

// CHECK-LABEL: @divide_160_by_5
// CHECK: %[[HELD:.*]] = arith.maxsi %{{.*}}, %c1_i32
// CHECK: %[[LAST:.*]] = arith.subi %[[HELD]], %c1_i32
// CHECK: %[[PRODUCT:.*]] = arith.muli %[[LAST]], %c103_i32
// CHECK: arith.shrui %[[PRODUCT]], %c9_i32
// CHECK: tdm.require_multiple %{{.*}}, 5
// CHECK: tile [5, 4] iterate %{{.*}} lds_increment 32
func.func @divide_160_by_5(%matrix: !matrix, %lds: memref<32x32xi8, 3>, %i: index) -> !tdm.descriptor {
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [160, 4] step 5
      : !matrix, memref<32x32xi8, 3>
  return %0 : !tdm.descriptor
}

// CHECK-LABEL: @divide_768_by_3
// CHECK: %[[HELD:.*]] = arith.maxsi %{{.*}}, %c1_i32
// CHECK: %[[LAST:.*]] = arith.subi %[[HELD]], %c1_i32
// CHECK: %[[PRODUCT:.*]] = arith.muli %[[LAST]], %c683_i32
// CHECK: arith.shrui %[[PRODUCT]], %c11_i32
// CHECK: tdm.require_multiple %{{.*}}, 3
// CHECK: tile [3, 4] iterate %{{.*}} lds_increment 32
func.func @divide_768_by_3(%matrix: !matrix, %lds: memref<256x32xi8, 3>, %i: index) -> !tdm.descriptor {
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [768, 4] step 3
      : !matrix, memref<256x32xi8, 3>
  return %0 : !tdm.descriptor
}

// CHECK-LABEL: @divide_16_by_4
// CHECK: %[[HELD:.*]] = arith.maxsi %{{.*}}, %c1_i32
// CHECK: %[[LAST:.*]] = arith.subi %[[HELD]], %c1_i32
// CHECK-NEXT: arith.shrui %[[LAST]], %c2_i32
// CHECK: tdm.require_multiple %{{.*}}, 4
// CHECK: tile [4, 4] iterate %{{.*}} lds_increment 32
func.func @divide_16_by_4(%matrix: !matrix, %lds: memref<4x32xi8, 3>, %i: index) -> !tdm.descriptor {
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [16, 4] step 4
      : !matrix, memref<4x32xi8, 3>
  return %0 : !tdm.descriptor
}

!lds = memref<4x16xi8, 3>

// The bounds check is enough for one pass, so any size will do.
// CHECK-LABEL: @one_pass
// CHECK-NOT: tdm.require_multiple
// CHECK: tdm.encode_descriptor {{.*}} tile [3, 4]{{$}}
func.func @one_pass(%matrix: memref<10x?xi8>, %lds: !lds, %i: index) -> !tdm.descriptor {
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [12, 4] step 3
      wave %i of 4 : memref<10x?xi8>, !lds
  return %0 : !tdm.descriptor
}

// CHECK-LABEL: @assumed
// CHECK-NOT: tdm.require_multiple
// CHECK: iterate
func.func @assumed(%matrix: !matrix, %lds: !lds, %i: index) -> !tdm.descriptor {
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [12, 4] step 3
      assume_multiple : !matrix, !lds
  return %0 : !tdm.descriptor
}
