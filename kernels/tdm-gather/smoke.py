"""Gathers rows that repeat and are out of order, and rows and columns past the table's end."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

ROWS, COLUMNS = 300, 30
FIRST_COLUMN, TILE_COLUMNS = 3, 32


def launch() -> Launch:
    table = np.random.default_rng(0).integers(1, 2**31, (ROWS, COLUMNS), np.int32)
    short = np.array([299, 0, 7, 7, 256, 1, 40, 39, 128, 5, 280, 2, 99, 3, 255, 11], np.int16)
    # A list with an index past the end must be sorted. Cut to 16 bits, the last would be 4.
    long = np.array([0, 6, 6, 150, 298, 299, 300, 2**16 + 4], np.int32)
    rows = np.concatenate([short, long])
    out = np.zeros((len(rows), TILE_COLUMNS), np.int32)
    out[rows < ROWS, : COLUMNS - FIRST_COLUMN] = table[rows[rows < ROWS], FIRST_COLUMN:]
    return Launch(
        kernel="tdm_gather",
        grid=(1, 1, 1),
        block=(TILE_COLUMNS, 1, 1),
        args=[
            *guarded_memref("table", table, expect=table),
            *guarded_memref("short", short, expect=short),
            *guarded_memref("long", long, expect=long),
            *guarded_memref("out", np.full_like(out, -2), expect=out),
        ],
    )
