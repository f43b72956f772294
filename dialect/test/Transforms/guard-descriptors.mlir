// RUN: tdm-opt %s --tdm-expand-descriptors --canonicalize --tdm-guard-descriptors \
// RUN:   | FileCheck %s --implicit-check-not=tdm.guard --implicit-check-not=tdm.assert

!matrix = memref<?x64xf32>
!tile = memref<8x16xf32, 3>

// CHECK-LABEL: @never_negative
func.func @never_negative(%matrix: !matrix, %tile: !tile, %end: index) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %block = gpu.block_id x
  %row = arith.muli %block, %c16 : index
  scf.for %k = %c0 to %end step %c16 {
    %next = arith.addi %k, %c16 : index
    %0 = tdm.make_descriptor %matrix[%row, %next], %tile : !matrix, !tile
    tdm.load %0
  }
  return
}

// The check waits for the transfer, which may never come.
// CHECK-LABEL: @at_the_transfer
// CHECK: %[[BUILT:.*]] = tdm.encode_descriptor
// CHECK: %[[IS_INSIDE:.*]] = arith.cmpi sge, %arg2, %c0
// CHECK: %[[MOVED:.*]] = tdm.update_lds_addr %[[BUILT]]
// CHECK: scf.if
// CHECK-NEXT: tdm.assert %[[IS_INSIDE]], "offset must be at least 0"
// CHECK-NEXT: tdm.load %[[MOVED]]
func.func @at_the_transfer(%matrix: !matrix, %tile: !tile, %row: index, %lds: i32, %maybe: i1) {
  %0 = tdm.make_descriptor %matrix[%row, 0], %tile : !matrix, !tile
  %1 = tdm.update_lds_addr %0, %lds
  scf.if %maybe {
    tdm.load %1
  }
  return
}

// CHECK-LABEL: @chosen
// CHECK: %[[TAKES_SECOND:.*]] = arith.xori %arg2, %true
// CHECK: %[[FIRST:.*]] = arith.ori %arg3, %[[TAKES_SECOND]]
// CHECK: %[[SECOND:.*]] = arith.ori %arg4, %arg2
// CHECK: %[[HOLDS:.*]] = arith.andi %[[FIRST]], %[[SECOND]]
// CHECK: %[[CHOSEN:.*]] = arith.select %arg2, %arg0, %arg1
// CHECK: tdm.assert %[[HOLDS]], "first; second"
// CHECK: tdm.store %[[CHOSEN]]
func.func @chosen(%a: !tdm.descriptor, %b: !tdm.descriptor, %which: i1, %x: i1, %y: i1) {
  %0 = tdm.guard %a, %x, "first"
  %1 = tdm.guard %b, %y, "second"
  %2 = arith.select %which, %0, %1 : !tdm.descriptor
  tdm.store %2
  return
}

// CHECK-LABEL: @fields
// CHECK: tdm.guard {{.*}} "tensor_dim0_stride holds only 0 to 281474976710655"
// CHECK: tdm.guard {{.*}} "iterate_count holds only 1 to 256"
// CHECK: tdm.guard {{.*}} "lds_addr_increment holds only 0 to 4294967295"
// CHECK: tdm.guard {{.*}} "global_addr_increment holds only 0 to 281474976710655"
// CHECK: %[[GUARDED:.*]] = tdm.guard {{.*}} "atomic_barrier_address holds only multiples of 8 up to 524280"
// CHECK: return %[[GUARDED]]
func.func @fields(%global: i64, %lds: i32, %n: index) -> !tdm.descriptor {
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 1
      extents [%n, %n, %n] strides [%n, %n, 1] tile [1, 2, 4]
      iterate %n lds_increment %n global_increment %n barrier %lds
  return %0 : !tdm.descriptor
}

// CHECK-LABEL: @sorted_rows
func.func @sorted_rows(%matrix: !matrix, %tile: memref<3x16xf32, 3>) {
  %rows = arith.constant dense<[1, 1, 65535]> : vector<3xi16>
  %0 = tdm.make_gather_descriptor %matrix[%rows, 0], %tile
      : !matrix, vector<3xi16>, memref<3x16xf32, 3>
  tdm.load %0
  return
}
