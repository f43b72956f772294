// REQUIRES: toolkit
// RUN: tdm-opt %s --tdm-to-binary | FileCheck %s
// RUN: tdm-opt %s --tdm-to-binary=format=isa | FileCheck %s --check-prefix=ISA

// The descriptors stay in scalar registers.
// RUN: tdm-opt %s --tdm-to-binary=format=isa | not grep v_readfirstlane

// The option wins over ROCM_PATH, and may hold a space.
// RUN: rm -f "%t toolkit" && ln -s "%{toolkit}" "%t toolkit"
// RUN: env ROCM_PATH=missing tdm-opt %s --tdm-to-binary="chip=gfx1250 toolkit='%t toolkit'" \
// RUN:   | FileCheck %s

// CHECK: gpu.binary @kernels
// CHECK-SAME: #rocdl.target<chip = "gfx1250", flags = {no_wave64}>
// CHECK-SAME: bin = "\7FELF

// A 2-D transfer takes the short instruction, with two groups. LLVM may lay the
// store's block out first.
// ISA-DAG: tensor_load_to_lds s[{{[0-9:]+}}], s[{{[0-9:]+}}]\0A
// ISA-DAG: s_wait_tensorcnt 0x0
// ISA-DAG: tensor_store_from_lds s[{{[0-9:]+}}], s[{{[0-9:]+}}]\0A

!tile = memref<8x16xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // Moves each tile one step up, carrying its descriptor around the loop.
  gpu.func @shift(%tensor: memref<?x16xf32>, %rows: index) workgroup(%tile: !tile) kernel {
    %c8 = arith.constant 8 : index
    %first = tdm.make_descriptor %tensor[0, 0], %tile : memref<?x16xf32>, !tile
    scf.for %row = %c8 to %rows step %c8 iter_args(%previous = %first) -> !tdm.descriptor {
      %next = tdm.make_descriptor %tensor[%row, 0], %tile : memref<?x16xf32>, !tile
      tdm.load %next
      tdm.wait 0
      tdm.store %previous
      tdm.wait 0
      scf.yield %next : !tdm.descriptor
    }
    gpu.return
  }
}
