// RUN: tdm-opt %s --split-input-file --verify-diagnostics

func.func @tensor_in_lds(%tensor: memref<8x8xf32, 3>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tensor must be in global memory}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32, 3>, memref<4x4xf32, 3>
  return
}

// -----

func.func @tensor_rank(%tensor: memref<1x1x1x8x8x8xf32>, %tile: memref<4x4x4xf32, 3>) {
  // expected-error @+1 {{tensor must have rank 1 to 5, not 6}}
  %0 = tdm.make_descriptor %tensor[0, 0, 0], %tile : memref<1x1x1x8x8x8xf32>, memref<4x4x4xf32, 3>
  return
}

// -----

func.func @element_width(%tensor: memref<8x8xi4>, %tile: memref<4x4xi4, 3>) {
  // expected-error @+1 {{element type 'i4' does not fit data_size, which holds integers and floats of 8, 16, 32 or 64 bits}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xi4>, memref<4x4xi4, 3>
  return
}

// -----

func.func @element_kind(%tensor: memref<8x8xindex>, %tile: memref<4x4xindex, 3>) {
  // expected-error @+1 {{element type 'index' does not fit data_size}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xindex>, memref<4x4xindex, 3>
  return
}

// -----

func.func @element_mismatch(%tensor: memref<8x8xf32>, %tile: memref<4x4xi32, 3>) {
  // expected-error @+1 {{all of {tensor, tile} have same element type}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<4x4xi32, 3>
  return
}

// -----

func.func @tensor_columns(%tensor: memref<1x4294967296xf32>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tensor extent 4294967296 does not fit tensor_dim0, which holds 0 to 4294967295}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<1x4294967296xf32>, memref<4x4xf32, 3>
  return
}

// -----

func.func @tensor_rows(%tensor: memref<4294967296x1xf32>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tensor extent 4294967296 does not fit tensor_dim1, which holds 0 to 4294967295}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<4294967296x1xf32>, memref<4x4xf32, 3>
  return
}

// -----

func.func @column_major(%tensor: memref<8x8xf32, strided<[1, 8]>>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tensor must have a static innermost stride of 1}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32, strided<[1, 8]>>, memref<4x4xf32, 3>
  return
}

// -----

func.func @dynamic_innermost_stride(%tensor: memref<8x8xf32, strided<[?, ?]>>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tensor must have a static innermost stride of 1}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32, strided<[?, ?]>>, memref<4x4xf32, 3>
  return
}

// -----

func.func @large_stride(%tensor: memref<8x8xf32, strided<[281474976710656, 1]>>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tensor stride 281474976710656 does not fit tensor_dim0_stride, which holds 0 to 281474976710655}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32, strided<[281474976710656, 1]>>, memref<4x4xf32, 3>
  return
}

// -----

func.func @negative_stride(%tensor: memref<8x8xf32, strided<[-8, 1]>>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tensor stride -8 does not fit tensor_dim0_stride}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32, strided<[-8, 1]>>, memref<4x4xf32, 3>
  return
}

// -----

func.func @tile_in_global_memory(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32>) {
  // expected-error @+1 {{tile must be in workgroup memory}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<4x4xf32>
  return
}

// -----

func.func @tile_rank(%tensor: memref<8x8xf32>, %tile: memref<16xf32, 3>) {
  // expected-error @+1 {{tile must have the tensor's rank of 2, not 1}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<16xf32, 3>
  return
}

// -----

func.func @dynamic_tile(%tensor: memref<8x8xf32>, %tile: memref<?x4xf32, 3>) {
  // expected-error @+1 {{tile must have a static shape}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<?x4xf32, 3>
  return
}

// -----

func.func @wide_tile(%tensor: memref<8x8xf32>, %tile: memref<1x65536xf32, 3>) {
  // expected-error @+1 {{tile extent 65536 does not fit tile_dim0, which holds 1 to 65535}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<1x65536xf32, 3>
  return
}

// -----

func.func @empty_tile(%tensor: memref<8x8xf32>, %tile: memref<0x4xf32, 3>) {
  // expected-error @+1 {{tile extent 0 does not fit tile_dim1, which holds 1 to 65535}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<0x4xf32, 3>
  return
}

// -----

func.func @column_major_tile(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, strided<[1, 4]>, 3>) {
  // expected-error @+1 {{tile must be row-major}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile : memref<8x8xf32>, memref<4x4xf32, strided<[1, 4]>, 3>
  return
}

// -----

func.func @offset_count(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{expected 2 offset values, got 1}}
  %0 = tdm.make_descriptor %tensor[0], %tile : memref<8x8xf32>, memref<4x4xf32, 3>
  return
}

// -----

func.func @negative_offset(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{offset must be at least 0, not -1}}
  %0 = tdm.make_descriptor %tensor[0, -1], %tile : memref<8x8xf32>, memref<4x4xf32, 3>
  return
}

// -----

func.func @large_count() {
  // expected-error @+1 {{count 64 does not fit TENSORcnt, which holds 0 to 63}}
  tdm.wait 64
  return
}

// -----

func.func @negative_count() {
  // expected-error @+1 {{count -1 does not fit TENSORcnt, which holds 0 to 63}}
  tdm.wait -1
  return
}
