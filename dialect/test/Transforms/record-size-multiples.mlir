// RUN: tdm-opt %s --split-input-file --verify-diagnostics --tdm-record-size-multiples \
// RUN:   | FileCheck %s --implicit-check-not=tdm.require --implicit-check-not=memref.global

gpu.module @kernels {
  // The sizes of %matrix are arguments 4 and 5, and %count is argument 8.
  // CHECK: memref.global constant @lcm.size_multiples
  // CHECK-SAME: dense<{{\[}}[4, 12], [5, 2], [8, 5]]>
  gpu.func @lcm(%scale: f32, %matrix: memref<?x?xf16>, %count: i32) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %rows = memref.dim %matrix, %c0 : memref<?x?xf16>
    %columns = memref.dim %matrix, %c1 : memref<?x?xf16>
    %wide = arith.index_cast %count : i32 to index
    tdm.require_multiple %wide, 5
    tdm.require_multiple %rows, 4
    tdm.require_multiple %columns, 2
    tdm.require_multiple %rows, 6
    gpu.return
  }

  // CHECK: memref.global constant @views.size_multiples
  // CHECK-SAME: dense<{{\[}}[5, 3], [6, 7]]>
  gpu.func @views(%data: memref<?xf16>, %rows: index, %some: index) kernel {
    %c0 = arith.constant 0 : index
    %matrix = memref.reinterpret_cast %data to offset: [0], sizes: [%rows, 8], strides: [8, 1]
        : memref<?xf16> to memref<?x8xf16>
    %cast = memref.cast %matrix : memref<?x8xf16> to memref<?x?xf16>
    %height = memref.dim %cast, %c0 : memref<?x?xf16>
    tdm.require_multiple %height, 3
    %column = memref.subview %matrix[0, 0] [%some, 1] [1, 1]
        : memref<?x8xf16> to memref<?xf16, strided<[8]>>
    %length = memref.dim %column, %c0 : memref<?xf16, strided<[8]>>
    tdm.require_multiple %length, 7
    gpu.return
  }

  // The launcher is told only of arguments, and of what every launch reaches.
  // CHECK: memref.global constant @or_trap.size_multiples
  // CHECK-SAME: dense<{{\[}}[4, 2], [5, 4]]>
  // CHECK: tdm.assert %{{.*}}, "size must be a multiple of 2"
  // CHECK: tdm.assert %{{.*}}, "size must be a multiple of 4"
  // CHECK: tdm.assert %{{.*}}, "size must be a multiple of 3"
  // CHECK: scf.if
  // CHECK: tdm.assert %{{.*}}, "size must be a multiple of 5"
  gpu.func @or_trap(%matrix: memref<?x?xi8>, %maybe: i1) kernel {
    %buffer, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %matrix
        : memref<?x?xi8> -> memref<i8>, index, index, index, index, index
    tdm.require_multiple %sizes#1, 2 or_trap
    tdm.require_multiple %strides#0, 4 or_trap
    %area = arith.muli %sizes#0, %sizes#1 : index
    tdm.require_multiple %area, 3 or_trap
    scf.if %maybe {
      tdm.require_multiple %sizes#0, 5 or_trap
    }
    gpu.return
  }

  // CHECK: gpu.func @nothing_left_to_check
  gpu.func @nothing_left_to_check() kernel {
    %c12 = arith.constant 12 : index
    tdm.require_multiple %c12, 4
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @refused(%size: index) kernel {
    %c10 = arith.constant 10 : index
    // expected-error @+1 {{size 10 must be a multiple of 4}}
    tdm.require_multiple %c10, 4

    %computed = arith.addi %size, %c10 : index
    // expected-error @+2 {{the launcher cannot check that a size is a multiple of 4}}
    // expected-note @+1 {{'assume_multiple'}}
    tdm.require_multiple %computed, 4

    tdm.require_multiple %size, 4611686018427387904
    // expected-error @+1 {{the least common multiple of 4611686018427387904 and 3 does not fit}}
    tdm.require_multiple %size, 3
    gpu.return
  }

  func.func @not_a_kernel(%size: index) {
    // expected-error @+2 {{not an argument of a kernel}}
    // expected-note @+1 {{'assume_multiple'}}
    tdm.require_multiple %size, 4
    return
  }

  memref.global @taken.size_multiples : memref<i32>
  // expected-error @+1 {{the symbol "taken.size_multiples" is already taken}}
  gpu.func @taken(%size: index) kernel {
    tdm.require_multiple %size, 4
    gpu.return
  }
}
