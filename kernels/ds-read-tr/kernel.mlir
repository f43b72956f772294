// The transposing LDS reads of gfx950. Each 16 lanes point at the successive
// pieces of a row-major matrix of 16 columns, and each gets one of its columns.

!table = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>

gpu.module @kernels {
  llvm.mlir.global internal @lds() {addr_space = 3 : i32, alignment = 16} : !llvm.array<1024 x i8>

  gpu.func @ds_read_tr(%source: !table, %of16: !table, %of8: !table, %of4: !table, %of6: !table)
      kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %lane = gpu.thread_id x
    %lane32 = arith.index_castui %lane : index to i32
    %lds = llvm.mlir.addressof @lds : !llvm.ptr<3>
    %every8 = llvm.getelementptr %lds[%lane32] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i64
    %every16 = llvm.getelementptr %lds[%lane32] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i128

    %row = vector.load %source[%lane, %c0] : !table, vector<4xi32>
    llvm.store %row, %every16 : vector<4xi32>, !llvm.ptr<3>
    gpu.barrier

    %halves = rocdl.ds.read.tr16.b64 %every8 : !llvm.ptr<3> -> vector<4xi16>
    %column16 = vector.bitcast %halves : vector<4xi16> to vector<2xi32>
    vector.store %column16, %of16[%lane, %c0] : !table, vector<2xi32>

    %column8 = rocdl.ds.read.tr8.b64 %every8 : !llvm.ptr<3> -> vector<2xi32>
    vector.store %column8, %of8[%lane, %c0] : !table, vector<2xi32>

    %column4 = rocdl.ds.read.tr4.b64 %every8 : !llvm.ptr<3> -> vector<2xi32>
    vector.store %column4, %of4[%lane, %c0] : !table, vector<2xi32>

    // A row of 6-bit elements has 12 bytes, and is aligned to 16.
    %column6 = rocdl.ds.read.tr6.b96 %every16 : !llvm.ptr<3> -> vector<3xi32>
    vector.store %column6, %of6[%lane, %c0] : !table, vector<3xi32>
    gpu.return
  }
}
