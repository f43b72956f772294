// RUN: tdm-opt %s --tdm-expand-descriptors --verify-diagnostics

!matrix = memref<?x?xf32>
!padded = memref<8x16xf32, strided<[20, 1]>, 3>

func.func @either_way(%tensor: !matrix, %tile: !padded, %other: !tdm.descriptor, %which: i1) {
  // expected-error @+1 {{has a padded tile, which loads and stores encode differently}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : !matrix, !padded
  // expected-note @+1 {{this use may lead to both}}
  %1 = arith.select %which, %0, %other : !tdm.descriptor
  tdm.load %1
  tdm.store %1
  return
}

func.func @returned(%tensor: !matrix, %tile: !padded) -> !tdm.descriptor {
  // expected-error @+1 {{each use must lead to only one of them within the function}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : !matrix, !padded
  // expected-note @+1 {{this use may lead to both}}
  return %0 : !tdm.descriptor
}

!planes = memref<2x4x8xf32, strided<[36, 8, 1]>, 3>

func.func @gap_of_half_a_row(%tensor: memref<9x9x9xf32>, %tile: !planes) {
  // expected-error @+1 {{a store skips a gap by widening tile_dim1, so the gap must be a multiple of 8 elements, not 4}}
  %0 = tdm.make_descriptor %tensor[0, 0, 0], %tile : memref<9x9x9xf32>, !planes
  tdm.store %0
  return
}

func.func @multicast_store(%tensor: !matrix, %tile: memref<4x4xf32, 3>, %mask: i16) {
  // expected-error @+1 {{is stored, but workgroup_mask applies only to loads}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile multicast %mask : !matrix, memref<4x4xf32, 3>
  tdm.store %0
  return
}

func.func @gap_back_in_bounds(%tensor: !matrix, %tile: !padded, %left: index) {
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : !matrix, !padded
  %1 = tdm.update_tensor_dim %0[1], %left
  // expected-error @+1 {{cannot replace tensor_dim0 of a store from a padded tile}}
  %2 = tdm.update_tensor_dim %1[0], %left
  tdm.store %2
  return
}
