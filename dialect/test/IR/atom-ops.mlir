// RUN: tdm-opt %s | tdm-opt | FileCheck %s
// RUN: tdm-opt %s --emit-bytecode | tdm-opt | FileCheck %s
// RUN: tdm-opt %s --mlir-print-op-generic | FileCheck %s --check-prefix=TYPES

!matrix = memref<?x?xf16>
!lds = memref<4608xf16, 3>
#lds = #tdm.layout<((8, 8), 64):((64, 576), 1)>
!atom = !tdm.atom<load, !matrix, #lds, (64, 64), num_warps = 4, atomic_barrier = true,
                  cache_modifier = 3, internal_type = i32>

// CHECK-LABEL: func @load
func.func @load(%t: !matrix, %lds: !lds, %barrier: memref<i64, 3>, %i: index, %flag: i32,
                %mask: i16, %early: i1) {
  // CHECK: tdm.make_tiled_tdm_load_atom %{{.*}}, #tdm.layout<((8, 8), 64):((64, 576), 1)>, (64, 64)
  // CHECK-SAME: num_warps(4) init_boundary_check(false) atomic_barrier cache_modifier(3) internal_type(i32) : memref<?x?xf16>
  // TYPES: num_warps = 4, atomic_barrier = true, cache_modifier = 3, internal_type = i32>, !tdm.coords<?x?>)
  %made, %coords = tdm.make_tiled_tdm_load_atom %t, #lds, (64, 64) num_warps(4) atomic_barrier
      init_boundary_check(false) cache_modifier(3) internal_type(i32) : !matrix
  // CHECK: tdm.set_atom_state %{{.*}} boundary_check[1, %{{.*}}] atomic_barrier_addr(%{{.*}} : memref<i64, 3>) workgroup_mask(%{{.*}}) early_timeout(%{{.*}}) : !tdm.atom<load,
  %atom = tdm.set_atom_state %made boundary_check[1, %flag]
      atomic_barrier_addr(%barrier : memref<i64, 3>) workgroup_mask(%mask) early_timeout(%early)
      : !atom
  // CHECK: tdm.tile_at %{{.*}}[%{{.*}}, 64], (64, 64) : !tdm.coords<?x?>
  %tile = tdm.tile_at %coords[%i, 64], (64, 64) : !tdm.coords<?x?>
  // CHECK: tdm.tdm_partition %{{.*}} by #tdm.layout<(2, 2):(2, 1)>[%{{.*}}, %{{.*}}] :
  // TYPES: -> (!tdm.lds_share<(1024, 1), {{.*}}>, !tdm.coords_share<(1024, 1),
  %to, %from = tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<(2, 2):(2, 1)>[%i, %i]
      : !atom, !lds, !tdm.coords<64x64>
  // CHECK: tdm.copy
  tdm.copy %atom, %to, %from : !atom
  return
}

// CHECK-LABEL: func @store
func.func @store(%t: memref<?xi8>, %base: i64, %n: index) {
  // CHECK: tdm.make_tiled_tdm_store_atom %{{.*}}, #tdm.layout<64:1>, (64) : memref<?xi8>
  tdm.make_tiled_tdm_store_atom %t, #tdm.layout<64:1>, 64 : memref<?xi8>
  // CHECK: tdm.make_atom %{{.*}} extents[%{{.*}}] strides[] : !tdm.atom<store, memref<?xi8>, #tdm.layout<64:1>, (64)>
  tdm.make_atom %base extents[%n] strides[] : !tdm.atom<store, memref<?xi8>, #tdm.layout<64:1>, (64)>
  return
}
