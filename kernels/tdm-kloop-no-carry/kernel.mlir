// WRONG ON PURPOSE. The loop replaces only the low dword of the address, so past
// a 4 GiB boundary it reads 4 GiB too low. tdm-kloop-carry does it right.

!strip = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!tile = memref<4x16xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_kloop_no_carry(%source: !strip) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %element_bytes = arith.constant 4 : i32
    %width = memref.dim %source, %c1 : !strip

    %first = tdm.make_descriptor %source[0, 0], %tile : !strip, !tile
    %lo, %hi = tdm.get_addr %first
    scf.for %k = %c0 to %width step %c16 {
      %k32 = arith.index_cast %k : index to i32
      %delta = arith.muli %k32, %element_bytes : i32
      %wrapped = arith.addi %lo, %delta : i32
      %from = tdm.update_addr_lo %first, %wrapped
      tdm.load %from
      tdm.wait 0
    }
    gpu.return
  }
}
