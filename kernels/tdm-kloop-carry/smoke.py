"""Walks along two strips whose first rows each cross a 4 GiB boundary."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref


def launch() -> Launch:
    source = np.random.default_rng(0).integers(1, 2**31, (4, 96), np.int32)
    # One boundary lies inside a tile, and the other between two.
    return Launch(
        kernel="tdm_kloop_carry",
        grid=(1, 1, 1),
        block=(32, 1, 1),
        args=[
            *guarded_memref("source", source, expect=source, straddle_4gib=100),
            *guarded_memref("copy", np.full_like(source, -2), expect=source, straddle_4gib=192),
        ],
    )
