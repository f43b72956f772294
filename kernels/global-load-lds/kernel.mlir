// gfx950 copies from global memory straight to LDS. Each lane has its own global
// address, but the wave has one LDS address, after which the lanes take turns.
// Each of the five sizes fills a page of LDS, which is then written out whole.

!pages = memref<?x?xi32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!page = !llvm.array<256 x i32>

gpu.module @kernels {
  llvm.mlir.global internal @lds() {addr_space = 3 : i32, alignment = 16} : !llvm.array<5 x !page>

  gpu.func @global_load_lds(%source: !llvm.ptr<1>, %pages: !pages)
      kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %lane = gpu.thread_id x
    %lane32 = arith.index_castui %lane : index to i32
    %lds = llvm.mlir.addressof @lds : !llvm.ptr<3>

    %stale = arith.constant dense<-1> : vector<4xi32>
    affine.for %page = 0 to 5 {
      %page32 = arith.index_castui %page : index to i32
      %slot = llvm.getelementptr %lds[%page32, %lane32]
          : (!llvm.ptr<3>, i32, i32) -> !llvm.ptr<3>, !llvm.array<64 x vector<4xi32>>
      llvm.store %stale, %slot : vector<4xi32>, !llvm.ptr<3>
    }
    gpu.barrier

    // The lanes read the source's rows of 16 bytes from the last to the first.
    %last = arith.constant 63 : i32
    %row = arith.subi %last, %lane32 : i32
    %from = llvm.getelementptr %source[%row] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i128
    %page1 = llvm.getelementptr %lds[1] : (!llvm.ptr<3>) -> !llvm.ptr<3>, !page
    %page2 = llvm.getelementptr %lds[2] : (!llvm.ptr<3>) -> !llvm.ptr<3>, !page
    %page3 = llvm.getelementptr %lds[3] : (!llvm.ptr<3>) -> !llvm.ptr<3>, !page
    %page4 = llvm.getelementptr %lds[4] : (!llvm.ptr<3>) -> !llvm.ptr<3>, !page

    // The numbers are the size, an offset for both addresses, and the cache policy.
    rocdl.global.load.lds %from, %lds, 1, 0, 0
    rocdl.global.load.lds %from, %page1, 2, 0, 0
    rocdl.global.load.lds %from, %page2, 4, 8, 0
    rocdl.global.load.lds %from, %page3, 12, 0, 0
    rocdl.global.load.lds %from, %page4, 16, 0, 0
    rocdl.s.waitcnt 0
    gpu.barrier

    %column = affine.apply affine_map<(lane) -> (4 * lane)>(%lane)
    affine.for %page = 0 to 5 {
      %page32 = arith.index_castui %page : index to i32
      %slot = llvm.getelementptr %lds[%page32, %lane32]
          : (!llvm.ptr<3>, i32, i32) -> !llvm.ptr<3>, !llvm.array<64 x vector<4xi32>>
      %dwords = llvm.load %slot : !llvm.ptr<3> -> vector<4xi32>
      vector.store %dwords, %pages[%page, %column] : !pages, vector<4xi32>
    }
    gpu.return
  }
}
