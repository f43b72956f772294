"""Copies a matrix whose last tiles are partial on both edges."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

ROWS, COLUMNS = 21, 37
TILE_ROWS, TILE_COLUMNS = 8, 16


def launch() -> Launch:
    # One tile more than is needed each way: those lie wholly past the end.
    down, across = ROWS // TILE_ROWS + 2, COLUMNS // TILE_COLUMNS + 2
    source = np.random.default_rng(0).integers(1, 2**31, (ROWS, COLUMNS), np.int32)
    tiles = np.zeros((down * TILE_ROWS, across * TILE_COLUMNS), np.int32)
    tiles[:ROWS, :COLUMNS] = source
    return Launch(
        kernel="tdm_copy_2d",
        grid=(across, down, 1),
        block=(TILE_COLUMNS, TILE_ROWS, 1),
        # The margins differ, so that each matrix has its own row stride.
        args=[
            *guarded_memref("source", source, expect=source, margin=3),
            *guarded_memref("copy", np.full_like(source, -2), expect=source, margin=5),
            *guarded_memref("tiles", np.full_like(tiles, -2), expect=tiles, margin=1),
        ],
    )
