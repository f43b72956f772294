"""Scatters rows out of order, and drops a row and some columns that are past the table's end."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

ROWS, COLUMNS = 20, 40


def launch() -> Launch:
    source = np.random.default_rng(0).integers(1, 2**31, (8, 32), np.int32)
    short = np.array([19, 0, 7, 12, 3], np.int16)
    long = np.array([4, 18, ROWS], np.int32)
    blank = np.full((ROWS, COLUMNS), -2, np.int32)
    table = blank.copy()
    table[short, 1:33] = source[:5]
    table[long[:2], 20:] = source[5:7, : COLUMNS - 20]
    return Launch(
        kernel="tdm_scatter",
        grid=(1, 1, 1),
        block=(32, 1, 1),
        args=[
            *guarded_memref("source", source, expect=source),
            *guarded_memref("short", short, expect=short),
            *guarded_memref("long", long, expect=long),
            *guarded_memref("table", blank, expect=table),
        ],
    )
