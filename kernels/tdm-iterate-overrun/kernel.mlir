// WRONG ON PURPOSE. It always makes four passes of three rows. The bounds check
// does not see the advance, so the last pass leaves a tensor of nine rows.
// tdm.make_descriptor would trap here, so the fields are written out by hand.
// tdm-iterate-partial does it right.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!passes = memref<4x3x20xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_iterate_overrun(%source: !matrix) workgroup(%lds: !passes) kernel {
    %buffer, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %source
        : !matrix -> memref<i32, #gpu.address_space<global>>, index, index, index, index, index
    %advance = affine.apply affine_map<(stride) -> (3 * stride)>(%strides#0)
    %global = tdm.address %source : !matrix -> i64
    %tile = tdm.address %lds : !passes -> i32
    %from = tdm.encode_descriptor global %global lds %tile element_bytes 4
        extents [%sizes#0, %sizes#1] strides [%strides#0, 1] tile [3, 20]
        iterate 4 lds_increment 60 global_increment %advance
    tdm.load %from
    tdm.wait 0
    gpu.return
  }
}
