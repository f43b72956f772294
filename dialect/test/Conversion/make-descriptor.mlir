// RUN: tdm-opt %s --convert-tdm-to-rocdl --canonicalize | FileCheck %s

// CHECK-LABEL: @dynamic_offsets
// CHECK-SAME: %[[ROW:[^:]*]]: index, %[[COLUMN:[^:]*]]: index
// CHECK-DAG: %[[ROW64:.*]] = builtin.unrealized_conversion_cast %[[ROW]]
// CHECK-DAG: %[[COLUMN64:.*]] = builtin.unrealized_conversion_cast %[[COLUMN]]
// CHECK-DAG: %[[ROWS:.*]] = llvm.mlir.constant(100 : i64)
// CHECK-DAG: %[[COLUMNS:.*]] = llvm.mlir.constant(70 : i64)
// CHECK-DAG: %[[STRIDE:.*]] = llvm.mlir.constant(96 : i64)
// CHECK: llvm.sub %[[COLUMNS]], %[[COLUMN64]]
// CHECK: llvm.sub %[[ROWS]], %[[ROW64]]
// CHECK: llvm.mul %[[ROW64]], %[[STRIDE]]
func.func @dynamic_offsets(%tensor: memref<100x70xf16, strided<[96, 1]>>,
    %tile: memref<8x16xf16, 3>, %row: index, %column: index) -> !tdm.descriptor {
  %0 = tdm.make_descriptor %tensor[%row, %column], %tile
      : memref<100x70xf16, strided<[96, 1]>>, memref<8x16xf16, 3>
  return %0 : !tdm.descriptor
}

!view = memref<?x?xf16, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!second_buffer = memref<8x16xf16, strided<[16, 1], offset: 128>, #gpu.address_space<workgroup>>

// CHECK-LABEL: @memref_offsets
// CHECK: %[[OFFSET:.*]] = llvm.extractvalue %{{.*}}[2]
// CHECK: %[[GLOBAL:.*]] = llvm.getelementptr %{{.*}}[%[[OFFSET]]] : (!llvm.ptr<1>, i64)
// CHECK: llvm.ptrtoint %[[GLOBAL]]
// CHECK: %[[LDS:.*]] = llvm.getelementptr %{{.*}}[128] : (!llvm.ptr<3>)
// CHECK: llvm.ptrtoint %[[LDS]]
func.func @memref_offsets(%tensor: !view, %tile: !second_buffer) -> !tdm.descriptor {
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : !view, !second_buffer
  return %0 : !tdm.descriptor
}
