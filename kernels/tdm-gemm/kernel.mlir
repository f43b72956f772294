// C = A * transpose(B), for any M, N and K. Four waves compute a 32 x 32 tile of C
// with WMMA, while the next tiles of A and B arrive in the other half of LDS.
// No edge needs code: loads fill with zeros, and the store clips.

#lds = #gpu.address_space<workgroup>
!input = memref<?x?xf16, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!output = memref<?x?xf32, strided<[?, 1], offset: ?>, #gpu.address_space<global>>
!stages = memref<2x32x32xf16, #lds>
!stage = memref<32x32xf16, strided<[32, 1], offset: ?>, #lds>
!result = memref<32x32xf32, #lds>

gpu.module @kernels {
  gpu.func @tdm_gemm(%a: !input, %b: !input, %c: !output)
      workgroup(%lds_a: !stages, %lds_b: !stages, %lds_c: !result) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %depth = memref.dim %a, %c1 : !input
    %block_x = gpu.block_id x
    %block_y = gpu.block_id y
    %m = arith.muli %block_y, %c32 : index
    %n = arith.muli %block_x, %c32 : index

    // Each wave owns 16 x 16 of the tile. A lane holds one row of A and one of B.
    %x = gpu.thread_id x
    %row_a = affine.apply affine_map<(x) -> (x floordiv 64 * 16 + x mod 16)>(%x)
    %row_b = affine.apply affine_map<(x) -> (x floordiv 32 mod 2 * 16 + x mod 16)>(%x)
    %k_low = affine.apply affine_map<(x) -> (x floordiv 16 mod 2 * 8)>(%x)
    %k_high = affine.apply affine_map<(k) -> (k + 16)>(%k_low)

    // The first wave makes all transfers.
    %x32 = arith.index_castui %x : index to i32
    %first_lane = gpu.subgroup_broadcast %x32, first_active_lane : i32
    %lane0 = arith.constant 0 : i32
    %is_mover = arith.cmpi eq, %first_lane, %lane0 : i32

    scf.if %is_mover {
      %stage_a = memref.subview %lds_a[%c0, 0, 0] [1, 32, 32] [1, 1, 1] : !stages to !stage
      %stage_b = memref.subview %lds_b[%c0, 0, 0] [1, 32, 32] [1, 1, 1] : !stages to !stage
      %from_a = tdm.make_descriptor %a[%m, 0], %stage_a : !input, !stage
      %from_b = tdm.make_descriptor %b[%n, 0], %stage_b : !input, !stage
      tdm.load %from_a
      tdm.load %from_b
    }

    %zeros = arith.constant dense<0.0> : vector<8xf32>
    %sum, %unused = scf.for %k = %c0 to %depth step %c32
        iter_args(%partial = %zeros, %now = %c0) -> (vector<8xf32>, index) {
      %next = arith.xori %now, %c1 : index
      scf.if %is_mover {
        // In the last step these tiles lie past the end, and read no memory.
        %next_k = arith.addi %k, %c32 : index
        %stage_a = memref.subview %lds_a[%next, 0, 0] [1, 32, 32] [1, 1, 1] : !stages to !stage
        %stage_b = memref.subview %lds_b[%next, 0, 0] [1, 32, 32] [1, 1, 1] : !stages to !stage
        %from_a = tdm.make_descriptor %a[%m, %next_k], %stage_a : !input, !stage
        %from_b = tdm.make_descriptor %b[%n, %next_k], %stage_b : !input, !stage
        tdm.load %from_a
        tdm.load %from_b
        tdm.wait 2
      }
      gpu.barrier

      %a_low = vector.load %lds_a[%now, %row_a, %k_low] : !stages, vector<8xf16>
      %a_high = vector.load %lds_a[%now, %row_a, %k_high] : !stages, vector<8xf16>
      %b_low = vector.load %lds_b[%now, %row_b, %k_low] : !stages, vector<8xf16>
      %b_high = vector.load %lds_b[%now, %row_b, %k_high] : !stages, vector<8xf16>
      %lhs = vector.shuffle %a_low, %a_high [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
          : vector<8xf16>, vector<8xf16>
      %rhs = vector.shuffle %b_low, %b_high [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
          : vector<8xf16>, vector<8xf16>
      %updated = amdgpu.wmma 16x16x32 %lhs * %rhs + %partial
          : vector<16xf16>, vector<16xf16>, vector<8xf32>

      // The next step overwrites the stage that this one read.
      gpu.barrier
      scf.yield %updated, %next : vector<8xf32>, index
    }

    // A lane ends with eight rows of one column.
    scf.for %i = %c0 to %c8 step %c1 {
      %row = affine.apply affine_map<(x, i) -> (x floordiv 64 * 16 + x floordiv 16 mod 2 * 8 + i)>(%x, %i)
      %element = vector.extract %sum[%i] : f32 from vector<8xf32>
      memref.store %element, %lds_c[%row, %row_b] : !result
    }
    gpu.barrier

    scf.if %is_mover {
      %to = tdm.make_descriptor %c[%m, %n], %lds_c : !output, !result
      tdm.store %to
      tdm.wait 0
    }
    gpu.return
  }
}
