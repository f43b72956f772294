// RUN: tdm-opt %s --inline --tdm-expand-descriptors --expand-strided-metadata --convert-tdm-to-rocdl --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-translate --mlir-to-llvmir | FileCheck %s

// With constant addresses, the translation folds each descriptor to its dwords,
// which the comments repeat in hex. Those of the rank2_* cases are what LLVM's
// own amdgpu.make_dma_descriptor gives for the same fields. LLVM 23 has a
// fifth group, which is zero.

!global = !llvm.struct<(ptr<1>, ptr<1>, i64, array<2 x i64>, array<2 x i64>)>
!lds = !llvm.struct<(ptr<3>, ptr<3>, i64, array<2 x i64>, array<2 x i64>)>

// Lowered memrefs from [global address, rows, columns, row stride, LDS address].
func.func private @memrefs(%values: vector<5xi64>) -> (!global, !lds) {
  %address, %rows, %columns, %stride, %lds_address = vector.to_elements %values : vector<5xi64>
  %pointer = llvm.inttoptr %address : i64 to !llvm.ptr<1>
  %0 = llvm.mlir.zero : !global
  %1 = llvm.insertvalue %pointer, %0[1] : !global
  %2 = llvm.insertvalue %rows, %1[3, 0] : !global
  %3 = llvm.insertvalue %columns, %2[3, 1] : !global
  %tensor = llvm.insertvalue %stride, %3[4, 0] : !global
  %lds_pointer = llvm.inttoptr %lds_address : i64 to !llvm.ptr<3>
  %4 = llvm.mlir.zero : !lds
  %tile = llvm.insertvalue %lds_pointer, %4[1] : !lds
  return %tensor, %tile : !global, !lds
}

// 00000001 00000100 34567800 80007F12, 00000000 012C0000 00C80000 00400000 00000020 00000140 00000000 00000000
// CHECK-LABEL: @rank2_b8(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 256, i32 878082048, i32 -2147451118>,
// CHECK-SAME: <8 x i32> <i32 0, i32 19660800, i32 13107200, i32 4194304, i32 32, i32 320, i32 0, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @rank2_b8() {
  %values = llvm.mlir.constant(dense<[0x7f1234567800, 200, 300, 320, 0x100]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xi8, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<32x64xi8, 3>
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x?xi8, strided<[?, 1]>, 1>, memref<32x64xi8, 3>
  tdm.load %0
  return
}

// 00000001 00000200 34567800 80007F12, 00010000 10000000 04000000 00400000 00000080 00001000 00000000 00000000
// CHECK-LABEL: @rank2_b16(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 512, i32 878082048, i32 -2147451118>,
// CHECK-SAME: <8 x i32> <i32 65536, i32 268435456, i32 67108864, i32 4194304, i32 128, i32 4096, i32 0, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @rank2_b16() {
  %values = llvm.mlir.constant(dense<[0x7f1234567800, 1024, 4096, 4096, 0x200]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xf16, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<128x64xf16, 3>
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x?xf16, strided<[?, 1]>, 1>, memref<128x64xf16, 3>
  tdm.load %0
  return
}

// 00000001 00004000 FFFFFFF0 80000000, 00020000 00400000 00300000 00100000 00000008 00000050 00000000 00000000
// CHECK-LABEL: @rank2_b32(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 16384, i32 -16, i32 -2147483648>,
// CHECK-SAME: <8 x i32> <i32 131072, i32 4194304, i32 3145728, i32 1048576, i32 8, i32 80, i32 0, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @rank2_b32() {
  %values = llvm.mlir.constant(dense<[0xfffffff0, 48, 64, 80, 0x4000]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xf32, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<8x16xf32, 3>
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x?xf32, strided<[?, 1]>, 1>, memref<8x16xf32, 3>
  tdm.load %0
  return
}

// 00000001 00010008 00000000 80000001, 00030000 00110000 00090000 00040000 00000002 00000018 00000000 00000000
// CHECK-LABEL: @rank2_b64(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 65544, i32 0, i32 -2147483647>,
// CHECK-SAME: <8 x i32> <i32 196608, i32 1114112, i32 589824, i32 262144, i32 2, i32 24, i32 0, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @rank2_b64() {
  %values = llvm.mlir.constant(dense<[0x100000000, 9, 17, 24, 0x10008]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xi64, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<2x4xi64, 3>
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x?xi64, strided<[?, 1]>, 1>, memref<2x4xi64, 3>
  tdm.load %0
  return
}

