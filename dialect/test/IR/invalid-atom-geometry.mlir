// RUN: tdm-opt %s -split-input-file -verify-diagnostics

// Padding.

func.func @dynamic_layout(%t: memref<?x?xf16>) {
  // expected-error @+1 {{a layout or tiler must be static}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(?, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @least_stride(%t: memref<?x?xf16>) {
  // expected-error @+1 {{least stride of the LDS layout must be 1, not 2}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(32, 2)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @zero_stride(%t: memref<?x?xf16>) {
  // expected-error @+1 {{LDS layout must not have a stride of 0}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(0, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @overlap(%t: memref<?x?xf16>) {
  // expected-error @+1 {{modes of the LDS layout overlap: stride 8 must be at least 16}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(8, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @second_gap(%t: memref<?x?xf16>) {
  // expected-error @+1 {{LDS layout has a second gap: stride 100 must be 80}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<((4, 2), 16):((20, 100), 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @padded_store(%t: memref<?x?xf16>) {
  // expected-error @+1 {{a store cannot skip padding: LDS stride 20 must be 16}}
  tdm.make_tiled_tdm_store_atom %t, #tdm.layout<(8, 16):(20, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

// The run.

func.func @sizes_differ(%t: memref<?x?xf16>) {
  // expected-error @+1 {{tiler has 64 elements, but the LDS layout 128}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (4, 16) : memref<?x?xf16>
  return
}

// -----

func.func @dynamic_tiler(%t: memref<?x?xf16>) {
  // expected-error @+1 {{a layout or tiler must be static}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (?, 16) : memref<?x?xf16>
  return
}

// -----

func.func @empty_tiler(%t: memref<?x?xf16>) {
  // expected-error @+1 {{tiler must be static and at least 1, not 0}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (0, 16) : memref<?x?xf16>
  return
}

// -----

func.func @strided_tiler(%t: memref<?x?xf16>) {
  // expected-error @+1 {{tiler must not have strides}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16):(2, 1) : memref<?x?xf16>
  return
}

// -----

func.func @deep_tiler(%t: memref<?x?xf16>) {
  // expected-error @+1 {{tiler is nested deeper than the tensor}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, ((2, 4), 16) : memref<?x?xf16>
  return
}

// -----

func.func @long_tiler(%t: memref<?x?xf16>) {
  // expected-error @+1 {{tiler has 3 modes, but the tensor only 2}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 4, 4) : memref<?x?xf16>
  return
}

// -----

func.func @misaligned(%t: memref<?x?xf16>) {
  // expected-error @+1 {{LDS mode of size 6 does not line up with the tiler's 6}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(4, 6):(6, 1)>, (6, 4) : memref<?x?xf16>
  return
}

// -----

func.func @empty_run(%t: memref<?x?xf16>) {
  // expected-error @+1 {{the run is empty}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, (2, 8)):(16, (8, 1))>, (8, 16) : memref<?x?xf16>
  return
}

// -----

// Warps.

func.func @no_warps(%t: memref<?x?xf16>) {
  // expected-error @+1 {{num_warps must be at least 1, not 0}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) num_warps(0) : memref<?x?xf16>
  return
}

// -----

func.func @uneven_warps(%t: memref<?x?xf16>) {
  // expected-error @+1 {{num_warps 3 does not divide the run of 128 elements}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) num_warps(3) : memref<?x?xf16>
  return
}

// -----

func.func @uneven_cut(%t: memref<?x?xf16>) {
  // expected-error @+1 {{a warp's 24 elements do not end evenly in mode 1, of which the run has 16}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(6, 16):(16, 1)>, (6, 16) num_warps(4) : memref<?x?xf16>
  return
}

// -----

// Recast.

func.func @narrower(%t: memref<?x?xf16>) {
  // expected-error @+1 {{internal_type of 8 bits is not a whole number of elements of 16}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) internal_type(i8) : memref<?x?xf16>
  return
}

// -----

func.func @fractional_box(%t: memref<?x?xf16>) {
  // expected-error @+1 {{innermost box size 6 is not a multiple of the recast ratio 4}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 6):(6, 1)>, (8, 6) internal_type(i64) : memref<?x?xf16>
  return
}

// -----

func.func @fractional_extent(%t: memref<?x33xf16>) {
  // expected-error @+1 {{contiguous extent 33 is not a multiple of the recast ratio 2}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) internal_type(i32) : memref<?x33xf16>
  return
}

// -----

func.func @fractional_stride(%t: memref<?x?xf16, strided<[33, 1]>>) {
  // expected-error @+1 {{tensor stride 33 is not a multiple of the recast ratio 2}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) internal_type(i32) : memref<?x?xf16, strided<[33, 1]>>
  return
}

// -----

func.func @fractional_pad(%t: memref<?x?xf16>) {
  // expected-error @+1 {{pad amount 2 is not a multiple of the recast ratio 4}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(18, 1)>, (8, 16) internal_type(i64) : memref<?x?xf16>
  return
}

// -----

func.func @two_contiguous(%t: memref<?x?xf16, strided<[1, 1]>>) {
  // expected-error @+1 {{a recast needs exactly one contiguous mode, not 2}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) internal_type(i32) : memref<?x?xf16, strided<[1, 1]>>
  return
}

// -----

// Other modes.

func.func @column_major(%t: memref<?x?xf16>) {
  // expected-error @+1 {{LDS is contiguous along mode 0, so the tensor must have a static stride of 1 there}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(1, 8)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @dynamic_sharer(%t: memref<?x2x2x2x2x8xf16>) {
  // expected-error @+1 {{mode 0 shares the last of 5 axes, so its extent and stride must be static}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<8:1>, (1, 1, 1, 1, 1, 8) : memref<?x2x2x2x2x8xf16>
  return
}

// -----

// Encoding.

func.func @width(%t: memref<?x?xi4>) {
  // expected-error @+1 {{element of 4 bits does not fit data_size}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) : memref<?x?xi4>
  return
}

// -----

func.func @wide_box(%t: memref<?x?xf16>) {
  // expected-error @+1 {{box size 65536 does not fit tile_dim0, which holds 0 to 65535}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<65536:1>, (1, 65536) : memref<?x?xf16>
  return
}

// -----

func.func @long_extent(%t: memref<4294967296x16xf16>) {
  // expected-error @+1 {{tensor extent 4294967296 does not fit tensor_dim1}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) : memref<4294967296x16xf16>
  return
}

// -----

func.func @long_stride(%t: memref<?x?xf16, strided<[281474976710656, 1]>>) {
  // expected-error @+1 {{stride 281474976710656 does not fit tensor_dim0_stride}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) : memref<?x?xf16, strided<[281474976710656, 1]>>
  return
}

// -----

func.func @half_dword_pad(%t: memref<?x?xf16>) {
  // expected-error @+1 {{gap of 1 elements does not fit pad_amount}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(17, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @long_pad(%t: memref<?x?xf16>) {
  // expected-error @+1 {{gap of 258 elements does not fit pad_amount}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(274, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @odd_interval(%t: memref<?x?xf16>) {
  // expected-error @+1 {{interval of 12 elements does not fit pad_interval}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 12):(16, 1)>, (8, 12) : memref<?x?xf16>
  return
}

// -----

func.func @long_interval(%t: memref<?x?xf16>) {
  // expected-error @+1 {{interval of 1024 elements does not fit pad_interval}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 1024):(1032, 1)>, (8, 1024) : memref<?x?xf16>
  return
}

// -----

func.func @interval_past_box(%t: memref<?x?xf16>) {
  // expected-error @+1 {{pad interval 64 does not divide the box of 32 elements}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<((4, 2), 16):((16, 72), 1)>, (8, 16) num_warps(4) : memref<?x?xf16>
  return
}

// -----

func.func @half_dword_row(%t: memref<?x?xi8>) {
  // expected-error @+1 {{a padded row must be whole dwords, not 2 bytes}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<((4, 2), 2):((2, 12), 1)>, (8, 2) : memref<?x?xi8>
  return
}

// -----

func.func @past_lds(%t: memref<?x?xf16>) {
  // expected-error @+1 {{LDS layout spans 524288 bytes, but LDS holds 327680}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(512, 512):(512, 1)>, (512, 512) : memref<?x?xf16>
  return
}

// -----

func.func @policy(%t: memref<?x?xf16>) {
  // expected-error @+1 {{cache_modifier 32 does not fit cache_policy}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) cache_modifier(32) : memref<?x?xf16>
  return
}

// -----

// The tensor.

func.func @in_lds(%t: memref<?x?xf16, 3>) {
  // expected-error @+1 {{tensor must be strided and in global memory}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) : memref<?x?xf16, 3>
  return
}

// -----

func.func @of_indices(%t: memref<?x?xindex>) {
  // expected-error @+1 {{elements must be integers or floats, not 'index'}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) : memref<?x?xindex>
  return
}

// -----

func.func @packed_offset(%t: memref<?x?xi4, strided<[?, 1], offset: ?>>) {
  // expected-error @+1 {{a tensor of packed elements must have offset 0}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(16, 1)>, (8, 16) internal_type(i8) : memref<?x?xi4, strided<[?, 1], offset: ?>>
  return
}

// -----

// Layouts.

func.func @unlike(%t: memref<?x?xf16>) {
  // expected-error @+1 {{shape and stride must be nested alike}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):((16, 1), 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @empty_mode(%t: memref<?x?xf16>) {
  // expected-error @+1 {{size must be at least 1, not 0}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(0, 16):(16, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @backwards(%t: memref<?x?xf16>) {
  // expected-error @+1 {{stride must be at least 0, not -16}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(8, 16):(-16, 1)>, (8, 16) : memref<?x?xf16>
  return
}

// -----

func.func @huge(%t: memref<?x?xf16>) {
  // expected-error @+1 {{a layout's size and offsets must be at most 2147483647}}
  tdm.make_tiled_tdm_load_atom %t, #tdm.layout<(4294967296, 4294967296):(0, 0)>, (8, 16) : memref<?x?xf16>
  return
}
