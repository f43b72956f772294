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