// 00000001 00012340 89ABCDE0 81234567, 00010000 CDEF0000 321089AB 12347654 00005678 C3D4E5F6 0000A1B2 00000000
// CHECK-LABEL: @rank2_wide_fields(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 74560, i32 -1985229344, i32 -2128394905>,
// CHECK-SAME: <8 x i32> <i32 65536, i32 -839974912, i32 839944619, i32 305428052, i32 22136, i32 -1009457674, i32 41394, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @rank2_wide_fields() {
  %values = llvm.mlir.constant(dense<[0x123456789abcde0, 1985229328, 2309737967, 177789161760246, 0x12340]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xf16, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<22136x4660xf16, 3>
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x?xf16, strided<[?, 1]>, 1>, memref<22136x4660xf16, 3>
  tdm.load %0
  return
}

// 00000001 00000000 34567800 80007F12, 00020000 00200000 00000000 00200000 00000004 00000020 00000000 00000000
// CHECK-LABEL: @rank2_empty_extent(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 0, i32 878082048, i32 -2147451118>,
// CHECK-SAME: <8 x i32> <i32 131072, i32 2097152, i32 0, i32 2097152, i32 4, i32 32, i32 0, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @rank2_empty_extent() {
  %values = llvm.mlir.constant(dense<[0x7f1234567800, 0, 32, 32, 0x0]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xf32, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<4x32xf32, 3>
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x?xf32, strided<[?, 1]>, 1>, memref<4x32xf32, 3>
  tdm.load %0
  return
}

// The start moves on by (3 * 80 + 5) * 4 bytes, past a 4 GiB line. 45x59 remain.
// 00000001 00000000 000002D4 80000001, 00020000 003B0000 002D0000 00100000 00000008 00000050 00000000 00000000
// CHECK-LABEL: @offsets(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 0, i32 724, i32 -2147483647>,
// CHECK-SAME: <8 x i32> <i32 131072, i32 3866624, i32 2949120, i32 1048576, i32 8, i32 80, i32 0, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @offsets() {
  %values = llvm.mlir.constant(dense<[0xffffff00, 48, 64, 80, 0x0]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xf32, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<8x16xf32, 3>
  %0 = tdm.make_descriptor %tensor[3, 5], %tile : memref<?x?xf32, strided<[?, 1]>, 1>, memref<8x16xf32, 3>
  tdm.load %0
  return
}

// Nothing remains of either extent.
// 00000001 00000000 0000101A 80000000, 00000000 00000000 00000000 00100000 00000008 00000004 00000000 00000000
// CHECK-LABEL: @past_the_end(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 0, i32 4122, i32 -2147483648>,
// CHECK-SAME: <8 x i32> <i32 0, i32 0, i32 0, i32 1048576, i32 8, i32 4, i32 0, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @past_the_end() {
  %values = llvm.mlir.constant(dense<[0x1000, 4, 4, 4, 0x0]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xi8, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<8x16xi8, 3>
  %0 = tdm.make_descriptor %tensor[5, 6], %tile : memref<?x?xi8, strided<[?, 1]>, 1>, memref<8x16xi8, 3>
  tdm.load %0
  return
}

// 2^32 + 1 columns saturate, where wrapping around would leave one.
// 00000001 00000000 00001000 80000000, 00000000 FFFF0000 0002FFFF 00100000 00000008 00000001 00000001 00000000
// CHECK-LABEL: @long_rows(
// CHECK: call void @llvm.amdgcn.tensor.load.to.lds(
// CHECK-SAME: <4 x i32> <i32 1, i32 0, i32 4096, i32 -2147483648>,
// CHECK-SAME: <8 x i32> <i32 0, i32 -65536, i32 196607, i32 1048576, i32 8, i32 1, i32 1, i32 0>,
// CHECK-SAME: <4 x i32> zeroinitializer, <4 x i32> zeroinitializer, {{(<8 x i32> zeroinitializer, )?}}i32 0)
func.func @long_rows() {
  %values = llvm.mlir.constant(dense<[0x1000, 2, 4294967297, 4294967297, 0x0]> : vector<5xi64>) : vector<5xi64>
  %memrefs:2 = func.call @memrefs(%values) : (vector<5xi64>) -> (!global, !lds)
  %tensor = builtin.unrealized_conversion_cast %memrefs#0 : !global to memref<?x?xi8, strided<[?, 1]>, 1>
  %tile = builtin.unrealized_conversion_cast %memrefs#1 : !lds to memref<8x16xi8, 3>
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x?xi8, strided<[?, 1]>, 1>, memref<8x16xi8, 3>
  tdm.load %0
  return
}
