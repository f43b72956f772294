// One wave looks up 24 rows of %table: 16 by short indices and 8 by long ones,
// which is the most that a descriptor holds of each.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>>
!short_list = memref<?xi16, strided<[1], offset: ?>>
!long_list = memref<?xi32, strided<[1], offset: ?>>
!buffer = memref<24x32xi32, #gpu.address_space<workgroup>>
!upper = memref<16x32xi32, strided<[32, 1]>, #gpu.address_space<workgroup>>
!lower = memref<8x32xi32, strided<[32, 1], offset: 512>, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_gather(%table: !matrix, %short: !short_list, %long: !long_list, %out: !matrix)
      workgroup(%buffer: !buffer) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %upper = memref.subview %buffer[0, 0] [16, 32] [1, 1] : !buffer to !upper
    %lower = memref.subview %buffer[16, 0] [8, 32] [1, 1] : !buffer to !lower
    %short_rows = vector.load %short[%c0] : !short_list, vector<16xi16>
    %long_rows = vector.load %long[%c0] : !long_list, vector<8xi32>

    %first = tdm.make_gather_descriptor %table[%short_rows, 3], %upper
        : !matrix, vector<16xi16>, !upper
    %second = tdm.make_gather_descriptor %table[%long_rows, 3], %lower
        : !matrix, vector<8xi32>, !lower
    tdm.load %first
    tdm.load %second
    tdm.wait 0

    %x = gpu.thread_id x
    affine.for %y = 0 to 24 {
      %element = memref.load %buffer[%y, %x] : !buffer
      memref.store %element, %out[%y, %x] : !matrix
    }
    gpu.return
  }
}
