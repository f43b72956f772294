// One instruction loads two tensors: %a in the even waves, which iterate, and %b
// in the odd waves, which do not. Then all of LDS is written to the images.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
// One row for each pass: 3 x 40 elements of %a and 8 of padding, or 8 x 16 of %b.
!lds_a = memref<8x128xi32, #gpu.address_space<workgroup>>
!lds_b = memref<2x128xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_iterate_wave_separated(%a: !matrix, %b: !matrix, %image_a: !matrix,
                                       %image_b: !matrix)
      workgroup(%lds_a: !lds_a, %lds_b: !lds_b) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %passes_a = memref.dim %lds_a, %c0 : !lds_a
    %passes_b = memref.dim %lds_b, %c0 : !lds_b
    %block = gpu.block_id x
    %x = gpu.thread_id x
    %x32 = arith.index_castui %x : index to i32
    %first_lane = gpu.subgroup_broadcast %x32, first_active_lane : i32
    %lanes = arith.constant 32 : i32
    %wave32 = arith.divui %first_lane, %lanes : i32
    %wave = arith.index_castui %wave32 : i32 to index

    // The padding, and the rows of passes that do not run, must keep this.
    %stale = arith.constant -1 : i32
    scf.for %pass = %c0 to %passes_a step %c1 {
      memref.store %stale, %lds_a[%pass, %x] : !lds_a
    }
    gpu.barrier

    %from_a = tdm.make_iterated_descriptor %a[tile %block, %c0], %lds_a
        shape [24, 40] step 3 wave %wave of 4 separated : !matrix, !lds_a
    %from_b = tdm.make_iterated_descriptor %b[tile %block, %c0], %lds_b
        shape [16, 16] step 8 wave %wave of 4 separated : !matrix, !lds_b
    %is_odd = arith.trunci %wave32 : i32 to i1
    %from = arith.select %is_odd, %from_b, %from_a : !tdm.descriptor
    tdm.load %from
    tdm.wait 0
    gpu.barrier

    %top_a = arith.muli %block, %passes_a : index
    scf.for %pass = %c0 to %passes_a step %c1 {
      %element = memref.load %lds_a[%pass, %x] : !lds_a
      %row = arith.addi %top_a, %pass : index
      memref.store %element, %image_a[%row, %x] : !matrix
    }
    %top_b = arith.muli %block, %passes_b : index
    scf.for %pass = %c0 to %passes_b step %c1 {
      %element = memref.load %lds_b[%pass, %x] : !lds_b
      %row = arith.addi %top_b, %pass : index
      memref.store %element, %image_b[%row, %x] : !matrix
    }
    gpu.return
  }
}
