// RUN: tdm-opt %s --tdm-expand-descriptors --expand-strided-metadata --lower-affine \
// RUN:   --canonicalize --tdm-hoist-descriptors --canonicalize | FileCheck %s

!matrix = memref<?x?xf32>
!tile = memref<8x16xf32, 3>

// CHECK-LABEL: @ragged
// CHECK: %[[NO_OVERFLOW:.*]] = arith.constant -144115188075855873 : i64
// CHECK: %[[BUILT:.*]] = tdm.encode_descriptor
// CHECK: tdm.get_addr %[[BUILT]]
// CHECK: scf.for %[[K:.*]] = {{.*}} iter_args(%[[ADDRESS:.*]] = %{{.*}}) -> (i64)
// CHECK-NEXT: %[[LEFT:.*]] = arith.subi %{{.*}}, %[[K]]
// CHECK-NEXT: %[[LO:.*]] = arith.trunci %[[ADDRESS]]
// CHECK-NEXT: %[[SHIFTED:.*]] = arith.shrui %[[ADDRESS]], %c32_i64
// CHECK-NEXT: %[[HI:.*]] = arith.trunci %[[SHIFTED]]
// CHECK-NEXT: %[[MOVED:.*]] = tdm.update_addr_lo_hi %[[BUILT]], %[[LO]], %[[HI]]
// CHECK-NEXT: %[[CLIPPED:.*]] = tdm.update_tensor_dim %[[MOVED]][0], %[[LEFT]]
// CHECK-NEXT: %[[IS_INSIDE:.*]] = arith.cmpi sge, %[[K]], %c0
// CHECK-NEXT: %[[GUARDED:.*]] = tdm.guard %[[CLIPPED]], %[[IS_INSIDE]]
// CHECK-NEXT: tdm.load %[[GUARDED]]
// CHECK-NEXT: %[[SUM:.*]] = arith.addi %[[ADDRESS]], %c64_i64
// CHECK-NEXT: %[[NEXT:.*]] = arith.andi %[[SUM]], %[[NO_OVERFLOW]]
// CHECK-NEXT: scf.yield %[[NEXT]]
func.func @ragged(%matrix: !matrix, %tile: !tile, %from: index, %to: index) {
  %c16 = arith.constant 16 : index
  scf.for %k = %from to %to step %c16 {
    %0 = tdm.make_descriptor %matrix[0, %k], %tile : !matrix, !tile
    tdm.load %0
  }
  return
}

// CHECK-LABEL: @backwards_by_more_than_4_gib
// CHECK: tdm.encode_descriptor
// CHECK: scf.for
// The increment is -3 * 2^33, modulo 2^57.
// CHECK: arith.addi %{{.*}}, %c144115162306052096_i64
func.func @backwards_by_more_than_4_gib(%base: i64, %lds: i32, %to: i32) {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %c33 = arith.constant 33 : i64
  scf.for %i = %c0 to %to step %c3 : i32 {
    %wide = arith.extsi %i : i32 to i64
    %bytes = arith.shli %wide, %c33 : i64
    %address = arith.subi %base, %bytes : i64
    %0 = tdm.encode_descriptor global %address lds %lds element_bytes 1
        extents [8] strides [1] tile [8]
    tdm.load %0
  }
  return
}

// CHECK-LABEL: @double_buffered_under_a_condition
// CHECK: tdm.encode_descriptor
// CHECK: scf.for
// CHECK: scf.if
// CHECK-NOT: tdm.encode_descriptor
// CHECK: tdm.update_addr_lo_hi
// CHECK-NEXT: tdm.update_lds_addr
// CHECK-NEXT: tdm.update_tensor_dim %{{.*}}[1]
func.func @double_buffered_under_a_condition(%matrix: !matrix, %ping: !tile, %pong: !tile,
                                             %to: index, %step: index, %is_mover: i1) {
  %c0 = arith.constant 0 : index
  scf.for %k = %c0 to %to step %step iter_args(%now = %ping, %next = %pong) -> (!tile, !tile) {
    scf.if %is_mover {
      %0 = tdm.make_descriptor %matrix[%k, 0], %now : !matrix, !tile
      tdm.load %0
    }
    scf.yield %next, %now : !tile, !tile
  }
  return
}

