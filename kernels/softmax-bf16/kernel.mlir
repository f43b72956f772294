// The softmax of each row of a bf16 matrix, computed in f32. One wave takes a
// row, and a lane takes every 32nd element of it.

!matrix = memref<?x?xbf16, strided<[?, 1], offset: ?>, #gpu.address_space<global>>

gpu.module @kernels {
  func.func private @element(%matrix: !matrix, %row: index, %column: index) -> f32 {
    %narrow = memref.load %matrix[%row, %column] : !matrix
    %wide = arith.extf %narrow : bf16 to f32
    return %wide : f32
  }

  // e to the power of x - largest, which cannot overflow.
  func.func private @weight(%x: f32, %largest: f32) -> f32 {
    %log2e = arith.constant 1.44269504 : f32
    %below = arith.subf %x, %largest : f32
    %scaled = arith.mulf %below, %log2e : f32
    %weight = math.exp2 %scaled : f32
    return %weight : f32
  }

  gpu.func @softmax(%in: !matrix, %out: !matrix) kernel {
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %lowest = arith.constant 0xFF800000 : f32
    %row = gpu.block_id x
    %lane = gpu.lane_id
    %lanes = gpu.subgroup_size : index
    %columns = memref.dim %in, %c1 : !matrix

    %own_largest = scf.for %column = %lane to %columns step %lanes
        iter_args(%so_far = %lowest) -> f32 {
      %x = func.call @element(%in, %row, %column) : (!matrix, index, index) -> f32
      %next = arith.maxnumf %so_far, %x : f32
      scf.yield %next : f32
    }
    %largest = gpu.subgroup_reduce maxnumf %own_largest uniform : (f32) -> f32

    %own_sum = scf.for %column = %lane to %columns step %lanes
        iter_args(%so_far = %zero) -> f32 {
      %x = func.call @element(%in, %row, %column) : (!matrix, index, index) -> f32
      %weight = func.call @weight(%x, %largest) : (f32, f32) -> f32
      %next = arith.addf %so_far, %weight : f32
      scf.yield %next : f32
    }
    %sum = gpu.subgroup_reduce add %own_sum uniform : (f32) -> f32

    scf.for %column = %lane to %columns step %lanes {
      %x = func.call @element(%in, %row, %column) : (!matrix, index, index) -> f32
      %weight = func.call @weight(%x, %largest) : (f32, f32) -> f32
      %share = arith.divf %weight, %sum : f32
      %narrow = arith.truncf %share : f32 to bf16
      memref.store %narrow, %out[%row, %column] : !matrix
    }
    gpu.return
  }
}
