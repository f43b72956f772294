// gfx1250 copies from global memory straight to LDS. Unlike on gfx950, each lane
// has its own LDS address too: here they reverse the order of the source's rows.
// Each of three sizes fills a page of LDS, which is then written out whole.

!pages = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!page = !llvm.array<32 x vector<4xi32>>

gpu.module @kernels {
  llvm.mlir.global internal @lds() {addr_space = 3 : i32, alignment = 16} : !llvm.array<3 x !page>

  gpu.func @global_load_async_lds(%source: !llvm.ptr<1>, %pages: !pages)
      kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %lane = gpu.thread_id x
    %lane32 = arith.index_castui %lane : index to i32
    %last = arith.constant 31 : i32
    %row = arith.subi %last, %lane32 : i32
    %from = llvm.getelementptr %source[%lane32] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i128
    %lds = llvm.mlir.addressof @lds : !llvm.ptr<3>
    %to0 = llvm.getelementptr %lds[0, %row] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, !page
    %to1 = llvm.getelementptr %lds[1, %row] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, !page
    %to2 = llvm.getelementptr %lds[2, %row] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, !page

    %stale = arith.constant dense<-1> : vector<4xi32>
    llvm.store %stale, %to0 : vector<4xi32>, !llvm.ptr<3>
    llvm.store %stale, %to1 : vector<4xi32>, !llvm.ptr<3>
    llvm.store %stale, %to2 : vector<4xi32>, !llvm.ptr<3>
    gpu.barrier

    // The numbers are an offset for both addresses, and the cache policy.
    rocdl.global.load.async.to.lds.b32 %from, %to0, 4, 0 : !llvm.ptr<1>, !llvm.ptr<3>
    rocdl.global.load.async.to.lds.b64 %from, %to1, 8, 0 : !llvm.ptr<1>, !llvm.ptr<3>
    rocdl.global.load.async.to.lds.b128 %from, %to2, 0, 0 : !llvm.ptr<1>, !llvm.ptr<3>
    rocdl.s.wait.asynccnt 0
    gpu.barrier

    %column = affine.apply affine_map<(lane) -> (4 * lane)>(%lane)
    affine.for %page = 0 to 3 {
      %page32 = arith.index_castui %page : index to i32
      %slot = llvm.getelementptr %lds[%page32, %lane32]
          : (!llvm.ptr<3>, i32, i32) -> !llvm.ptr<3>, !page
      %dwords = llvm.load %slot : !llvm.ptr<3> -> vector<4xi32>
      vector.store %dwords, %pages[%page, %column] : !pages, vector<4xi32>
    }
    gpu.return
  }
}
