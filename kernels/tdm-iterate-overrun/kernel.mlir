// WRONG ON PURPOSE. It always makes four passes of three rows. The bounds check
// does not see the advance, so the last pass leaves a tensor of nine rows.
// tdm-iterate-partial does it right.

!matrix = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!passes = memref<4x3x20xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_iterate_overrun(%source: !matrix) workgroup(%lds: !passes) kernel {
    %from = tdm.make_descriptor %source[0, 0], %lds step [3, 0] : !matrix, !passes
    tdm.load %from
    tdm.wait 0
    gpu.return
  }
}
