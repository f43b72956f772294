"""Both tensors end inside their last tile. Only `a` iterates, so `b` may have any size."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

A_TILE_ROWS, A_COLUMNS, A_STEP, A_WAVE_ROWS = 24, 40, 3, 12
B_TILE_ROWS, B_COLUMNS, B_ROWS = 16, 16, 27
BLOCKS, PITCH, STALE = 2, 128, -1


def launch(rows: int = 42) -> Launch:
    random = np.random.default_rng(0)
    a = random.integers(1, 2**31, (rows, A_COLUMNS), np.int32)
    b = random.integers(1, 2**31, (B_ROWS, B_COLUMNS), np.int32)

    tiles = np.full((BLOCKS * A_TILE_ROWS, A_COLUMNS), STALE, np.int32)
    # A wave that holds no rows still makes one pass, which brings zeros.
    tiles.reshape(-1, A_WAVE_ROWS, A_COLUMNS)[:, :A_STEP] = 0
    tiles[:rows] = a
    image_a = np.full((len(tiles) // A_STEP, PITCH), STALE, np.int32)
    image_a[:, : A_STEP * A_COLUMNS] = tiles.reshape(len(image_a), -1)
    image_b = np.pad(b, [(0, BLOCKS * B_TILE_ROWS - B_ROWS), (0, 0)]).reshape(-1, PITCH)
    return Launch(
        kernel="tdm_iterate_wave_separated",
        grid=(BLOCKS, 1, 1),
        block=(PITCH, 1, 1),
        args=[
            *guarded_memref("a", a, expect=a),
            *guarded_memref("b", b, expect=b),
            *guarded_memref("image_a", np.full_like(image_a, -2), expect=image_a),
            *guarded_memref("image_b", np.full_like(image_b, -2), expect=image_b),
        ],
    )
