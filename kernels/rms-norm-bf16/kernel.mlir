// Divides each row of a bf16 matrix by the root of its mean square, in f32,
// and scales each column. One workgroup of any size takes a row.

!matrix = memref<?x?xbf16, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!vector = memref<?xbf16, strided<[1], offset: ?>, #gpu.address_space<global>>

gpu.module @kernels {
  gpu.func @rms_norm(%in: !matrix, %scales: !vector, %out: !matrix, %epsilon: f32) kernel {
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %row = gpu.block_id x
    %thread = gpu.thread_id x
    %threads = gpu.block_dim x
    %columns = memref.dim %in, %c1 : !matrix

    %own_squares = scf.for %column = %thread to %columns step %threads
        iter_args(%so_far = %zero) -> f32 {
      %narrow = memref.load %in[%row, %column] : !matrix
      %x = arith.extf %narrow : bf16 to f32
      %next = math.fma %x, %x, %so_far : f32
      scf.yield %next : f32
    }
    %squares = gpu.all_reduce add %own_squares uniform {} : (f32) -> f32

    %whole_count = arith.index_castui %columns : index to i32
    %count = arith.uitofp %whole_count : i32 to f32
    %mean = arith.divf %squares, %count : f32
    %padded = arith.addf %mean, %epsilon : f32
    %factor = math.rsqrt %padded : f32

    scf.for %column = %thread to %columns step %threads {
      %narrow = memref.load %in[%row, %column] : !matrix
      %narrow_scale = memref.load %scales[%column] : !vector
      %x = arith.extf %narrow : bf16 to f32
      %scale = arith.extf %narrow_scale : bf16 to f32
      %normal = arith.mulf %x, %factor : f32
      %scaled = arith.mulf %normal, %scale : f32
      %y = arith.truncf %scaled : f32 to bf16
      memref.store %y, %out[%row, %column] : !matrix
    }
    gpu.return
  }
}
