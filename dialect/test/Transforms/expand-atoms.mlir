// RUN: tdm-opt %s -split-input-file --tdm-expand-atoms | FileCheck %s

// CHECK-LABEL: func @recast
// CHECK: %{{.*}}, %[[SIZES:.*]]:2, %[[STRIDES:.*]]:2 = memref.extract_strided_metadata %arg0
// CHECK: %[[STRIDE:.*]] = arith.divui %[[STRIDES]]#0, %c4
// CHECK: %[[COLUMNS:.*]] = arith.divui %[[SIZES]]#1, %c4
// CHECK: %[[BASE:.*]] = tdm.address %arg0
// CHECK: %[[ATOM:.*]], %{{.*}} = tdm.make_atom %[[BASE]] extents[%[[SIZES]]#0, %[[COLUMNS]]] strides[%[[STRIDE]]]
// CHECK: tdm.set_atom_state %[[ATOM]] boundary_check_axes[1, 1]
func.func @recast(%t: memref<?x?xi8>) {
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) internal_type(i32)
      : memref<?x?xi8>
  return
}

// -----

// The iterated axis cannot be checked, so it starts without a check.
// CHECK-LABEL: func @initial_checks
// CHECK: boundary_check_axes[1, 0]
func.func @initial_checks(%t: memref<64x64xi8>) {
  tdm.make_tiled_tdm_store_atom %t, #tdm.layout<(8, (8, 2)):(8, (1, 64))>, (8, 16)
      : memref<64x64xi8>
  return
}

// -----

// Mode 0 is the innermost axis, and mode 1 has none.
// CHECK-LABEL: func @flags_follow_their_modes
// CHECK: tdm.set_atom_state %arg0 boundary_check_axes[1, %arg1] :
!atom = !tdm.atom<load, memref<?x1x?xf16, strided<[1, ?, ?]>>, #tdm.layout<128:1>, (16, 1, 8)>
func.func @flags_follow_their_modes(%atom: !atom, %flag: i32) {
  tdm.set_atom_state %atom boundary_check[%flag, 0, 1] : !atom
  return
}
