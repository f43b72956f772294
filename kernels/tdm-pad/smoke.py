"""Copies a matrix through padded rows, in one whole tile and one that overhangs."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

ROWS, COLUMNS = 7, 27
TILE_ROWS, TILE_COLUMNS, PITCH = 8, 16, 20


def launch() -> Launch:
    source = np.random.default_rng(0).integers(1, 2**15, (ROWS, COLUMNS), np.int16)
    tiles = np.zeros((TILE_ROWS, 2 * TILE_COLUMNS), np.int16)
    tiles[:ROWS, :COLUMNS] = source
    buffers = np.full((2 * TILE_ROWS, PITCH), -1, np.int16)
    buffers[:, :TILE_COLUMNS] = np.vstack(np.hsplit(tiles, 2))
    # The copy has room for both tiles and their gaps, so only the descriptor can drop those.
    blank = np.full((ROWS, 2 * PITCH), -2, np.int16)
    copy = blank.copy()
    copy[:, : 2 * TILE_COLUMNS] = tiles[:ROWS]
    return Launch(
        kernel="tdm_pad",
        grid=(2, 1, 1),
        block=(PITCH, TILE_ROWS, 1),
        args=[
            *guarded_memref("source", source, expect=source),
            *guarded_memref("copy", blank, expect=copy),
            *guarded_memref("buffers", np.full_like(buffers, -2), expect=buffers),
        ],
    )
