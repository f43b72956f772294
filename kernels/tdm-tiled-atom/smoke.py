"""Copies a matrix with ragged edges, with four waves to each tile."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

# In the last tiles, one wave has all of its four rows, one has two, and two have none.
ROWS, COLUMNS = 38, 45
TILE_ROWS, TILE_COLUMNS = 16, 32


def launch() -> Launch:
    down, across = -(-ROWS // TILE_ROWS), -(-COLUMNS // TILE_COLUMNS)
    source = np.random.default_rng(0).integers(1, 2**15, (ROWS, COLUMNS), np.int16)
    tiles = np.zeros((down * TILE_ROWS, across * TILE_COLUMNS), np.int16)
    tiles[:ROWS, :COLUMNS] = source
    return Launch(
        kernel="tdm_tiled_atom",
        grid=(across, down, 1),
        block=(32, 4, 1),
        args=[
            *guarded_memref("source", source, expect=source, margin=3),
            *guarded_memref("copy", np.full_like(source, -2), expect=source, margin=5),
            *guarded_memref("tiles", np.full_like(tiles, -2), expect=tiles, margin=1),
        ],
    )
