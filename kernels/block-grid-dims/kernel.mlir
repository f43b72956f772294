// Every thread writes the six sizes of the launch to a row of its own. Nothing
// here tells the compiler the sizes, so they are read at run time, and they also
// decide which row is whose.

!table = memref<?x6xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>

#row = affine_map<(tx, ty, tz, bx, by, bz)[block_x, block_y, block_z, grid_x, grid_y] ->
    (((((bz * grid_y + by) * grid_x + bx) * block_z + tz) * block_y + ty) * block_x + tx)>

gpu.module @kernels {
  gpu.func @block_grid_dims(%sizes: !table) kernel {
    %block_x = gpu.block_dim x
    %block_y = gpu.block_dim y
    %block_z = gpu.block_dim z
    %grid_x = gpu.grid_dim x
    %grid_y = gpu.grid_dim y
    %grid_z = gpu.grid_dim z

    %tx = gpu.thread_id x
    %ty = gpu.thread_id y
    %tz = gpu.thread_id z
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %bz = gpu.block_id z
    %row = affine.apply #row(%tx, %ty, %tz, %bx, %by, %bz)
        [%block_x, %block_y, %block_z, %grid_x, %grid_y]

    %all = vector.from_elements %block_x, %block_y, %block_z, %grid_x, %grid_y, %grid_z
        : vector<6xindex>
    %narrow = arith.index_castui %all : vector<6xindex> to vector<6xi32>
    %c0 = arith.constant 0 : index
    vector.store %narrow, %sizes[%row, %c0] : !table, vector<6xi32>
    gpu.return
  }
}
