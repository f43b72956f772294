// A matrix of bytes is loaded as dwords into padded rows, and stored as pairs of
// dwords. Layouts and coordinates still count bytes: the atoms divide them, and
// the extents and strides that arrive at run time. The launcher refuses those
// that they do not divide.

!matrix = memref<?x?xi8, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!padded = memref<4x40xi8, #gpu.address_space<workgroup>>
!dense = memref<4x32xi8, #gpu.address_space<workgroup>>

#padded = #tdm.layout<(4, 32):(40, 1)>
#dense = #tdm.layout<(4, 32):(32, 1)>
!load = !tdm.atom<load, !matrix, #padded, (4, 32), internal_type = i32>
!store = !tdm.atom<store, !matrix, #dense, (4, 32), internal_type = i64>

gpu.module @kernels {
  gpu.func @tdm_recast(%source: !matrix, %copy: !matrix, %tiles: !matrix)
      workgroup(%padded: !padded {llvm.align = 8}, %dense: !dense {llvm.align = 8})
      kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = affine.apply affine_map<(y) -> (4 * y)>(%block_y)
    %left = affine.apply affine_map<(x) -> (32 * x)>(%block_x)
    %lane = gpu.thread_id x

    %load, %source_coords = tdm.make_tiled_tdm_load_atom %source, #padded, (4, 32)
        internal_type(i32) : !matrix
    %source_tile = tdm.tile_at %source_coords[%top, %left], (4, 32) : !tdm.coords<?x?>
    %to_lds, %from = tdm.tdm_partition %load, %padded, %source_tile
        : !load, !padded, !tdm.coords<4x32>
    tdm.copy %load, %to_lds, %from : !load
    tdm.wait 0

    %column = arith.addi %left, %lane : index
    affine.for %y = 0 to 4 {
      %element = memref.load %padded[%y, %lane] : !padded
      memref.store %element, %dense[%y, %lane] : !dense
      %row = arith.addi %top, %y : index
      memref.store %element, %tiles[%row, %column] : !matrix
    }
    gpu.barrier

    %store, %copy_coords = tdm.make_tiled_tdm_store_atom %copy, #dense, (4, 32)
        internal_type(i64) : !matrix
    %copy_tile = tdm.tile_at %copy_coords[%top, %left], (4, 32) : !tdm.coords<?x?>
    %from_lds, %to = tdm.tdm_partition %store, %dense, %copy_tile
        : !store, !dense, !tdm.coords<4x32>
    tdm.copy %store, %from_lds, %to : !store
    tdm.wait 0
    gpu.return
  }
}
