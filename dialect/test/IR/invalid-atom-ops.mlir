// RUN: tdm-opt %s -split-input-file -verify-diagnostics

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @missing_stride(%base: i64, %n: index) {
  // expected-error @+1 {{needs 2 dynamic extents and 1 dynamic strides, not 2 and 0}}
  tdm.make_atom %base extents[%n, %n] strides[] : !atom
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @too_few_flags(%atom: !atom) {
  // expected-error @+1 {{boundary_check needs one flag for each mode: 2, not 1}}
  tdm.set_atom_state %atom boundary_check[1] : !atom
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @too_many_flags(%atom: !atom) {
  // expected-error @+1 {{boundary_check_axes needs one flag for each axis: 2, not 3}}
  tdm.set_atom_state %atom boundary_check_axes[1, 1, 1] : !atom
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @both_forms(%atom: !atom) {
  // expected-error @+1 {{takes boundary_check or boundary_check_axes, not both}}
  tdm.set_atom_state %atom boundary_check[1, 1] boundary_check_axes[1, 1] : !atom
  return
}

// -----

!atom = !tdm.atom<store, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @store_mask(%atom: !atom, %mask: i16) {
  // expected-error @+1 {{a store atom has no workgroup_mask}}
  tdm.set_atom_state %atom workgroup_mask(%mask) : !atom
  return
}

// -----

!atom = !tdm.atom<store, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @store_timeout(%atom: !atom, %flag: i1) {
  // expected-error @+1 {{a store atom has no early_timeout}}
  tdm.set_atom_state %atom early_timeout(%flag) : !atom
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @no_barrier(%atom: !atom, %barrier: memref<i64, 3>) {
  // expected-error @+1 {{an atom made without atomic_barrier has no atomic_barrier_addr}}
  tdm.set_atom_state %atom atomic_barrier_addr(%barrier : memref<i64, 3>) : !atom
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16), atomic_barrier = true>
func.func @global_barrier(%atom: !atom, %barrier: memref<i64>) {
  // expected-error @+1 {{barrier must be one i64 in workgroup memory}}
  tdm.set_atom_state %atom atomic_barrier_addr(%barrier : memref<i64>) : !atom
  return
}

// -----

func.func @negative_offset(%coords: !tdm.coords<?x?>) {
  // expected-error @+1 {{offset must be 0 to 2147483647, not -1}}
  tdm.tile_at %coords[-1, 0], (8, 16) : !tdm.coords<?x?>
  return
}

// -----

func.func @missing_offset(%coords: !tdm.coords<?x?>) {
  // expected-error @+1 {{expected 2 offset values, got 1}}
  tdm.tile_at %coords[0], (8, 16) : !tdm.coords<?x?>
  return
}

// -----

func.func @long_tiler(%coords: !tdm.coords<?x?>) {
  // expected-error @+1 {{tiler has 3 modes, but the tensor only 2}}
  tdm.tile_at %coords[0, 0], (8, 4, 4) : !tdm.coords<?x?>
  return
}

// -----

func.func @empty_tile(%coords: !tdm.coords<?x?>) {
  // expected-error @+1 {{tiler must be static and at least 1, not 0}}
  tdm.tile_at %coords[0, 0], (8, 0) : !tdm.coords<?x?>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @unequal_tiles(%atom: !atom, %lds: memref<128xf16, 3>, %tile: !tdm.coords<4x16>, %w: index) {
  // expected-error @+1 {{coordinate tile must equal the atom's tile in LDS}}
  tdm.tdm_partition %atom, %lds, %tile : !atom, memref<128xf16, 3>, !tdm.coords<4x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(20, 1)>, (8, 16)>
func.func @small_view(%atom: !atom, %lds: memref<128xf16, 3>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{LDS view has 128 elements, but the layout spans 156}}
  tdm.tdm_partition %atom, %lds, %tile : !atom, memref<128xf16, 3>, !tdm.coords<8x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @global_view(%atom: !atom, %lds: memref<128xf16>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{LDS view must hold 'f16' in workgroup memory}}
  tdm.tdm_partition %atom, %lds, %tile : !atom, memref<128xf16>, !tdm.coords<8x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16)>
func.func @strided_view(%atom: !atom, %lds: memref<8x16xf16, strided<[20, 1]>, 3>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{LDS view must be contiguous and of static shape}}
  tdm.tdm_partition %atom, %lds, %tile : !atom, memref<8x16xf16, strided<[20, 1]>, 3>, !tdm.coords<8x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xi4>, #tdm.layout<(8, 16):(16, 1)>, (8, 16), internal_type = i8>
func.func @packed_view(%atom: !atom, %lds: memref<128xi4, strided<[1], offset: 1>, 3>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{an LDS view of packed elements must have offset 0}}
  tdm.tdm_partition %atom, %lds, %tile : !atom, memref<128xi4, strided<[1], offset: 1>, 3>, !tdm.coords<8x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16), num_warps = 4>
func.func @no_warp_layout(%atom: !atom, %lds: memref<128xf16, 3>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{needs a warp layout of the atom's num_warps, 4, not of 1}}
  tdm.tdm_partition %atom, %lds, %tile : !atom, memref<128xf16, 3>, !tdm.coords<8x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16), num_warps = 4>
func.func @other_warps(%atom: !atom, %lds: memref<128xf16, 3>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{needs a warp layout of the atom's num_warps, 4, not of 2}}
  tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<2:1>[%w] : !atom, memref<128xf16, 3>, !tdm.coords<8x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16), num_warps = 4>
func.func @extra_coordinate(%atom: !atom, %lds: memref<128xf16, 3>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{needs one warp coordinate, or one for each of the layout's 2 modes, not 3}}
  tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<(2, 2):(1, 2)>[%w, %w, %w] : !atom, memref<128xf16, 3>, !tdm.coords<8x16>
  return
}

// -----

!atom = !tdm.atom<load, memref<?x?xf16>, #tdm.layout<(8, 16):(16, 1)>, (8, 16), num_warps = 4>
func.func @repeated_warp(%atom: !atom, %lds: memref<128xf16, 3>, %tile: !tdm.coords<8x16>, %w: index) {
  // expected-error @+1 {{warp layout must give each number from 0 to 3 once}}
  tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<(2, 2):(1, 1)>[%w] : !atom, memref<128xf16, 3>, !tdm.coords<8x16>
  return
}
