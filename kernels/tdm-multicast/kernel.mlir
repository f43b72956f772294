// The two workgroups of a cluster need the same rows of %source, and so ask for
// them together. Each then adds its own number, and writes its own copy.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!lds = memref<8x32xi32, #gpu.address_space<workgroup>>

#rows = #tdm.layout<(8, 32):(32, 1)>
#waves = #tdm.layout<2:1>
!load = !tdm.atom<load, !matrix, #rows, (8, 32), num_warps = 2>

gpu.module @kernels {
  gpu.func @tdm_multicast(%source: !matrix, %copies: !matrix) workgroup(%lds: !lds) kernel
      attributes {known_block_size = array<i32: 32, 2, 1>, rocdl.cluster_dims = "2,1,1"} {
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %top = affine.apply affine_map<(y) -> (8 * y)>(%block_y)
    %lane = gpu.thread_id x
    %wave = gpu.thread_id y
    %c0 = arith.constant 0 : index
    %both = arith.constant 3 : i16

    %alone, %coords = tdm.make_tiled_tdm_load_atom %source, #rows, (8, 32) num_warps(2) : !matrix
    %load = tdm.set_atom_state %alone workgroup_mask(%both) : !load
    %tile = tdm.tile_at %coords[%top, %c0], (8, 32) : !tdm.coords<?x?>
    %to_lds, %from = tdm.tdm_partition %load, %lds, %tile by #waves[%wave]
        : !load, !lds, !tdm.coords<8x32>
    tdm.copy %load, %to_lds, %from : !load
    tdm.wait 0
    gpu.barrier

    %number = arith.index_cast %block_x : index to i32
    %column = affine.apply affine_map<(x, lane) -> (32 * x + lane)>(%block_x, %lane)
    affine.for %y = 0 to 8 step 2 {
      %row = arith.addi %y, %wave : index
      %element = memref.load %lds[%row, %lane] : !lds
      %sum = arith.addi %element, %number : i32
      %global_row = arith.addi %top, %row : index
      memref.store %sum, %copies[%global_row, %column] : !matrix
    }
    gpu.return
  }
}
