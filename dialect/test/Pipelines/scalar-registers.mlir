// REQUIRES: toolkit
// RUN: tdm-opt %s --tdm-to-binary=format=isa | FileCheck %s --implicit-check-not=v_readfirstlane

// Whatever is dynamic, a descriptor is computed in the scalar ALU.

// CHECK: tensor_load_to_lds {{(s\[[0-9:]+\], ){3}s\[[0-9:]+\]}} th:TH_LOAD_NT scope:SCOPE_SE
// CHECK-SAME: tensor_load_to_lds
// CHECK-SAME: tensor_load_to_lds
// CHECK-SAME: tensor_store_from_lds

!tensor = memref<?x?x?x?x?xf32>
!matrix = memref<?x?xf32>
!box = memref<2x2x2x2x2xf32, 3>
!passes = memref<4x2x16xf32, 3>
!padded = memref<8x16xf32, strided<[20, 1]>, 3>

gpu.module @kernels {
  gpu.func @dynamic(%tensor: !tensor, %matrix: !matrix, %i: index, %rows: vector<8xi16>,
                    %mask: i16, %early: i1, %box: !box, %passes: !passes, %padded: !padded) kernel {
    %0 = tdm.make_descriptor %tensor[%i, %i, %i, %i, %i], %box
        multicast %mask early_timeout %early : !tensor, !box
    tdm.load %0 cache_policy 9
    %1 = tdm.make_descriptor %matrix[%i, 0], %passes step [2, 0] passes %i : !matrix, !passes
    tdm.load %1
    %2 = tdm.make_gather_descriptor %matrix[%rows, %i], %padded : !matrix, vector<8xi16>, !padded
    tdm.load %2
    tdm.store %2
    gpu.return
  }
}
