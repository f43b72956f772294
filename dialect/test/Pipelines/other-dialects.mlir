// REQUIRES: toolkit
// RUN: tdm-opt %s --tdm-lower | FileCheck %s --check-prefix=LOWERED \
// RUN:   --implicit-check-not=unrealized_conversion_cast
// RUN: tdm-opt %s --tdm-to-binary=format=isa | FileCheck %s --check-prefix=GFX1250
// RUN: tdm-opt %s --tdm-to-binary="chip=gfx950 format=isa" | FileCheck %s --check-prefix=GFX950
// RUN: tdm-opt %s --tdm-to-binary=format=llvm | FileCheck %s --check-prefix=BITCODE

// LOWERED: gpu.module @kernels [#rocdl.target<chip = "gfx1250", flags = {no_wave64}>]
// LOWERED: llvm.func @mixed
// GFX1250: .wavefront_size: 32
// GFX950: .wavefront_size: 64
// BITCODE: offload = "BC\C0\DE

!matrix = memref<?x?xf32, #gpu.address_space<global>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!buffer = memref<2x4x8xf32, #gpu.address_space<workgroup>>
!half = memref<4x8xf32, strided<[8, 1], offset: ?>, #gpu.address_space<workgroup>>

gpu.module @kernels {
  func.func private @activate(%x: vector<4x4xf32>) -> vector<4x4xf32> {
    %0 = math.exp %x : vector<4x4xf32>
    %1 = math.sqrt %0 : vector<4x4xf32>
    %2 = math.fma %0, %1, %x : vector<4x4xf32>
    return %2 : vector<4x4xf32>
  }

  gpu.func @mixed(%matrix: !matrix, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant 0.0 : f32
    %wave = gpu.subgroup_id : index
    %lane = gpu.lane_id
    %bytes = gpu.dynamic_shared_memory : !bytes
    %buffer = memref.view %bytes[%c256][] : !bytes to !buffer
    %half = memref.subview %buffer[%wave, 0, 0] [1, 4, 8] [1, 1, 1] : !buffer to !half

    %read = vector.transfer_read %matrix[%lane, %c0], %zero : !matrix, vector<4x4xf32>
    %turned = vector.transpose %read, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
    %product = vector.contract {
        indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                         affine_map<(m, n, k) -> (m, n)>],
        iterator_types = ["parallel", "parallel", "reduction"]}
        %read, %turned, %read : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
    %active = func.call @activate(%product) : (vector<4x4xf32>) -> vector<4x4xf32>
    vector.transfer_write %active, %half[%c0, %c0] {in_bounds = [true, true]} : vector<4x4xf32>, !half
    amdgpu.lds_barrier
    rocdl.s.setprio 1

    %row = vector.load %half[%lane, %c0] : !half, vector<8xf32>
    %pairs = vector.shape_cast %row : vector<8xf32> to vector<4x2xf32>
    %zeros = vector.broadcast %zero : f32 to vector<4xf32>
    %sums = vector.multi_reduction <add>, %pairs, %zeros [1] : vector<4x2xf32> to vector<4xf32>
    %narrow = arith.truncf %sums : vector<4xf32> to vector<4xbf16>
    %wide = arith.extf %narrow : vector<4xbf16> to vector<4xf32>
    %count = arith.ceildivui %n, %c256 : index
    %mask = vector.create_mask %count : vector<4xi1>
    vector.maskedstore %matrix[%lane, %c0], %mask, %wide : !matrix, vector<4xi1>, vector<4xf32>
    gpu.return
  }
}
