// Two waves each load 12 rows of a tile, three rows a pass, and stop at the end
// of the tensor. Then all of LDS is written to %image.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
// One row for each pass: 3 x 20 elements, then 4 of padding.
!lds = memref<8x64xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_iterate_partial(%source: !matrix, %image: !matrix) workgroup(%lds: !lds) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %passes = memref.dim %lds, %c0 : !lds
    %block = gpu.block_id x
    %x = gpu.thread_id x
    %x32 = arith.index_castui %x : index to i32
    %first_lane = gpu.subgroup_broadcast %x32, first_active_lane : i32
    %lanes = arith.constant 32 : i32
    %wave32 = arith.divui %first_lane, %lanes : i32
    %wave = arith.index_castui %wave32 : i32 to index

    // The padding, and the rows of passes that do not run, must keep this.
    %stale = arith.constant -1 : i32
    scf.for %pass = %c0 to %passes step %c1 {
      memref.store %stale, %lds[%pass, %x] : !lds
    }
    gpu.barrier

    %from = tdm.make_iterated_descriptor %source[tile %block, %c0], %lds
        shape [24, 20] step 3 wave %wave of 2 : !matrix, !lds
    tdm.load %from
    tdm.wait 0
    gpu.barrier

    %top = arith.muli %block, %passes : index
    scf.for %pass = %c0 to %passes step %c1 {
      %element = memref.load %lds[%pass, %x] : !lds
      %row = arith.addi %top, %pass : index
      memref.store %element, %image[%row, %x] : !matrix
    }
    gpu.return
  }
}
