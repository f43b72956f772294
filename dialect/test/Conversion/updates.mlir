// RUN: tdm-opt %s --convert-tdm-to-rocdl --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-translate --mlir-to-llvmir | opt -S -O1 | FileCheck %s

// LLVM folds the constants to dwords, which the comments repeat in hex.

// 00000100 80007F13
// CHECK-LABEL: @carry(
// CHECK-NEXT: ret { i32, i32 } { i32 256, i32 -2147451117 }
func.func @carry() -> (i32, i32) {
  %lo = arith.constant 0xFFFFFF00 : i32
  %hi = arith.constant 0x80007F12 : i32
  %delta = arith.constant 0x200 : i32
  %sum:2 = tdm.add_addr_with_carry %lo, %hi, %delta
  return %sum#0, %sum#1 : i32, i32
}

// FFFFFFFF 80007F12
// CHECK-LABEL: @no_carry(
// CHECK-NEXT: ret { i32, i32 } { i32 -1, i32 -2147451118 }
func.func @no_carry() -> (i32, i32) {
  %lo = arith.constant 0xFFFFFF00 : i32
  %hi = arith.constant 0x80007F12 : i32
  %delta = arith.constant 0xFF : i32
  %sum:2 = tdm.add_addr_with_carry %lo, %hi, %delta
  return %sum#0, %sum#1 : i32, i32
}

// 00000000 80000000
// CHECK-LABEL: @type_is_kept(
// CHECK-NEXT: ret { i32, i32 } { i32 0, i32 -2147483648 }
func.func @type_is_kept() -> (i32, i32) {
  %lo = arith.constant 0xFFFFFFFF : i32
  %hi = arith.constant 0xBFFFFFFF : i32
  %delta = arith.constant 0x1 : i32
  %sum:2 = tdm.add_addr_with_carry %lo, %hi, %delta
  return %sum#0, %sum#1 : i32, i32
}

// 000000F0 80000001
// CHECK-LABEL: @delta_is_unsigned(
// CHECK-NEXT: ret { i32, i32 } { i32 240, i32 -2147483647 }
func.func @delta_is_unsigned() -> (i32, i32) {
  %lo = arith.constant 0x100 : i32
  %hi = arith.constant 0x80000000 : i32
  %delta = arith.constant 0xFFFFFFF0 : i32
  %sum:2 = tdm.add_addr_with_carry %lo, %hi, %delta
  return %sum#0, %sum#1 : i32, i32
}

func.func private @gather() -> !tdm.descriptor {
  %global = arith.constant 0x7F12FFFFFF00 : i64
  %lds = arith.constant 64 : i32
  %rows = arith.constant dense<[5, 7]> : vector<2xi32>
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 1
      extents [9, 8] strides [8, 1] tile [2, 4] gather(%rows : vector<2xi32>)
  return %0 : !tdm.descriptor
}

// C0000001 00000040 00000100 80007F12
// CHECK-LABEL: @addr_lo(
// CHECK: <i32 -1073741823, i32 64, i32 256, i32 -2147451118>
// CHECK-SAME: <i32 0, i32 524288, i32 589824, i32 262144, i32 2, i32 8, i32 0, i32 0>
// CHECK-SAME: <i32 5, i32 7, i32 0, i32 0>
func.func @addr_lo() -> !tdm.descriptor {
  %0 = call @gather() : () -> !tdm.descriptor
  %lo = arith.constant 0x100 : i32
  %1 = tdm.update_addr_lo %0, %lo
  return %1 : !tdm.descriptor
}

// C0000001 00000040 00000001 00000002
// CHECK-LABEL: @addr_lo_hi(
// CHECK: <i32 -1073741823, i32 64, i32 1, i32 2>
// CHECK-SAME: <i32 0, i32 524288, i32 589824, i32 262144, i32 2, i32 8, i32 0, i32 0>
// CHECK-SAME: <i32 5, i32 7, i32 0, i32 0>
func.func @addr_lo_hi() -> !tdm.descriptor {
  %0 = call @gather() : () -> !tdm.descriptor
  %lo = arith.constant 1 : i32
  %hi = arith.constant 2 : i32
  %1 = tdm.update_addr_lo_hi %0, %lo, %hi
  return %1 : !tdm.descriptor
}

// C0000001 00000040 00000100 80007F13
// CHECK-LABEL: @addr64(
// CHECK: <i32 -1073741823, i32 64, i32 256, i32 -2147451117>
// CHECK-SAME: <i32 0, i32 524288, i32 589824, i32 262144, i32 2, i32 8, i32 0, i32 0>
// CHECK-SAME: <i32 5, i32 7, i32 0, i32 0>
func.func @addr64() -> !tdm.descriptor {
  %0 = call @gather() : () -> !tdm.descriptor
  %lo, %hi = tdm.get_addr %0
  %delta = arith.constant 0x200 : i32
  %1 = tdm.update_addr64 %0, %lo, %hi, %delta
  return %1 : !tdm.descriptor
}

// C0000001 00000200 FFFFFF00 80007F12
// CHECK-LABEL: @lds_addr(
// CHECK: <i32 -1073741823, i32 512, i32 -256, i32 -2147451118>
// CHECK-SAME: <i32 0, i32 524288, i32 589824, i32 262144, i32 2, i32 8, i32 0, i32 0>
// CHECK-SAME: <i32 5, i32 7, i32 0, i32 0>
func.func @lds_addr() -> !tdm.descriptor {
  %0 = call @gather() : () -> !tdm.descriptor
  %address = arith.constant 0x200 : i32
  %1 = tdm.update_lds_addr %0, %address
  return %1 : !tdm.descriptor
}

// 00000000 23450000 00090001 00040000
// CHECK-LABEL: @tensor_dim(
// CHECK: <i32 -1073741823, i32 64, i32 -256, i32 -2147451118>
// CHECK-SAME: <i32 0, i32 591724544, i32 589825, i32 262144, i32 2, i32 8, i32 0, i32 0>
// CHECK-SAME: <i32 5, i32 7, i32 0, i32 0>
func.func @tensor_dim() -> !tdm.descriptor {
  %0 = call @gather() : () -> !tdm.descriptor
  %left = arith.constant 0x12345 : index
  %1 = tdm.update_tensor_dim %0[0], %left
  return %1 : !tdm.descriptor
}

// 00000000 00080000 00000000 00040000
// CHECK-LABEL: @tensor_dim_past_the_end(
// CHECK: <i32 -1073741823, i32 64, i32 -256, i32 -2147451118>
// CHECK-SAME: <i32 0, i32 524288, i32 0, i32 262144, i32 2, i32 8, i32 0, i32 0>
// CHECK-SAME: <i32 5, i32 7, i32 0, i32 0>
func.func @tensor_dim_past_the_end() -> !tdm.descriptor {
  %0 = call @gather() : () -> !tdm.descriptor
  %left = arith.constant -3 : index
  %1 = tdm.update_tensor_dim %0[1], %left
  return %1 : !tdm.descriptor
}
