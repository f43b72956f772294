"""Copies 1, 2, 4, 12 and 16 bytes a lane from global memory straight to LDS, as gfx950."""

import numpy as np

from rocforge.kernels.launch import GUARD_BYTE, Buffer, Launch, guarded_memref

LANES = 64
STALE = 0xFFFFFFFF


def launch() -> Launch:
    rows = np.random.default_rng(0).integers(0, STALE, (LANES, 4), np.uint32)
    read = rows[::-1]
    pages = np.full((5, 4 * LANES), STALE, np.uint32)
    # Short data is widened to a dword.
    pages[0, :LANES] = read[:, 0] & 0xFF
    pages[1, :LANES] = read[:, 0] & 0xFFFF
    # An offset of two dwords moves both addresses.
    pages[2, 2 : 2 + LANES] = read[:, 2]
    # Twelve bytes take the room of sixteen.
    pages[3].reshape(LANES, 4)[:, :3] = read[:, :3]
    pages[4] = read.ravel()

    source = np.pad(rows.view(np.uint8), ((0, 1), (0, 0)), constant_values=GUARD_BYTE)
    return Launch(
        kernel="global_load_lds",
        grid=(1, 1, 1),
        block=(LANES, 1, 1),
        args=[
            Buffer("source", source, expect=source),
            *guarded_memref("pages", np.zeros_like(pages), expect=pages),
        ],
        chip="gfx950",
    )