// CHECK-LABEL: @gather_at_a_carried_column
// CHECK: tdm.encode_descriptor {{.*}} gather
// CHECK: scf.for
// CHECK: tdm.update_addr_lo_hi
func.func @gather_at_a_carried_column(%matrix: !matrix, %tile: !tile, %rows: vector<8xi32>,
                                      %n: index, %step: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 iter_args(%k = %c0) -> index {
    %0 = tdm.make_gather_descriptor %matrix[%rows, %k], %tile : !matrix, vector<8xi32>, !tile
    tdm.load %0
    %next = arith.addi %k, %step : index
    scf.yield %next : index
  }
  return
}

!window = memref<8x16xf32, strided<[?, 1], offset: ?>>

// CHECK-LABEL: @subview
// CHECK: tdm.encode_descriptor
// CHECK: scf.for
// CHECK: tdm.update_addr_lo_hi
// CHECK-NEXT: tdm.load
func.func @subview(%matrix: !matrix, %tile: !tile, %n: index, %step: index) {
  %c0 = arith.constant 0 : index
  scf.for %k = %c0 to %n step %step {
    %window = memref.subview %matrix[%k, 0] [8, 16] [1, 1] : !matrix to !window
    %0 = tdm.make_descriptor %window[0, 0], %tile : !window, !tile
    tdm.load %0
  }
  return
}

// CHECK-LABEL: @nested
// CHECK: scf.for
// CHECK: tdm.encode_descriptor
// CHECK: scf.for
// CHECK: tdm.update_addr_lo_hi
func.func @nested(%matrix: !matrix, %tile: !tile, %n: index, %step: index) {
  %c0 = arith.constant 0 : index
  scf.for %m = %c0 to %n step %step {
    scf.for %k = %c0 to %n step %step {
      %0 = tdm.make_descriptor %matrix[%m, %k], %tile : !matrix, !tile
      tdm.load %0
    }
  }
  return
}

// CHECK-LABEL: @not_proven
// CHECK-NOT: tdm.encode_descriptor
// CHECK: scf.for
// CHECK-NOT: tdm.update
// CHECK: return
func.func @not_proven(%matrix: !matrix, %tile: !tile, %table: memref<?xindex>, %n: index,
                      %divisor: index, %base: i64, %lds: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %k = %c0 to %n step %c1 {
    %square = arith.muli %k, %k : index
    %0 = tdm.make_descriptor %matrix[0, %square], %tile : !matrix, !tile
    tdm.load %0

    // Memory may change from step to step.
    %loaded = memref.load %table[%c0] : memref<?xindex>
    %1 = tdm.make_descriptor %matrix[%loaded, %k], %tile : !matrix, !tile
    tdm.load %1

    // This wraps at 32 bits.
    %narrow = arith.index_cast %k : index to i32
    %wrapped = arith.extui %narrow : i32 to i64
    %address = arith.addi %base, %wrapped : i64
    %2 = tdm.encode_descriptor global %address lds %lds element_bytes 1
        extents [8] strides [1] tile [8]
    tdm.load %2

    // The divisor may be zero if the loop does not run.
    %quotient = arith.divui %n, %divisor : index
    %3 = tdm.make_descriptor %matrix[%quotient, %k], %tile : !matrix, !tile
    tdm.load %3

    %4 = tdm.encode_descriptor global %base lds %lds element_bytes 1
        extents [8, 8] strides [%k, 1] tile [8, 8]
    tdm.load %4
  }
  return
}

// CHECK-LABEL: @assertions
// CHECK: %[[IS_EMPTY:.*]] = arith.cmpi sge, %arg0, %arg1
// CHECK: %[[IS_SKIPPED:.*]] = arith.ori %[[IS_EMPTY]], %arg3
// CHECK: %[[HOLDS:.*]] = arith.ori %[[IS_SKIPPED]], %arg4
// CHECK: tdm.assert %[[HOLDS]], "the same in every step"
// CHECK: scf.for
// CHECK: arith.cmpi eq
// CHECK-NEXT: scf.if
// CHECK-NEXT: tdm.assert %arg4, "reached in some steps"
func.func @assertions(%from: index, %to: index, %step: index, %which: i1, %holds: i1) {
  scf.for %k = %from to %to step %step {
    scf.if %which {
      tdm.wait 0
    } else {
      tdm.assert %holds, "the same in every step"
    }
    %is_special = arith.cmpi eq, %k, %step : index
    scf.if %is_special {
      tdm.assert %holds, "reached in some steps"
    }
  }
  return
}
