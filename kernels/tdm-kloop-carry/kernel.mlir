// Copies a strip tile by tile, while both addresses cross a 4 GiB boundary.
// The load's descriptor is hoisted by hand, and the store's by the compiler.

!strip = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!tile = memref<4x16xi32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  gpu.func @tdm_kloop_carry(%source: !strip, %copy: !strip) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %element_bytes = arith.constant 4 : i32
    %width = memref.dim %source, %c1 : !strip

    // Moving the address does not shrink the extents, so no tile may be ragged.
    tdm.require_multiple %width, 16
    %first = tdm.make_descriptor %source[0, 0], %tile : !strip, !tile
    %lo, %hi = tdm.get_addr %first
    scf.for %k = %c0 to %width step %c16 {
      %k32 = arith.index_cast %k : index to i32
      %delta = arith.muli %k32, %element_bytes : i32
      %from = tdm.update_addr64 %first, %lo, %hi, %delta
      tdm.load %from
      tdm.wait 0

      %to = tdm.make_descriptor %copy[0, %k], %tile : !strip, !tile
      tdm.store %to
      tdm.wait 0
    }
    gpu.return
  }
}
