// RUN: tdm-opt %s --split-input-file --verify-diagnostics

func.func @rank_0(%global: i64, %lds: i32) {
  // expected-error @+1 {{tensor must have rank 1 to 5, not 0}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [] strides [] tile []
  return
}

// -----

func.func @extent_count(%global: i64, %lds: i32) {
  // expected-error @+1 {{expected 2 extent values, got 1}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8] strides [8, 1] tile [4, 4]
  return
}

// -----

func.func @stride_count(%global: i64, %lds: i32) {
  // expected-error @+1 {{expected 2 stride values, got 1}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [1] tile [4, 4]
  return
}

// -----

func.func @element_size(%global: i64, %lds: i32) {
  // expected-error @+1 {{element size 3 does not fit data_size, which holds 1, 2, 4 or 8 bytes}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 3
      extents [8, 8] strides [8, 1] tile [4, 4]
  return
}

// -----

func.func @negative_extent(%global: i64, %lds: i32) {
  // expected-error @+1 {{tensor extent -1 does not fit tensor_dim1, which holds 0 to 4294967295}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [-1, 8] strides [8, 1] tile [4, 4]
  return
}

// -----

func.func @outer_extent(%global: i64, %lds: i32) {
  // expected-error @+1 {{tensor extent 4294967296 does not fit tensor_dim4}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [4294967296, 1, 1, 1, 1] strides [1, 1, 1, 1, 1] tile [1, 1, 1, 1, 1]
  return
}

// -----

func.func @outer_stride(%global: i64, %lds: i32) {
  // expected-error @+1 {{tensor stride 281474976710656 does not fit tensor_dim3_stride}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [1, 1, 1, 1, 1] strides [281474976710656, 1, 1, 1, 1] tile [1, 1, 1, 1, 1]
  return
}

// -----

func.func @outer_tile(%global: i64, %lds: i32) {
  // expected-error @+1 {{tile extent 65536 does not fit tile_dim3, which holds 1 to 65535}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [1, 1, 1, 1, 1] strides [1, 1, 1, 1, 1] tile [1, 65536, 1, 1, 1]
  return
}

// -----

func.func @innermost_stride(%global: i64, %lds: i32) {
  // expected-error @+1 {{tensor must have a static innermost stride of 1}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 2] tile [4, 4]
  return
}

// -----

func.func @short_interval(%global: i64, %lds: i32) {
  // expected-error @+1 {{interval of 1 4-byte elements does not fit pad_interval, which holds a power of two from 8 to 1024 bytes}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] pad 1 every 1
  return
}

// -----

func.func @long_interval(%global: i64, %lds: i32) {
  // expected-error @+1 {{interval of 512 4-byte elements does not fit pad_interval}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] pad 1 every 512
  return
}

// -----

func.func @uneven_interval(%global: i64, %lds: i32) {
  // expected-error @+1 {{interval of 12 4-byte elements does not fit pad_interval}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] pad 1 every 12
  return
}

// -----

func.func @no_gap(%global: i64, %lds: i32) {
  // expected-error @+1 {{gap of 0 4-byte elements does not fit pad_amount, which holds a multiple of 4 from 4 to 512 bytes}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] pad 0 every 4
  return
}

// -----

func.func @wide_gap(%global: i64, %lds: i32) {
  // expected-error @+1 {{gap of 129 4-byte elements does not fit pad_amount}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] pad 129 every 4
  return
}

// -----

func.func @gap_of_part_dwords(%global: i64, %lds: i32) {
  // expected-error @+1 {{gap of 3 2-byte elements does not fit pad_amount}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 2
      extents [8, 8] strides [8, 1] tile [4, 4] pad 3 every 4
  return
}

// -----

func.func @padded_row(%global: i64, %lds: i32) {
  // expected-error @+1 {{row of 3 2-byte elements does not fit tile_dim0, which holds a multiple of 4 bytes in a padded tile}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 2
      extents [8, 8] strides [8, 1] tile [4, 3] pad 2 every 4
  return
}

// -----

func.func @no_passes(%global: i64, %lds: i32) {
  // expected-error @+1 {{pass count 0 does not fit iterate_count, which holds 1 to 256}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] iterate 0 lds_increment 16 global_increment 32
  return
}

// -----

func.func @many_passes(%global: i64, %lds: i32) {
  // expected-error @+1 {{pass count 257 does not fit iterate_count}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] iterate 257 lds_increment 16 global_increment 32
  return
}

// -----

func.func @lds_increment(%global: i64, %lds: i32) {
  // expected-error @+1 {{LDS increment 4294967296 does not fit lds_addr_increment, which holds 0 to 4294967295}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] iterate 2 lds_increment 4294967296 global_increment 32
  return
}

// -----

func.func @global_increment(%global: i64, %lds: i32) {
  // expected-error @+1 {{global increment -1 does not fit global_addr_increment, which holds 0 to 281474976710655}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] iterate 2 lds_increment 16 global_increment -1
  return
}

