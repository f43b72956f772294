// Each workgroup moves one tile from %source to %copy through LDS, and each of
// its four waves moves a quarter of it. The tile also goes to %tiles by ordinary
// stores, so that a mistake in the load cannot be undone by the store.

!matrix = memref<?x?xi16, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!lds = memref<16x32xi16, #gpu.address_space<workgroup>>

#rows = #tdm.layout<(16, 32):(32, 1)>
#waves = #tdm.layout<4:1>
!load = !tdm.atom<load, !matrix, #rows, (16, 32), num_warps = 4>
!store = !tdm.atom<store, !matrix, #rows, (16, 32), num_warps = 4>

gpu.module @kernels {
  gpu.func @tdm_tiled_atom(%source: !matrix, %copy: !matrix, %tiles: !matrix)
      workgroup(%lds: !lds) kernel attributes {known_block_size = array<i32: 32, 4, 1>} {
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = affine.apply affine_map<(y) -> (16 * y)>(%block_y)
    %left = affine.apply affine_map<(x) -> (32 * x)>(%block_x)
    %lane = gpu.thread_id x
    %wave = gpu.thread_id y

    // The load must overwrite this, with zeros where the tile overhangs.
    %stale = arith.constant -1 : i16
    affine.for %y = 0 to 16 step 4 {
      %row = arith.addi %y, %wave : index
      memref.store %stale, %lds[%row, %lane] : !lds
    }
    gpu.barrier

    %load, %source_coords = tdm.make_tiled_tdm_load_atom %source, #rows, (16, 32) num_warps(4)
        : !matrix
    %source_tile = tdm.tile_at %source_coords[%top, %left], (16, 32) : !tdm.coords<?x?>
    %to_lds, %from = tdm.tdm_partition %load, %lds, %source_tile by #waves[%wave]
        : !load, !lds, !tdm.coords<16x32>
    tdm.copy %load, %to_lds, %from : !load
    tdm.wait 0
    gpu.barrier

    // Each wave reads every fourth row, so mostly what the others loaded.
    %column = arith.addi %left, %lane : index
    affine.for %y = 0 to 16 step 4 {
      %row = arith.addi %y, %wave : index
      %element = memref.load %lds[%row, %lane] : !lds
      %global_row = arith.addi %top, %row : index
      memref.store %element, %tiles[%global_row, %column] : !matrix
    }

    %store, %copy_coords = tdm.make_tiled_tdm_store_atom %copy, #rows, (16, 32) num_warps(4)
        : !matrix
    %copy_tile = tdm.tile_at %copy_coords[%top, %left], (16, 32) : !tdm.coords<?x?>
    %from_lds, %to = tdm.tdm_partition %store, %lds, %copy_tile by #waves[%wave]
        : !store, !lds, !tdm.coords<16x32>
    tdm.copy %store, %from_lds, %to : !store
    tdm.wait 0
    gpu.return
  }
}
