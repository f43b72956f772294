// RUN: tdm-opt %s --tdm-expand-descriptors --canonicalize --tdm-guard-descriptors --verify-diagnostics

!matrix = memref<8x64xf32>
!tile = memref<2x16xf32, 3>
!passes = memref<4x2x16xf32, 3>

func.func @negative_offset(%matrix: !matrix, %tile: !tile) {
  %row = arith.constant -1 : index
  // expected-error @+1 {{offset must be at least 0}}
  %0 = tdm.make_descriptor %matrix[%row, 0], %tile : !matrix, !tile
  tdm.load %0
  return
}

func.func @passes(%matrix: !matrix, %tile: !passes) {
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  // expected-error @+1 {{passes must be 1 to 4}}
  %0 = tdm.make_descriptor %matrix[0, 0], %tile step [1, 0] passes %c5 : !matrix, !passes
  tdm.load %0
  // expected-error @+1 {{the last pass must end inside the tensor}}
  %1 = tdm.make_descriptor %matrix[1, 0], %tile step [2, 0] passes %c4 : !matrix, !passes
  tdm.load %1
  return
}

func.func @unsorted_rows(%matrix: !matrix, %tile: !tile) {
  %rows = arith.constant dense<[8, 0]> : vector<2xi32>
  // expected-error @+1 {{row indices must never decrease if one is past the tensor's end}}
  %0 = tdm.make_gather_descriptor %matrix[%rows, 0], %tile : !matrix, vector<2xi32>, !tile
  tdm.load %0
  return
}

func.func @updates(%matrix: !matrix, %tile: !tile, %lo: i32, %left: index) {
  %hi = arith.constant 0x7F12 : i32
  %0 = tdm.make_descriptor %matrix[0, 0], %tile : !matrix, !tile
  // expected-error @+1 {{the high dword must hold the type bits}}
  %1 = tdm.update_addr_lo_hi %0, %lo, %hi
  // expected-error @+1 {{dimension must be below the descriptor's rank of 2, not 2}}
  %2 = tdm.update_tensor_dim %1[2], %left
  tdm.load %2
  return
}

func.func @assertion() {
  %false = arith.constant false
  // expected-error @+1 {{it must hold}}
  tdm.assert %false, "it must hold"
  return
}
