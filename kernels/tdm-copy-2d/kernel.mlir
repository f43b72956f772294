// Each workgroup moves one tile from %source to %copy through LDS. It also
// writes the whole tile to %tiles with ordinary stores, so that a mistake in the
// load cannot be undone by the same mistake in the store.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!tile = memref<8x16xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_copy_2d(%source: !matrix, %copy: !matrix, %tiles: !matrix)
      workgroup(%tile: !tile) kernel attributes {known_block_size = array<i32: 16, 8, 1>} {
    %c0 = arith.constant 0 : index
    %height = memref.dim %tile, %c0 : !tile
    %c1 = arith.constant 1 : index
    %width = memref.dim %tile, %c1 : !tile
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = arith.muli %block_y, %height : index
    %left = arith.muli %block_x, %width : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y

    // The load must overwrite this, with zeros where the tile overhangs.
    %stale = arith.constant -1 : i32
    memref.store %stale, %tile[%y, %x] : !tile
    gpu.barrier

    // A transfer ignores which lanes are active, so the branch has to be uniform.
    %y32 = arith.index_castui %y : index to i32
    %wave_y = gpu.subgroup_broadcast %y32, first_active_lane : i32
    %zero = arith.constant 0 : i32
    %is_first_wave = arith.cmpi eq, %wave_y, %zero : i32
    scf.if %is_first_wave {
      %from = tdm.make_descriptor %source[%top, %left], %tile : !matrix, !tile
      tdm.load %from
      tdm.wait 0
    }
    gpu.barrier

    %row = arith.addi %top, %y : index
    %column = arith.addi %left, %x : index
    %element = memref.load %tile[%y, %x] : !tile
    memref.store %element, %tiles[%row, %column] : !matrix

    scf.if %is_first_wave {
      %to = tdm.make_descriptor %copy[%top, %left], %tile : !matrix, !tile
      tdm.store %to
      tdm.wait 0
    }
    gpu.return
  }
}
