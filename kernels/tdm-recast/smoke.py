"""Copies a ragged matrix of bytes, four at a time into LDS and eight at a time out of it."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

# The columns, and the margins that add to each stride, are whole elements after the recast.
ROWS, COLUMNS = 10, 56
TILE_ROWS, TILE_COLUMNS = 4, 32


def launch() -> Launch:
    down, across = -(-ROWS // TILE_ROWS), -(-COLUMNS // TILE_COLUMNS)
    source = np.random.default_rng(0).integers(1, 2**7, (ROWS, COLUMNS), np.int8)
    tiles = np.zeros((down * TILE_ROWS, across * TILE_COLUMNS), np.int8)
    tiles[:ROWS, :COLUMNS] = source
    return Launch(
        kernel="tdm_recast",
        grid=(across, down, 1),
        block=(32, 1, 1),
        args=[
            *guarded_memref("source", source, expect=source, margin=4),
            *guarded_memref("copy", np.full_like(source, -2), expect=source, margin=8),
            *guarded_memref("tiles", np.full_like(tiles, -2), expect=tiles),
        ],
    )
