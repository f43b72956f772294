// RUN: tdm-opt %s -split-input-file --tdm-expand-atoms | FileCheck %s

// CHECK-LABEL: func @recast
// CHECK: %{{.*}}, %[[SIZES:.*]]:2, %[[STRIDES:.*]]:2 = memref.extract_strided_metadata %arg0
// CHECK: tdm.require_multiple %[[STRIDES]]#0, 4 or_trap
// CHECK: %[[STRIDE:.*]] = arith.divui %[[STRIDES]]#0, %c4
// CHECK: tdm.require_multiple %[[SIZES]]#1, 4 or_trap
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

// Every axis starts with a check, even one along which the hardware iterates.
// CHECK-LABEL: func @initial_checks
// CHECK: boundary_check_axes[1, 1]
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

// -----

// Modes 0 and 1 share the outermost axis.
// CHECK-LABEL: func @flags_that_meet
// CHECK: %[[EITHER:.*]] = arith.ori %arg2, %arg1
// CHECK: boundary_check_axes[%[[EITHER]], 0, 0, 0, 1]
// CHECK: boundary_check_axes[1, 0, 0, 0, 0]
!atom = !tdm.atom<load, memref<2x2x2x2x2x8xf16>, #tdm.layout<8:1>, (1, 1, 1, 1, 1, 8)>
func.func @flags_that_meet(%atom: !atom, %a: i32, %b: i32) {
  tdm.set_atom_state %atom boundary_check[%a, %b, 0, 0, 0, 1] : !atom
  tdm.set_atom_state %atom boundary_check[1, %b, 0, 0, 0, 0] : !atom
  return
}

// -----

// A mode without an axis goes with the innermost, and its extent comes last.
// CHECK-LABEL: func @broadcast
// CHECK: tdm.make_atom %{{.*}} extents[%[[SIZES:.*]]#1, %[[SIZES]]#0] strides[]
// CHECK: boundary_check_axes[%arg1]
!tensor = memref<?x?xf16, strided<[0, 1]>>
!atom = !tdm.atom<load, !tensor, #tdm.layout<16:1>, (1, 16)>
func.func @broadcast(%t: !tensor, %flag: i32) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #tdm.layout<16:1>, (1, 16) : !tensor
  tdm.set_atom_state %atom boundary_check[%flag, 0] : !atom
  return
}
