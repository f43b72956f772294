// RUN: tdm-opt %s --tdm-expand-atoms --tdm-lower-atoms --canonicalize | FileCheck %s

!matrix = memref<100x64xf16>
!lds = memref<512xf16, 3>
!tile = !tdm.coords<8x64>
#lds = #tdm.layout<(8, 64):(64, 1)>
!atom = !tdm.atom<load, !matrix, #lds, (8, 64), atomic_barrier = true>

// CHECK-LABEL: func @initial
// CHECK: tile [8, 64] barrier %c0_i32{{$}}
func.func @initial(%t: !matrix, %lds: !lds) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (8, 64) atomic_barrier : !matrix
  %tile = tdm.tile_at %coords[0, 0], (8, 64) : !tdm.coords<100x64>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile : !atom, !lds, !tile
  tdm.copy %atom, %to, %from : !atom
  return
}

// CHECK-LABEL: func @signals
// CHECK-SAME: %[[WORD:[^:]*]]: memref<i64, 3>, %[[MASK:.*]]: i16, %[[EARLY:.*]]: i1
// CHECK: %[[BARRIER:.*]] = tdm.address %[[WORD]]
// CHECK: %[[SHARED:.*]] = arith.cmpi ne, %[[MASK]], %c0_i16
// CHECK: %[[TIMEOUT:.*]] = arith.andi %[[EARLY]], %[[SHARED]]
// CHECK: barrier %[[BARRIER]] multicast %[[MASK]] early_timeout %[[TIMEOUT]]
func.func @signals(%t: !matrix, %lds: !lds, %word: memref<i64, 3>, %mask: i16, %early: i1) {
  %made, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (8, 64) atomic_barrier : !matrix
  %counted = tdm.set_atom_state %made atomic_barrier_addr(%word : memref<i64, 3>) : !atom
  %atom = tdm.set_atom_state %counted workgroup_mask(%mask) early_timeout(%early) : !atom
  %tile = tdm.tile_at %coords[0, 0], (8, 64) : !tdm.coords<100x64>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile : !atom, !lds, !tile
  tdm.copy %atom, %to, %from : !atom
  return
}

// Of the atom and the tile, only the mask and the row change.
// CHECK-LABEL: func @carried
// CHECK: scf.for {{.*}} iter_args(%[[MASK:.*]] = %c0_i16, %[[ROW:.*]] = %c0) -> (i16, index)
// CHECK: %[[LEFT:.*]] = arith.subi %c100, %[[ROW]]
// CHECK: extents [%[[LEFT]], %c64] {{.*}} multicast %[[MASK]]
// CHECK: arith.addi %[[ROW]], %c8
func.func @carried(%t: !matrix, %lds: !lds, %mask: i16, %begin: index, %end: index, %step: index) {
  %made, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (8, 64) atomic_barrier : !matrix
  %first = tdm.tile_at %coords[0, 0], (8, 64) : !tdm.coords<100x64>
  scf.for %k = %begin to %end step %step iter_args(%atom = %made, %tile = %first) -> (!atom, !tile) {
    %to, %from = tdm.tdm_partition %atom, %lds, %tile : !atom, !lds, !tile
    tdm.copy %atom, %to, %from : !atom
    %masked = tdm.set_atom_state %atom workgroup_mask(%mask) : !atom
    %next = tdm.tile_at %tile[8, 0], (8, 64) : !tile
    scf.yield %masked, %next : !atom, !tile
  }
  return
}

// Wave (1, 0) is number 2, so it starts at row 4.
// CHECK-LABEL: func @warp_layout
// CHECK: extents [96, 64] strides [64, 1] tile [2, 64]
!shared = !tdm.atom<load, !matrix, #lds, (8, 64), num_warps = 4>
func.func @warp_layout(%t: !matrix, %lds: !lds) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (8, 64) num_warps(4) : !matrix
  %tile = tdm.tile_at %coords[0, 0], (8, 64) : !tdm.coords<100x64>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<(2, 2):(2, 1)>[%c1, %c0]
      : !shared, !lds, !tile
  tdm.copy %atom, %to, %from : !shared
  return
}