// -----

func.func @iteration_rank(%global: i64, %lds: i32) {
  // expected-error @+1 {{iterate_enable needs a tensor of rank 2 or 3, not 5}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [1, 1, 1, 1, 1] strides [1, 1, 1, 1, 1] tile [1, 1, 1, 1, 1] iterate 2 lds_increment 16 global_increment 32
  return
}

// -----

func.func @padded_iteration(%global: i64, %lds: i32) {
  // expected-error @+1 {{iterate_enable cannot be combined with pad_enable}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] pad 1 every 4 iterate 2 lds_increment 16 global_increment 32
  return
}

// -----

func.func @iterated_gather(%global: i64, %lds: i32, %rows: vector<4xi32>) {
  // expected-error @+1 {{iterate_enable cannot be combined with gather_mode}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] iterate 2 lds_increment 16 global_increment 32 gather(%rows : vector<4xi32>)
  return
}

// -----

func.func @gather_rank(%global: i64, %lds: i32, %rows: vector<1xi32>) {
  // expected-error @+1 {{gather_mode needs a tensor of rank 2, not 5}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [1, 1, 1, 1, 1] strides [1, 1, 1, 1, 1] tile [1, 1, 1, 1, 1] gather(%rows : vector<1xi32>)
  return
}

// -----

func.func @long_indices(%global: i64, %lds: i32, %rows: vector<9xi32>) {
  // expected-error @+1 {{9 row indices do not fit gather_mode, which holds 8 of 32 bits}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [9, 4] gather(%rows : vector<9xi32>)
  return
}

// -----

func.func @short_indices(%global: i64, %lds: i32, %rows: vector<17xi16>) {
  // expected-error @+1 {{17 row indices do not fit gather_mode, which holds 16 of 16 bits}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [17, 4] gather(%rows : vector<17xi16>)
  return
}

// -----

func.func @index_width(%global: i64, %lds: i32, %rows: vector<4xi64>) {
  // expected-error @+1 {{16-bit signless integer or 32-bit signless integer}}
  %0 = tdm.encode_descriptor global %global lds %lds element_bytes 4
      extents [8, 8] strides [8, 1] tile [4, 4] gather(%rows : vector<4xi64>)
  return
}

// -----

func.func @half_a_padding(%global: i64, %lds: i32) {
  // expected-error @+1 {{padding needs both an amount and an interval}}
  %0 = "tdm.encode_descriptor"(%global, %lds) <{pad_amount = 1, element_bytes = 4,
      static_extents = array<i64: 8, 8>, static_strides = array<i64: 8, 1>, tile = array<i64: 4, 4>,
      operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0>}> : (i64, i32) -> !tdm.descriptor
  return
}

// -----

func.func @half_an_iteration(%global: i64, %lds: i32) {
  // expected-error @+1 {{iteration needs one pass count and both increments}}
  %0 = "tdm.encode_descriptor"(%global, %lds) <{static_passes = 2, element_bytes = 4,
      static_extents = array<i64: 8, 8>, static_strides = array<i64: 8, 1>, tile = array<i64: 4, 4>,
      operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0>}> : (i64, i32) -> !tdm.descriptor
  return
}

// -----

func.func @load_policy(%descriptor: !tdm.descriptor) {
  // expected-error @+1 {{policy 32 does not fit cache_policy, which holds 0 to 31}}
  tdm.load %descriptor cache_policy 32
  return
}

// -----

func.func @store_policy(%descriptor: !tdm.descriptor) {
  // expected-error @+1 {{policy -1 does not fit cache_policy}}
  tdm.store %descriptor cache_policy -1
  return
}

// -----

func.func @address_width(%tile: memref<4xf32, 3>) {
  // expected-error @+1 {{gives an i64 for global memory, or an i32 for workgroup memory}}
  %0 = tdm.address %tile : memref<4xf32, 3> -> i64
  return
}

// -----

func.func @no_arrivals(%barrier: memref<i64, 3>) {
  // expected-error @+1 {{arrival count 0 does not fit the barrier's reload value, which holds 1 to 65536}}
  tdm.barrier_init %barrier arrivals 0 : memref<i64, 3>
  return
}

// -----

func.func @global_barrier(%barrier: memref<i64>) {
  // expected-error @+1 {{barrier must be one i64 in workgroup memory, not 'memref<i64>'}}
  tdm.barrier_init %barrier arrivals 1 : memref<i64>
  return
}

// -----

func.func @test_two_barriers(%barrier: memref<2xi64, 3>, %phase: index) {
  // expected-error @+1 {{barrier must be one i64}}
  %0 = tdm.barrier_test %barrier phase %phase : memref<2xi64, 3>
  return
}

// -----

func.func @wait_for_two_barriers(%barrier: memref<2xi64, 3>, %phase: index) {
  // expected-error @+1 {{barrier must be one i64}}
  tdm.barrier_wait %barrier phase %phase : memref<2xi64, 3>
  return
}
