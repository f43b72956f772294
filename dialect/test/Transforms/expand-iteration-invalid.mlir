// RUN: tdm-opt %s --split-input-file --verify-diagnostics --tdm-expand-iteration

func.func @rank(%matrix: memref<?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{tensor must have rank 2, not 1}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @free_dimension_contiguous(%matrix: memref<?x?xf16, strided<[1, ?]>>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{cannot iterate over a tensor whose free dimension is contiguous}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<?x?xf16, strided<[1, ?]>>, memref<8x200xf16, 3>
  return
}

// -----

func.func @strided_rows(%matrix: memref<?x?xf16, strided<[?, 2]>>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{static innermost stride of 1}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<?x?xf16, strided<[?, 2]>>, memref<8x200xf16, 3>
  return
}

// -----

func.func @no_rows(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{tile must have 1 to 4294967295 rows, not 0}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [0, 64] step 3
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @no_step(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{step and tile columns must be at least 1}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 0
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @wide(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{tile extent 65536 does not fit tile_dim0}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 65536] step 3
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @tile_multiple(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{step 5 does not divide the tile's 24 rows}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 5
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @part(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{there is no part 2 of 2}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3 part 2 of 2
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @no_parts(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{there is no part 0 of 0}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3 part 0 of 0
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @no_waves(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{cannot pick a wave among 0}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3 wave %i of 0
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @odd_waves(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{separated waves must be even in number, not 1}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3 separated
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @uneven(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{cannot share the tile's 8 passes evenly among 2 part(s) of 8 loading wave(s)}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3 part 0 of 2 wave %i of 8
      : memref<?x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @lds_space(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16>, %i: index) {
  // expected-error @+1 {{lds must be in workgroup memory}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<?x?xf16>, memref<8x200xf16>
  return
}

// -----

func.func @lds_short(%matrix: memref<?x?xf16>, %lds: memref<8x191xf16, 3>, %i: index) {
  // expected-error @+1 {{lds must have a row for each of the tile's 8 passes, of at least 192 elements}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<?x?xf16>, memref<8x191xf16, 3>
  return
}

// -----

func.func @lds_strides(%matrix: memref<?x?xf16>, %lds: memref<8x200xf16, strided<[?, 1]>, 3>, %i: index) {
  // expected-error @+1 {{lds must be row-major, with static strides}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<?x?xf16>, memref<8x200xf16, strided<[?, 1]>, 3>
  return
}

// -----

func.func @size_multiple(%matrix: memref<10x?xf16>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{the last pass would overrun the tensor, whose 10 rows are not a multiple of the step 3}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<10x?xf16>, memref<8x200xf16, 3>
  return
}

// -----

func.func @passes(%matrix: memref<?x?xf16>, %lds: memref<257x4xf16, 3>, %i: index) {
  // expected-error @+1 {{pass count 257 does not fit iterate_count, which holds 1 to 256}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [257, 4] step 1
      : memref<?x?xf16>, memref<257x4xf16, 3>
  return
}

// -----

func.func @advance(%matrix: memref<?x?xf16, strided<[140737488355328, 1]>>, %lds: memref<8x200xf16, 3>, %i: index) {
  // expected-error @+1 {{does not fit global_addr_increment}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [24, 64] step 3
      : memref<?x?xf16, strided<[140737488355328, 1]>>, memref<8x200xf16, 3>
  return
}

// -----

func.func @dimension(%d: !tdm.descriptor, %left: index) {
  // expected-error @+1 {{dimension must be 0 to 4, not 5}}
  %0 = tdm.update_tensor_dim %d[5], %left
  return
}

// -----

func.func @multiple(%size: index) {
  // expected-error @+1 {{whose value is positive}}
  tdm.require_multiple %size, 0
  return
}

// -----

func.func @no_magic(%matrix: memref<?x?xf16>, %lds: memref<256x1001xf16, 3>, %i: index) {
  // expected-error @+1 {{finds no 32-bit multiply and shift that divides 256256 rows by the step 1001}}
  %0 = tdm.make_iterated_descriptor %matrix[tile %i, %i], %lds shape [256256, 1] step 1001
      : memref<?x?xf16>, memref<256x1001xf16, 3>
  return
}
