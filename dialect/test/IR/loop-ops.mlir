// RUN: tdm-opt %s | tdm-opt | FileCheck %s
// RUN: tdm-opt %s --mlir-print-op-generic | tdm-opt | FileCheck %s

// CHECK-LABEL: @updates
func.func @updates(%d: !tdm.descriptor, %n: i32, %left: index) {
  // CHECK-NEXT: %lo, %hi = tdm.get_addr %arg0
  %lo, %hi = tdm.get_addr %d
  // CHECK-NEXT: tdm.add_addr_with_carry %lo, %hi, %arg1
  %0:2 = tdm.add_addr_with_carry %lo, %hi, %n
  // CHECK-NEXT: tdm.update_addr_lo %arg0, %lo
  %1 = tdm.update_addr_lo %d, %lo
  // CHECK-NEXT: tdm.update_addr_lo_hi %arg0, %lo, %hi
  %2 = tdm.update_addr_lo_hi %d, %lo, %hi
  // CHECK-NEXT: tdm.update_addr64 %arg0, %lo, %hi, %arg1
  %3 = tdm.update_addr64 %d, %lo, %hi, %n
  // CHECK-NEXT: tdm.update_lds_addr %arg0, %arg1
  %4 = tdm.update_lds_addr %d, %n
  // CHECK-NEXT: tdm.update_tensor_dim %arg0[4], %arg2
  %5 = tdm.update_tensor_dim %d[4], %left
  return
}

!matrix = memref<?x?xf16>
!lds = memref<8x200xf16, 3>

// CHECK-LABEL: @iteration
func.func @iteration(%matrix: !matrix, %lds: !lds, %i: index) {
  // CHECK-NEXT: %arg0[tile %arg2, %arg2], %arg1 shape [24, 64] step 3 : memref
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3 : !matrix, !lds
  // CHECK-NEXT: step 3 part 0 of 2 wave %arg2 of 4 separated assume_multiple : memref
  %1 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      part 0 of 2 wave %i of 4 separated assume_multiple : !matrix, !lds
  // CHECK-NEXT: tdm.require_multiple %arg2, 8
  tdm.require_multiple %i, 8
  return
}
