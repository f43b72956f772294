"""Copies 4, 8 and 16 bytes a lane from global memory straight to LDS, as gfx1250."""

import numpy as np

from rocforge.kernels.launch import GUARD_BYTE, Buffer, Launch, guarded_memref

LANES = 32
STALE = 0xFFFFFFFF


def launch() -> Launch:
    rows = np.random.default_rng(0).integers(0, STALE, (LANES, 4), np.uint32)
    pages = np.full((3, LANES, 4), STALE, np.uint32)
    # An offset moves both addresses, so every dword keeps its place in its row.
    for page, dwords in zip(pages, (slice(1, 2), slice(2, 4), slice(0, 4)), strict=True):
        page[:, dwords] = rows[::-1, dwords]
    expect = pages.reshape(len(pages), -1)

    source = np.pad(rows.view(np.uint8), ((0, 1), (0, 0)), constant_values=GUARD_BYTE)
    return Launch(
        kernel="global_load_async_lds",
        grid=(1, 1, 1),
        block=(LANES, 1, 1),
        args=[
            Buffer("source", source, expect=source),
            *guarded_memref("pages", np.zeros_like(expect), expect),
        ],
    )
