// Every thread writes the number of its wave. Nothing here tells the compiler
// the size of the block, so it is read at run time.

!table = memref<?x?x?xi32, strided<[?, ?, 1], offset: ?>, #gpu.address_space<global>>

gpu.module @kernels {
  gpu.func @subgroup_id(%waves: !table) kernel {
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %z = gpu.thread_id z
    %wave = gpu.subgroup_id : index
    %narrow = arith.index_castui %wave : index to i32
    memref.store %narrow, %waves[%z, %y, %x] : !table
    gpu.return
  }
}
