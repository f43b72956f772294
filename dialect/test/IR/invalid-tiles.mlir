// RUN: tdm-opt %s --split-input-file --verify-diagnostics

func.func @overlapping_rows(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, strided<[2, 1]>, 3>) {
  // expected-error @+1 {{tile must be row-major}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile
      : memref<8x8xf32>, memref<4x4xf32, strided<[2, 1]>, 3>
  return
}

// -----

func.func @dynamic_pitch(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, strided<[?, 1]>, 3>) {
  // expected-error @+1 {{tile must be row-major, with static strides}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile
      : memref<8x8xf32>, memref<4x4xf32, strided<[?, 1]>, 3>
  return
}

// -----

func.func @two_gaps(%tensor: memref<8x8x8xf32>, %tile: memref<2x4x4xf32, strided<[24, 5, 1]>, 3>) {
  // expected-error @+1 {{tile has a second gap in its strides, but pad_interval describes one}}
  %0 = tdm.make_descriptor %tensor[0, 0, 0], %tile
      : memref<8x8x8xf32>, memref<2x4x4xf32, strided<[24, 5, 1]>, 3>
  return
}

// -----

func.func @huge_pitch(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, strided<[4611686018427387904, 1]>, 3>) {
  // expected-error @+1 {{tile spans more than 2^63 elements}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile
      : memref<8x8xf32>, memref<4x4xf32, strided<[4611686018427387904, 1]>, 3>
  return
}

// -----

func.func @uneven_rows(%tensor: memref<8x8xf32>, %tile: memref<4x6xf32, strided<[8, 1]>, 3>) {
  // expected-error @+1 {{interval of 6 4-byte elements does not fit pad_interval}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile
      : memref<8x8xf32>, memref<4x6xf32, strided<[8, 1]>, 3>
  return
}

// -----

func.func @global_barrier(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, 3>, %full: memref<i64>) {
  // expected-error @+1 {{barrier must be one i64 in workgroup memory}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile barrier(%full : memref<i64>)
      : memref<8x8xf32>, memref<4x4xf32, 3>
  return
}

// -----

func.func @no_dimension_for_passes(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tile must have the tensor's rank of 2 plus one for the passes, not 2}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [4, 0]
      : memref<8x8xf32>, memref<4x4xf32, 3>
  return
}

// -----

func.func @step_count(%tensor: memref<8x8xf32>, %tile: memref<2x4x4xf32, 3>) {
  // expected-error @+1 {{expected 2 step values, got 1}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [4]
      : memref<8x8xf32>, memref<2x4x4xf32, 3>
  return
}

// -----

func.func @negative_step(%tensor: memref<8x8xf32>, %tile: memref<2x4x4xf32, 3>) {
  // expected-error @+1 {{step must be 0 to 4294967295, not -4}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [-4, 0]
      : memref<8x8xf32>, memref<2x4x4xf32, 3>
  return
}

// -----

func.func @long_step(%tensor: memref<?x16777216xf32>, %tile: memref<2x4x4xf32, 3>) {
  // expected-error @+1 {{global increment 281474976710656 does not fit global_addr_increment}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [16777216, 0]
      : memref<?x16777216xf32>, memref<2x4x4xf32, 3>
  return
}

// -----

func.func @many_passes(%tensor: memref<8x8xf32>, %tile: memref<257x4x4xf32, 3>) {
  // expected-error @+1 {{pass count 257 does not fit iterate_count, which holds 1 to 256}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [4, 0]
      : memref<8x8xf32>, memref<257x4x4xf32, 3>
  return
}

// -----

func.func @padded_passes(%tensor: memref<8x8xf32>, %tile: memref<2x4x4xf32, strided<[20, 5, 1]>, 3>) {
  // expected-error @+1 {{iterate_enable cannot be combined with pad_enable}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile step [4, 0]
      : memref<8x8xf32>, memref<2x4x4xf32, strided<[20, 5, 1]>, 3>
  return
}

// -----

func.func @overrun(%tensor: memref<8x8xf32>, %tile: memref<2x4x4xf32, 3>) {
  // expected-error @+1 {{last pass ends at 9 in dimension 0, past the extent of 8; tensor_dim1 clips every pass as it does the first}}
  %0 = tdm.make_descriptor %tensor[1, 0], %tile step [4, 0]
      : memref<8x8xf32>, memref<2x4x4xf32, 3>
  return
}

// -----

func.func @passes_alone(%tensor: memref<8x8xf32>, %tile: memref<4x4xf32, 3>, %n: index) {
  // expected-error @+1 {{passes need a step}}
  %0 = tdm.make_descriptor %tensor[0, 0], %tile passes %n
      : memref<8x8xf32>, memref<4x4xf32, 3>
  return
}

// -----

func.func @row_count(%tensor: memref<8x8xf32>, %rows: vector<3xi16>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{tile must have a row for each of the 3 indices, not 4}}
  %0 = tdm.make_gather_descriptor %tensor[%rows, 0], %tile
      : memref<8x8xf32>, vector<3xi16>, memref<4x4xf32, 3>
  return
}

// -----

func.func @negative_column(%tensor: memref<8x8xf32>, %rows: vector<4xi16>, %tile: memref<4x4xf32, 3>) {
  // expected-error @+1 {{offset must be at least 0, not -1}}
  %0 = tdm.make_gather_descriptor %tensor[%rows, -1], %tile
      : memref<8x8xf32>, vector<4xi16>, memref<4x4xf32, 3>
  return
}
