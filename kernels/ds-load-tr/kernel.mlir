// The transposing LDS loads of gfx1250. The lanes point at the rows of some
// row-major matrices, and each gets one column. Every element size has its own
// rule for which lane points at what; the maps give the byte that it reads from.

!table = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>

// Two 8x16 matrices of bytes. A lane points at half a row.
#start8 = affine_map<(lane) ->
    (128 * (lane floordiv 16) + 16 * (lane mod 4 + 4 * (lane floordiv 8 mod 2))
     + 8 * (lane floordiv 4 mod 2))>
// Two 16x16 matrices of 4 bits.
#start4 = affine_map<(lane) ->
    (128 * (lane floordiv 8 mod 2) + 8 * (lane mod 8 + 8 * (lane floordiv 16)))>
// Two 16x16 matrices of 6 bits. A row has 12 bytes, and is aligned to 16.
#start6 = affine_map<(lane) ->
    (256 * (lane floordiv 4 mod 2) + 16 * (lane mod 4 + 4 * (lane floordiv 8)))>

gpu.module @kernels {
  llvm.mlir.global internal @lds() {addr_space = 3 : i32, alignment = 16} : !llvm.array<512 x i8>

  func.func private @lds_at(%byte: index) -> !llvm.ptr<3> {
    %lds = llvm.mlir.addressof @lds : !llvm.ptr<3>
    %offset = arith.index_castui %byte : index to i32
    %pointer = llvm.getelementptr %lds[%offset] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i8
    return %pointer : !llvm.ptr<3>
  }

  gpu.func @ds_load_tr(%source: !table, %of16: !table, %of8: !table, %of4: !table, %of6: !table)
      kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c0 = arith.constant 0 : index
    %lane = gpu.thread_id x

    // Four 8x8 matrices of 16 bits.
    %start16 = affine.apply affine_map<(lane) -> (16 * lane)>(%lane)
    %row16 = func.call @lds_at(%start16) : (index) -> !llvm.ptr<3>
    %row = vector.load %source[%lane, %c0] : !table, vector<4xi32>
    llvm.store %row, %row16 : vector<4xi32>, !llvm.ptr<3>
    gpu.barrier

    %halves = rocdl.ds.load.tr16.b128 %row16 : !llvm.ptr<3> -> vector<8xi16>
    %column16 = vector.bitcast %halves : vector<8xi16> to vector<4xi32>
    vector.store %column16, %of16[%lane, %c0] : !table, vector<4xi32>

    %start8 = affine.apply #start8(%lane)
    %row8 = func.call @lds_at(%start8) : (index) -> !llvm.ptr<3>
    %column8 = rocdl.ds.load.tr8.b64 %row8 : !llvm.ptr<3> -> vector<2xi32>
    vector.store %column8, %of8[%lane, %c0] : !table, vector<2xi32>

    %start4 = affine.apply #start4(%lane)
    %row4 = func.call @lds_at(%start4) : (index) -> !llvm.ptr<3>
    %column4 = rocdl.ds.load.tr4.b64 %row4 : !llvm.ptr<3> -> vector<2xi32>
    vector.store %column4, %of4[%lane, %c0] : !table, vector<2xi32>

    %start6 = affine.apply #start6(%lane)
    %row6 = func.call @lds_at(%start6) : (index) -> !llvm.ptr<3>
    %column6 = rocdl.ds.load.tr6.b96 %row6 : !llvm.ptr<3> -> vector<3xi32>
    vector.store %column6, %of6[%lane, %c0] : !table, vector<3xi32>
    gpu.return
  }
}
