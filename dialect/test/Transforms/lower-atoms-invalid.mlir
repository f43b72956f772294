// RUN: tdm-opt %s -split-input-file -verify-diagnostics --tdm-lower-atoms

func.func @not_expanded(%t: memref<64xi8>) {
  // expected-error @+1 {{is not expanded; run tdm-expand-atoms}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<16:1>, (16) : memref<64xi8>
  return
}

// -----

!atom = !tdm.atom<load, memref<64xi8>, #tdm.layout<16:1>, (16)>
func.func @not_normalized(%base: i64) {
  %atom, %coords = tdm.make_atom %base extents[] strides[] : !atom
  // expected-error @+1 {{still has boundary_check; run tdm-expand-atoms}}
  tdm.set_atom_state %atom boundary_check[1] : !atom
  return
}

// -----

!atom = !tdm.atom<load, memref<16xi8>, #tdm.layout<16:1>, (16)>
func.func @timeout_without_mask(%base: i64, %lds: memref<16xi8, 3>) {
  %true = arith.constant true
  %made, %tile = tdm.make_atom %base extents[] strides[] : !atom
  %atom = tdm.set_atom_state %made early_timeout(%true) : !atom
  %to, %from = tdm.tdm_partition %atom, %lds, %tile : !atom, memref<16xi8, 3>, !tdm.coords<16>
  // expected-error @+2 {{early_timeout needs a workgroup_mask other than 0}}
  // expected-error @+1 {{failed to legalize}}
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

!atom = !tdm.atom<load, memref<64xi8>, #tdm.layout<16:1>, (16), internal_type = i32>
func.func @inside_an_element(%base: i64, %lds: memref<16xi8, 3>) {
  %atom, %coords = tdm.make_atom %base extents[] strides[] : !atom
  %tile = tdm.tile_at %coords[6], (16) : !tdm.coords<64>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile : !atom, memref<16xi8, 3>, !tdm.coords<16>
  // expected-error @+2 {{contiguous coordinate 6 is not a multiple of the recast ratio 4}}
  // expected-error @+1 {{failed to legalize}}
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// expected-error @+1 {{failed to legalize operation 'func.func'}}
func.func @across_a_call(%coords: !tdm.coords<64>) {
  return
}
