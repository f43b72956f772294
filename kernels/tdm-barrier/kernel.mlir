// Adds two matrices, four rows at a time. The last wave loads a tile of each,
// and all four learn from an LDS barrier that both have arrived.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>>
!tile = memref<4x32xi32, #gpu.address_space<workgroup>>
!barrier = memref<i64, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_barrier(%a: !matrix, %b: !matrix, %sum: !matrix)
      workgroup(%a_tile: !tile, %b_tile: !tile, %full: !barrier)
      kernel attributes {known_block_size = array<i32: 32, 4, 1>} {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %wave = gpu.subgroup_id : index
    %is_loader = arith.cmpi eq, %wave, %c3 : index
    scf.if %is_loader {
      tdm.barrier_init %full arrivals 2 : !barrier
    }

    %rows = memref.dim %sum, %c0 : !matrix
    scf.for %top = %c0 to %rows step %c4 {
      // The barrier is set up, and no wave still reads the previous tiles.
      gpu.barrier
      scf.if %is_loader {
        %from_a = tdm.make_descriptor %a[%top, 0], %a_tile barrier(%full : !barrier)
            : !matrix, !tile
        %from_b = tdm.make_descriptor %b[%top, 0], %b_tile barrier(%full : !barrier)
            : !matrix, !tile
        tdm.load %from_a
        tdm.load %from_b
      }
      %phase = arith.divui %top, %c4 : index
      tdm.barrier_wait %full phase %phase : !barrier

      %left = memref.load %a_tile[%y, %x] : !tile
      %right = memref.load %b_tile[%y, %x] : !tile
      %total = arith.addi %left, %right : i32
      %row = arith.addi %top, %y : index
      memref.store %total, %sum[%row, %x] : !matrix
    }
    gpu.return
  }
}
