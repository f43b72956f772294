// RUN: tdm-opt %s -split-input-file --tdm-expand-atoms --tdm-lower-atoms --canonicalize | FileCheck %s

// What remains of the tensor is counted from the tile, and is never negative.
// CHECK-LABEL: func @padded_rows
// CHECK: element_bytes 2 extents [0, 4032] strides [4096, 1] tile [128, 64] pad 8 every 64{{$}}
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(128, 64):(72, 1)>
!atom = !tdm.atom<load, !tensor, #lds, (128, 64)>
func.func @padded_rows(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (128, 64) : !tensor
  %tile = tdm.tile_at %coords[1024, 64], (128, 64) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<128x64>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// Parts of a mode that follow each other in LDS make one dimension.
// CHECK-LABEL: func @padded_blocks
// CHECK: tile [128, 64] pad 64 every 512{{$}}
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<((8, 16), 64):((64, 576), 1)>
!atom = !tdm.atom<load, !tensor, #lds, (128, 64)>
func.func @padded_blocks(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (128, 64) : !tensor
  %tile = tdm.tile_at %coords[0, 0], (128, 64) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<128x64>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// Without a check, the extents are the whole tensor's.
// CHECK-LABEL: func @unchecked
// CHECK: extents [1000, 4096]
// CHECK: tdm.store %{{.*}} cache_policy 9
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(8, 64):(64, 1)>
!atom = !tdm.atom<store, !tensor, #lds, (8, 64), cache_modifier = 9>
func.func @unchecked(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_store_atom %t, #lds, (8, 64) init_boundary_check(false) cache_modifier(9) : !tensor
  %tile = tdm.tile_at %coords[16, 64], (8, 64) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<8x64>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// A wave has 32 rows, which take 32 * 72 * 2 bytes of LDS.
// CHECK-LABEL: func @warps
// CHECK-DAG: arith.constant 4608 : index
// CHECK-DAG: arith.constant 32 : index
// CHECK: tile [32, 64] pad 8 every 64{{$}}
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(128, 64):(72, 1)>
!atom = !tdm.atom<load, !tensor, #lds, (128, 64), num_warps = 4>
func.func @warps(%t: !tensor, %lds: memref<16384xf16, 3>, %wave: index) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (128, 64) num_warps(4) : !tensor
  %tile = tdm.tile_at %coords[0, 0], (128, 64) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<4:1>[%wave]
      : !atom, memref<16384xf16, 3>, !tdm.coords<128x64>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// The cut may fall inside the innermost mode.
// CHECK-LABEL: func @part_of_a_row
// CHECK: tile [1, 16]{{$}}
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(2, 64):(64, 1)>
!atom = !tdm.atom<load, !tensor, #lds, (2, 64), num_warps = 8>
func.func @part_of_a_row(%t: !tensor, %lds: memref<16384xf16, 3>, %wave: index) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (2, 64) num_warps(8) : !tensor
  %tile = tdm.tile_at %coords[0, 0], (2, 64) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<8:1>[%wave]
      : !atom, memref<16384xf16, 3>, !tdm.coords<2x64>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// Packed elements can only move as wider ones.
// CHECK-LABEL: func @recast
// CHECK: element_bytes 1 extents [992, 2016] strides [2048, 1] tile [8, 32] pad 8 every 32{{$}}
!tensor = memref<1000x4096xf4E2M1FN>
#lds = #tdm.layout<(8, 64):(80, 1)>
!atom = !tdm.atom<load, !tensor, #lds, (8, 64), internal_type = i8>
func.func @recast(%t: !tensor, %lds: memref<640xf4E2M1FN, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (8, 64) internal_type(i8) : !tensor
  %tile = tdm.tile_at %coords[8, 64], (8, 64) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<640xf4E2M1FN, 3>, !tdm.coords<8x64>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// The axes follow LDS, and a mode that the tiler leaves out counts as 1.
// CHECK-LABEL: func @column_major
// CHECK: extents [50, 100] strides [128, 1] tile [1, 16]{{$}}
!tensor = memref<100x50xf16, strided<[1, 128]>>
#lds = #tdm.layout<16:1>
!atom = !tdm.atom<load, !tensor, #lds, (16)>
func.func @column_major(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (16) : !tensor
  %tile = tdm.tile_at %coords[0, 0], (16) : !tdm.coords<100x50>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<16x1>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// An extent of 1 and a stride of 0 need no axis.
// CHECK-LABEL: func @modes_without_an_axis
// CHECK: extents [5, 64] strides [64, 1] tile [1, 16]{{$}}
!tensor = memref<5x1x7x64xf16, strided<[64, 64, 0, 1]>>
#lds = #tdm.layout<16:1>
!atom = !tdm.atom<load, !tensor, #lds, (1, 1, 1, 16)>
func.func @modes_without_an_axis(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (1, 1, 1, 16) : !tensor
  %tile = tdm.tile_at %coords[0, 0, 0, 0], (1, 1, 1, 16) : !tdm.coords<5x1x7x64>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<1x1x1x16>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// The stride is gcd(600, 400). What remains is that of mode 1, or nothing once
// mode 0 has ended. Without a check, the extent is 1 + 2 * 3 + 4 * 2.
// CHECK-LABEL: func @shared_axis
// CHECK: extents [4, 2, 2, 2, 8] strides [200, 32, 16, 8, 1] tile [1, 1, 1, 1, 8]{{$}}
// CHECK: extents [0, 2, 2, 2, 8]
// CHECK: extents [15, 2, 2, 2, 8] strides [200, 32, 16, 8, 1] tile [1, 1, 1, 1, 8]{{$}}
!tensor = memref<3x5x2x2x2x8xf16, strided<[600, 400, 32, 16, 8, 1]>>
#lds = #tdm.layout<8:1>
!atom = !tdm.atom<load, !tensor, #lds, (1, 1, 1, 1, 1, 8)>
func.func @shared_axis(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (1, 1, 1, 1, 1, 8) : !tensor
  %tile = tdm.tile_at %coords[1, 1, 0, 0, 0, 0], (1, 1, 1, 1, 1, 8) : !tdm.coords<3x5x2x2x2x8>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<1x1x1x1x1x8>
  tdm.copy %atom, %to, %from : !atom
  %past = tdm.tile_at %coords[3, 1, 0, 0, 0, 0], (1, 1, 1, 1, 1, 8) : !tdm.coords<3x5x2x2x2x8>
  %to_again, %from_past = tdm.tdm_partition %atom, %lds, %past
      : !atom, memref<16384xf16, 3>, !tdm.coords<1x1x1x1x1x8>
  tdm.copy %atom, %to_again, %from_past : !atom
  %unchecked = tdm.set_atom_state %atom boundary_check[0, 0, 1, 1, 1, 1] : !atom
  tdm.copy %unchecked, %to, %from : !atom
  return
}

// -----

// Each pass is a whole box further on, and the last lies inside the tensor.
// CHECK-LABEL: func @iteration
// CHECK-NOT: scf.for
// CHECK: extents [984, 3968] strides [4096, 1] tile [16, 32] iterate 4 lds_increment 512 global_increment 32{{$}}
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(16, (32, 4)):(32, (1, 512))>
!atom = !tdm.atom<load, !tensor, #lds, (16, 128)>
func.func @iteration(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (16, 128) : !tensor
  %tile = tdm.tile_at %coords[16, 128], (16, 128) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<16x128>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// Passes that may leave the tensor are clipped one by one. Only the last arrives.
// CHECK-LABEL: func @iteration_at_an_edge
// CHECK: %[[LEFT:.*]] = arith.subi %c4096, %arg2
// CHECK: %[[FITS:.*]] = arith.cmpi sge, %[[LEFT]], %c128
// CHECK: scf.if %[[FITS]]
// CHECK: tile [16, 32] iterate 4 lds_increment 512 global_increment 32 barrier
// CHECK: else
// CHECK: scf.for %{{.*}} to %c3 step
// CHECK: tile [16, 32]{{$}}
// CHECK: }
// CHECK: tile [16, 32] barrier
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(16, (32, 4)):(32, (1, 512))>
!atom = !tdm.atom<load, !tensor, #lds, (16, 128), atomic_barrier = true>
func.func @iteration_at_an_edge(%t: !tensor, %lds: memref<16384xf16, 3>, %k: index) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (16, 128) atomic_barrier : !tensor
  %tile = tdm.tile_at %coords[16, %k], (16, 128) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<16x128>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// What cannot iterate takes several instructions.
// CHECK-LABEL: func @too_many_passes
// CHECK: scf.for %{{.*}} to %c257 step
// CHECK: tile [2, 8]{{$}}
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(2, (8, 257)):(8, (1, 16))>
!atom = !tdm.atom<load, !tensor, #lds, (2, 2056)>
func.func @too_many_passes(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (2, 2056) : !tensor
  %tile = tdm.tile_at %coords[0, 0], (2, 2056) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<2x2056>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// Padding rules out iteration.
// CHECK-LABEL: func @padded_passes
// CHECK: scf.for %{{.*}} to %c4 step
// CHECK: tile [16, 32] pad 8 every 32{{$}}
!tensor = memref<1000x4096xf16>
#lds = #tdm.layout<(16, (32, 4)):(40, (1, 640))>
!atom = !tdm.atom<load, !tensor, #lds, (16, 128)>
func.func @padded_passes(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (16, 128) : !tensor
  %tile = tdm.tile_at %coords[0, 0], (16, 128) : !tdm.coords<1000x4096>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<16x128>
  tdm.copy %atom, %to, %from : !atom
  return
}

// -----

// So does a third axis.
// CHECK-LABEL: func @passes_at_rank_3
// CHECK: scf.for %{{.*}} to %c4 step
// CHECK: tile [1, 16, 32]{{$}}
!tensor = memref<2x64x256xf16>
#lds = #tdm.layout<(16, (32, 4)):(32, (1, 512))>
!atom = !tdm.atom<load, !tensor, #lds, (1, 16, 128)>
func.func @passes_at_rank_3(%t: !tensor, %lds: memref<16384xf16, 3>) {
  %atom, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (1, 16, 128) : !tensor
  %tile = tdm.tile_at %coords[0, 0, 0], (1, 16, 128) : !tdm.coords<2x64x256>
  %to, %from = tdm.tdm_partition %atom, %lds, %tile
      : !atom, memref<16384xf16, 3>, !tdm.coords<1x16x128>
  tdm.copy %atom, %to, %from : !atom
  return
}
