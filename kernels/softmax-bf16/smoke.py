"""Takes the softmax of rows that do not fill their last round of lanes."""

import numpy as np
from ml_dtypes import bfloat16

from rocforge.kernels.launch import Launch, Tolerance, guarded_memref

ROWS, COLUMNS = 5, 203
ONE_STEP = Tolerance(rtol=2**-7)  # of bf16


def launch() -> Launch:
    # Without its maximum taken off, the first row would vanish and the last would overflow.
    centres = np.linspace(-200, 200, ROWS)[:, None]
    x = np.random.default_rng(0).normal(centres, 3, (ROWS, COLUMNS)).astype(bfloat16)
    wide = x.astype(np.float64)
    weights = np.exp(wide - wide.max(axis=1, keepdims=True))
    y = (weights / weights.sum(axis=1, keepdims=True)).astype(bfloat16)
    return Launch(
        kernel="softmax",
        grid=(ROWS, 1, 1),
        block=(32, 1, 1),
        args=[
            *guarded_memref("in", x, expect=x),
            *guarded_memref("out", np.full_like(y, -1), expect=y, tolerance=ONE_STEP),
        ],
    )
