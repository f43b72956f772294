// Each workgroup, of one wave, moves a 5-D tile from %source to %copy through
// LDS. It also writes the tile to its row of %tiles with ordinary stores.

!tensor = memref<?x?x?x?x?xi16, strided<[?, ?, ?, ?, 1], offset: ?>>
!tile = memref<2x3x2x5x4xi16, #gpu.address_space<workgroup>>
!flat = memref<240xi16, #gpu.address_space<workgroup>>
!rows = memref<?x?xi16, strided<[?, 1], offset: ?>>

gpu.module @kernels {
  gpu.func @tdm_copy_5d(%source: !tensor, %copy: !tensor, %tiles: !rows)
      workgroup(%tile: !tile) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c2 = arith.constant 2 : index
    %c32 = arith.constant 32 : index
    %c240 = arith.constant 240 : index
    %block = gpu.block_id x
    %start = arith.muli %block, %c2 : index

    %from = tdm.make_descriptor %source[%start, 1, 2, 0, 3], %tile : !tensor, !tile
    tdm.load %from
    tdm.wait 0

    %flat = memref.collapse_shape %tile [[0, 1, 2, 3, 4]] : !tile into !flat
    %lane = gpu.thread_id x
    scf.for %i = %lane to %c240 step %c32 {
      %element = memref.load %flat[%i] : !flat
      memref.store %element, %tiles[%block, %i] : !rows
    }

    %to = tdm.make_descriptor %copy[%start, 1, 2, 0, 3], %tile : !tensor, !tile
    tdm.store %to
    tdm.wait 0
    gpu.return
  }
}
