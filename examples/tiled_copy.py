"""Copies a matrix through LDS, one tile for each workgroup and a quarter of it for each wave.

Build the bindings once, with `rocforge build-dialect --recipe llvm-22-python`, then run this file.
"""

import numpy as np

from rocforge import tdm
from rocforge.tdm import arith, gpu

ROWS, COLUMNS = TILE = (16, 32)
WAVES, LANES = 4, 32


@tdm.kernel("memref<?x?xf16>", "memref<?x?xf16>", lds=[f"memref<{ROWS}x{COLUMNS}xf16>"])
def tiled_copy(source, target, lds):
    top = arith.muli(gpu.block_id(gpu.Dimension.y), tdm.index(ROWS))
    left = arith.muli(gpu.block_id(gpu.Dimension.x), tdm.index(COLUMNS))
    wave = gpu.subgroup_id()

    row_major = tdm.make_layout(TILE, (COLUMNS, 1))
    waves = tdm.make_layout(WAVES, 1)

    # A wave stores the very rows that it loaded, so it needs no barrier.
    for direction, matrix in [("load", source), ("store", target)]:
        atom, coords = tdm.make_tiled_tdm_atom(direction, matrix, row_major, TILE, WAVES)
        tile = tdm.tile_at(coords, (top, left), TILE)
        lds_share, coords_share = tdm.tdm_partition(atom, wave, waves, lds, tile)
        tdm.copy(atom, lds_share, coords_share)
        tdm.wait(0)


def main():
    # The last tiles overhang both edges. The atoms clip them.
    height, width = 70, 100
    source = np.random.default_rng(0).standard_normal((height, width)).astype(np.float16)
    grid = (-(-width // COLUMNS), -(-height // ROWS))

    _, target = tiled_copy.launch(grid, WAVES * LANES, [source, np.zeros_like(source)])

    np.testing.assert_array_equal(target, source)
    print(f"Copied {height} x {width} elements in {grid[0] * grid[1]} tiles.")


if __name__ == "__main__":
    main()
