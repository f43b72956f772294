// RUN: tdm-opt %s --convert-tdm-to-rocdl | FileCheck %s

!view = memref<?x?xf16, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!second_buffer = memref<8x16xf16, strided<[16, 1], offset: 128>, #gpu.address_space<workgroup>>

// CHECK-LABEL: @addresses_include_the_offset
func.func @addresses_include_the_offset(%tensor: !view, %tile: !second_buffer) -> (i64, i32) {
  // CHECK: %[[OFFSET:.*]] = llvm.extractvalue %{{.*}}[2]
  // CHECK: %[[GLOBAL:.*]] = llvm.getelementptr %{{.*}}[%[[OFFSET]]] : (!llvm.ptr<1>, i64)
  // CHECK: llvm.ptrtoint %[[GLOBAL]] : !llvm.ptr<1> to i64
  %0 = tdm.address %tensor : !view -> i64
  // CHECK: %[[HALF:.*]] = llvm.mlir.constant(128 :
  // CHECK: %[[LDS:.*]] = llvm.getelementptr %{{.*}}[%[[HALF]]] : (!llvm.ptr<3>, i64)
  // CHECK: llvm.ptrtoint %[[LDS]] : !llvm.ptr<3> to i32
  %1 = tdm.address %tile : !second_buffer -> i32
  return %0, %1 : i64, i32
}

// CHECK-LABEL: @barrier_init
func.func @barrier_init(%full: memref<i64, 3>) {
  // Both the pending count and the reload value are 2: 0x2_00000002.
  // CHECK: %[[WORD:.*]] = llvm.mlir.constant(8589934594 : i64)
  // CHECK: llvm.store %[[WORD]], %{{.*}} : i64, !llvm.ptr<3>
  tdm.barrier_init %full arrivals 3 : memref<i64, 3>
  return
}

// CHECK-LABEL: @barrier_test
func.func @barrier_test(%full: memref<i64, 3>, %phase: index) -> i1 {
  // CHECK: %[[WORD:.*]] = llvm.load %{{.*}} atomic syncscope("workgroup") acquire
  // CHECK: %[[BIT:.*]] = llvm.mlir.constant(29 : i32)
  // CHECK: %[[PHASE:.*]] = llvm.lshr %[[WORD]], %[[BIT]]
  // CHECK: %[[CURRENT:.*]] = llvm.trunc %[[PHASE]] : i32 to i1
  // CHECK: %[[AWAITED:.*]] = llvm.trunc %{{.*}} : i64 to i1
  // CHECK: llvm.xor %[[CURRENT]], %[[AWAITED]]
  %0 = tdm.barrier_test %full phase %phase : memref<i64, 3>
  return %0 : i1
}
