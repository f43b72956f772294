// One wave writes 8 rows of %source to chosen rows of %table: 5 by short
// indices, and 3 by long ones. The rows are padded in LDS.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>>
!short_list = memref<?xi16, strided<[1], offset: ?>>
!long_list = memref<?xi32, strided<[1], offset: ?>>
!buffer = memref<8x34xi32, #gpu.address_space<workgroup>>
!upper = memref<5x32xi32, strided<[34, 1]>, #gpu.address_space<workgroup>>
!lower = memref<3x32xi32, strided<[34, 1], offset: 170>, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_scatter(%source: !matrix, %short: !short_list, %long: !long_list, %table: !matrix)
      workgroup(%buffer: !buffer) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %x = gpu.thread_id x
    affine.for %y = 0 to 8 {
      %element = memref.load %source[%y, %x] : !matrix
      memref.store %element, %buffer[%y, %x] : !buffer
    }
    // A transfer is not ordered after ordinary stores, even those of its own wave.
    gpu.barrier

    %c0 = arith.constant 0 : index
    %upper = memref.subview %buffer[0, 0] [5, 32] [1, 1] : !buffer to !upper
    %lower = memref.subview %buffer[5, 0] [3, 32] [1, 1] : !buffer to !lower
    %short_rows = vector.load %short[%c0] : !short_list, vector<5xi16>
    %long_rows = vector.load %long[%c0] : !long_list, vector<3xi32>

    %first = tdm.make_gather_descriptor %table[%short_rows, 1], %upper
        : !matrix, vector<5xi16>, !upper
    %second = tdm.make_gather_descriptor %table[%long_rows, 20], %lower
        : !matrix, vector<3xi32>, !lower
    tdm.store %first
    tdm.store %second
    tdm.wait 0
    gpu.return
  }
}
