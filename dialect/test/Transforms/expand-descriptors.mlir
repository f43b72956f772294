// RUN: tdm-opt %s --tdm-expand-descriptors --canonicalize --cse | FileCheck %s

!matrix = memref<100x70xf16, strided<[96, 1]>>
!tile = memref<8x16xf16, 3>
!padded = memref<8x16xf16, strided<[20, 1]>, 3>

// CHECK-LABEL: @offsets
// CHECK-SAME: %[[ROW:[^:]*]]: index
// CHECK: %[[ROWS:.*]] = arith.subi %c100, %[[ROW]]
// CHECK: %[[ABOVE:.*]] = arith.muli %[[ROW]], %c96
// CHECK: %[[ELEMENTS:.*]] = arith.addi %[[ABOVE]], %c6
// CHECK: %[[BYTES:.*]] = arith.muli %[[ELEMENTS]], %c2
// CHECK: %[[DISTANCE:.*]] = arith.index_cast %[[BYTES]]
// CHECK: %[[BASE:.*]] = tdm.address %arg0
// CHECK: %[[GLOBAL:.*]] = arith.addi %[[BASE]], %[[DISTANCE]]
// CHECK: %[[LDS:.*]] = tdm.address %arg1
// CHECK: %[[BUILT:.*]] = tdm.encode_descriptor global %[[GLOBAL]] lds %[[LDS]] element_bytes 2 extents [%[[ROWS]], 64] strides [96, 1] tile [8, 16]{{$}}
// CHECK: %[[IS_INSIDE:.*]] = arith.cmpi sge, %[[ROW]], %c0
// CHECK: tdm.guard %[[BUILT]], %[[IS_INSIDE]], "offset must be at least 0"
func.func @offsets(%tensor: !matrix, %tile: !tile, %row: index) -> !tdm.descriptor {
  %0 = tdm.make_descriptor %tensor[%row, 6], %tile : !matrix, !tile
  return %0 : !tdm.descriptor
}

// CHECK-LABEL: @signals
// CHECK: %[[FULL:.*]] = tdm.address %arg2
// CHECK: barrier %[[FULL]] multicast %arg3 early_timeout %arg4
func.func @signals(%tensor: !matrix, %tile: !tile, %full: memref<i64, 3>, %mask: i16, %early: i1) {
  %0 = tdm.make_descriptor %tensor[0, 0], %tile
      barrier(%full : memref<i64, 3>) multicast %mask early_timeout %early : !matrix, !tile
  tdm.load %0
  return
}

// CHECK-LABEL: @gather
// CHECK: extents [100, 60] strides [96, 1] tile [8, 16] gather(%arg1 : vector<8xi16>)
func.func @gather(%tensor: !matrix, %rows: vector<8xi16>, %tile: !tile) {
  %0 = tdm.make_gather_descriptor %tensor[%rows, 10], %tile : !matrix, vector<8xi16>, !tile
  tdm.load %0
  return
}

!passes = memref<4x2x16xf16, strided<[40, 16, 1]>, 3>

// CHECK-LABEL: @iteration
// CHECK: tile [2, 16] iterate 4 lds_increment 40 global_increment 289
// CHECK: tile [2, 16] iterate %arg2 lds_increment 40 global_increment 16
func.func @iteration(%tensor: !matrix, %tile: !passes, %n: index) {
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [3, 1] : !matrix, !passes
  tdm.load %0
  %1 = tdm.make_descriptor %tensor[0, 0], %tile step [0, 16] passes %n : !matrix, !passes
  tdm.load %1
  return
}

// CHECK-LABEL: @padded_both_ways
// CHECK-DAG: %[[FROM:.*]] = tdm.encode_descriptor {{.*}} extents [100, 70] strides [96, 1] tile [8, 16] pad 4 every 16
// CHECK-DAG: %[[TO:.*]] = tdm.encode_descriptor {{.*}} extents [100, 16] strides [96, 1] tile [8, 20]{{$}}
// CHECK: tdm.load %[[FROM]]
// CHECK: tdm.store %[[TO]]
func.func @padded_both_ways(%tensor: !matrix, %tile: !padded) {
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : !matrix, !padded
  tdm.load %0
  tdm.store %0
  return
}

!planes = memref<2x4x8xf32, strided<[48, 8, 1]>, 3>

// CHECK-LABEL: @gap_between_planes
// CHECK-DAG: extents [9, 9, 9] strides [81, 9, 1] tile [2, 4, 8] pad 16 every 32
// CHECK-DAG: extents [9, 4, 9] strides [81, 9, 1] tile [2, 6, 8]{{$}}
func.func @gap_between_planes(%tensor: memref<9x9x9xf32>, %tile: !planes) {
  %0 = tdm.make_descriptor %tensor[0, 0, 0], %tile : memref<9x9x9xf32>, !planes
  tdm.load %0
  tdm.store %0
  return
}

// CHECK-LABEL: @carried_around_a_loop
// CHECK-DAG: %[[FROM:.*]] = tdm.encode_descriptor {{.*}} pad 4 every 16
// CHECK-DAG: %[[TO:.*]] = tdm.encode_descriptor {{.*}} tile [8, 20]
// CHECK: scf.for {{.*}} iter_args(%{{.*}} = %[[FROM]], %{{.*}} = %[[TO]])
func.func @carried_around_a_loop(%tensor: !matrix, %tile: !padded, %n: index) {
  %first = tdm.make_descriptor %tensor[0, 0], %tile : !matrix, !padded
  // CHECK: %[[WIDE:.*]] = tdm.encode_descriptor {{.*}} tile [8, 20]
  // CHECK: %[[NEXT_TO:.*]] = tdm.guard %[[WIDE]]
  // CHECK: %[[PADDED:.*]] = tdm.encode_descriptor {{.*}} pad 4 every 16
  // CHECK: %[[NEXT_FROM:.*]] = tdm.guard %[[PADDED]]
  // CHECK: scf.yield %[[NEXT_FROM]], %[[NEXT_TO]]
  %c8 = arith.constant 8 : index
  scf.for %row = %c8 to %n step %c8 iter_args(%from = %first, %to = %first)
      -> (!tdm.descriptor, !tdm.descriptor) {
    tdm.load %from
    tdm.store %to
    %next = tdm.make_descriptor %tensor[%row, 0], %tile : !matrix, !padded
    scf.yield %next, %next : !tdm.descriptor, !tdm.descriptor
  }
  return
}

// CHECK-LABEL: @passed_to_a_block
// CHECK-NOT: pad
// CHECK: tile [8, 20]
// CHECK-NOT: pad
// CHECK: tdm.store
func.func @passed_to_a_block(%tensor: !matrix, %tile: !padded) {
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : !matrix, !padded
  cf.br ^next(%0 : !tdm.descriptor)
^next(%to: !tdm.descriptor):
  tdm.store %to
  return
}

// CHECK-LABEL: @barrier_wait
// CHECK: scf.while
// CHECK-NEXT: %[[COMPLETE:.*]] = tdm.barrier_test %arg0 phase %arg1
// CHECK-NEXT: %[[PENDING:.*]] = arith.xori %[[COMPLETE]], %true
// CHECK-NEXT: scf.condition(%[[PENDING]])
func.func @barrier_wait(%full: memref<i64, 3>, %phase: index) {
  tdm.barrier_wait %full phase %phase : memref<i64, 3>
  return
}
