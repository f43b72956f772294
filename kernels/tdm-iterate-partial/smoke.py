"""In the last tile, the first wave holds 9 of its 12 rows and the second holds none."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

COLUMNS = 18
TILE_ROWS, TILE_COLUMNS, STEP, WAVE_ROWS = 24, 20, 3, 12
PITCH, STALE = 64, -1


def launch(rows: int = 33) -> Launch:
    source = np.random.default_rng(0).integers(1, 2**31, (rows, COLUMNS), np.int32)
    blocks = rows // TILE_ROWS + 1
    tiles = np.full((blocks * TILE_ROWS, TILE_COLUMNS), STALE, np.int32)
    # A load that holds no rows still makes one pass, which brings zeros.
    tiles.reshape(-1, WAVE_ROWS, TILE_COLUMNS)[:, :STEP] = 0
    tiles[:rows] = np.pad(source, [(0, 0), (0, TILE_COLUMNS - COLUMNS)])
    image = np.full((len(tiles) // STEP, PITCH), STALE, np.int32)
    image[:, : STEP * TILE_COLUMNS] = tiles.reshape(len(image), -1)
    return Launch(
        kernel="tdm_iterate_partial",
        grid=(blocks, 1, 1),
        block=(PITCH, 1, 1),
        args=[
            *guarded_memref("source", source, expect=source),
            *guarded_memref("image", np.full_like(image, -2), expect=image),
        ],
    )
