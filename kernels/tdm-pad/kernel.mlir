// The tile is the first 16 columns of a buffer that has 20, which spreads its
// columns over the banks of LDS. Its strides are all that asks for padding.
// Each workgroup writes the whole buffer to %buffers, and the tile to %copy.

!matrix = memref<?x?xi16, strided<[?, 1], offset: ?>>
!buffer = memref<8x20xi16, #gpu.address_space<workgroup>>
!tile = memref<8x16xi16, strided<[20, 1]>, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_pad(%source: !matrix, %copy: !matrix, %buffers: !matrix)
      workgroup(%buffer: !buffer) kernel attributes {known_block_size = array<i32: 20, 8, 1>} {
    %c0 = arith.constant 0 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %block = gpu.block_id x
    %left = affine.apply affine_map<(block) -> (block * 16)>(%block)
    %wave = gpu.subgroup_id : index
    %is_first_wave = arith.cmpi eq, %wave, %c0 : index
    %tile = memref.subview %buffer[0, 0] [8, 16] [1, 1] : !buffer to !tile

    // The load must leave this in the gaps, and the store must not copy it.
    %stale = arith.constant -1 : i16
    memref.store %stale, %buffer[%y, %x] : !buffer
    gpu.barrier

    scf.if %is_first_wave {
      %from = tdm.make_descriptor %source[0, %left], %tile : !matrix, !tile
      tdm.load %from
      tdm.wait 0
    }
    gpu.barrier

    %row = affine.apply affine_map<(block, y) -> (block * 8 + y)>(%block, %y)
    %element = memref.load %buffer[%y, %x] : !buffer
    memref.store %element, %buffers[%row, %x] : !matrix

    scf.if %is_first_wave {
      %to = tdm.make_descriptor %copy[0, %left], %tile : !matrix, !tile
      tdm.store %to
      tdm.wait 0
    }
    gpu.return
  }
}
