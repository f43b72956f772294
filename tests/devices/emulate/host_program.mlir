// A host program that has a kernel load a 3x4 tile at (1, 2) of a 3x5 matrix by TDM, and prints it.

!tile = memref<3x4xi32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @corner(%matrix: memref<3x5xi32>, %out: memref<3x4xi32>)
        workgroup(%tile: !tile) kernel {
      %descriptor = tdm.make_descriptor %matrix[1, 2], %tile : memref<3x5xi32>, !tile
      tdm.load %descriptor
      tdm.wait 0
      %column = gpu.thread_id x
      %row = gpu.thread_id y
      %value = memref.load %tile[%row, %column] : !tile
      memref.store %value, %out[%row, %column] : memref<3x4xi32>
      gpu.return
    }
  }

  memref.global "private" constant @matrix : memref<3x5xi32> =
      dense<[[1, 2, 3, 4, 5], [6, 7, 8, 9, 10], [11, 12, 13, 14, 15]]>

  func.func private @printMemrefI32(memref<*xi32>)

  func.func @main() {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %matrix = memref.get_global @matrix : memref<3x5xi32>
    %result = memref.alloca() : memref<3x4xi32>

    %in = gpu.alloc () : memref<3x5xi32>
    %out = gpu.alloc () : memref<3x4xi32>
    gpu.memcpy %in, %matrix : memref<3x5xi32>, memref<3x5xi32>
    gpu.launch_func @kernels::@corner blocks in (%c1, %c1, %c1) threads in (%c4, %c3, %c1)
        args(%in : memref<3x5xi32>, %out : memref<3x4xi32>)
    gpu.memcpy %result, %out : memref<3x4xi32>, memref<3x4xi32>

    %unranked = memref.cast %result : memref<3x4xi32> to memref<*xi32>
    call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()
    return
  }
}
