// RUN: tdm-opt %s --cse --canonicalize | FileCheck %s

// Equal descriptors merge and an unused one goes, but every transfer stays.

// CHECK-LABEL: @only_descriptors_are_pure
// CHECK-NEXT: %[[DESCRIPTOR:.*]] = tdm.make_descriptor %{{.*}}[0, 0]
// CHECK-NEXT: tdm.load %[[DESCRIPTOR]]
// CHECK-NEXT: tdm.load %[[DESCRIPTOR]]
// CHECK-NEXT: tdm.store %[[DESCRIPTOR]]
// CHECK-NEXT: tdm.wait 0
// CHECK-NEXT: return
func.func @only_descriptors_are_pure(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, 3>) {
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<4x4xf32, 3>
  %1 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<4x4xf32, 3>
  %2 = tdm.make_descriptor %tensor[4, 4], %tile : memref<8x8xf32>, memref<4x4xf32, 3>
  tdm.load %0
  tdm.load %1
  tdm.store %1
  tdm.wait 0
  return
}
