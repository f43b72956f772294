"""Each cluster of two workgroups loads one tile, the last of which overhangs the matrix."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref


def launch() -> Launch:
    source = np.random.default_rng(0).integers(1, 1000, (21, 32), np.int32)
    tiles = np.pad(source, ((0, 3), (0, 0)))
    copies = np.hstack([tiles, tiles + 1])
    return Launch(
        kernel="tdm_multicast",
        grid=(2, 3, 1),
        block=(32, 2, 1),
        args=[
            *guarded_memref("source", source, expect=source),
            *guarded_memref("copies", np.full_like(copies, -1), expect=copies),
        ],
    )
