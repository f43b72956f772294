"""Sums each row of a matrix, a tile at a time, with one descriptor that only changes its address.

Build the bindings once, with `rocforge build-dialect --recipe llvm-22-python`, then run this file.
"""

import numpy as np

from rocforge import Buffer, tdm
from rocforge.tdm import arith, gpu, memref, scf

ROWS, TILE_K, ELEMENT_BYTES = 32, 8, 4


@tdm.kernel(f"memref<{ROWS}x?xi32>", f"memref<{ROWS}xi32>", lds=[f"memref<{ROWS}x{TILE_K}xi32>"])
def row_sums(matrix, sums, tile):
    row = gpu.thread_id(gpu.Dimension.x)
    width = memref.dim(matrix, tdm.index(1))

    # Built once. Its extents stay as they are, so TILE_K has to divide the width.
    tdm.ops.require_multiple(width, TILE_K)
    first = tdm.make_descriptor(matrix, (0, 0), tile)
    lo, hi = tdm.get_addr(first)

    for k in scf.for_(0, width, TILE_K):
        delta = arith.muli(k, tdm.index(ELEMENT_BYTES))
        tdm.load(tdm.update_tensor_descriptor_2d_addr64(first, lo, hi, delta))
        tdm.wait(0)

        total = memref.load(sums, [row])
        for column in range(TILE_K):
            total = arith.addi(total, memref.load(tile, [row, tdm.index(column)]))
        memref.store(total, sums, [row])

        gpu.barrier()  # the next load must not overtake these reads
        scf.yield_([])


def main():
    matrix = np.random.default_rng(0).integers(-1000, 1000, (ROWS, 96), np.int32)
    # The first row crosses a 4 GiB boundary, where `_addr_lo` alone would lose the carry.
    placed = Buffer("matrix", matrix, straddle_4gib=100)

    _, sums = row_sums.launch(1, ROWS, [placed, np.zeros(ROWS, np.int32)])

    np.testing.assert_array_equal(sums, matrix.sum(axis=1))
    print(f"Summed {ROWS} rows in {matrix.shape[1] // TILE_K} steps.")


if __name__ == "__main__":
    main()
