"""Copies two 5-D tiles, of which the second overhangs the tensor in every dimension."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref


def launch() -> Launch:
    source = np.random.default_rng(0).integers(1, 2**15, (3, 3, 3, 4, 6), np.int16)
    covered = np.s_[:, 1:, 2:, :, 3:]
    tiles = np.zeros((2 * 2, 3, 2, 5, 4), np.int16)
    tiles[:3, :2, :1, :4, :3] = source[covered]
    tiles = tiles.reshape(2, -1)
    blank = np.full_like(source, -2)
    copy = blank.copy()
    copy[covered] = source[covered]
    return Launch(
        kernel="tdm_copy_5d",
        grid=(2, 1, 1),
        block=(32, 1, 1),
        args=[
            *guarded_memref("source", source, expect=source, margin=1),
            *guarded_memref("copy", blank, expect=copy, margin=2),
            *guarded_memref("tiles", np.full_like(tiles, -2), expect=tiles),
        ],
    )
