"""Normalises rows with a workgroup whose last wave is partly filled."""

import numpy as np
from ml_dtypes import bfloat16

from rocforge.kernels.launch import Launch, Tolerance, guarded_memref

ROWS, COLUMNS, THREADS = 4, 333, 80
EPSILON = 1e-5
ONE_STEP = Tolerance(rtol=2**-7)  # of bf16


def launch() -> Launch:
    random = np.random.default_rng(0)
    # In the first row, epsilon outweighs the mean square.
    spreads = np.logspace(-3, 3, ROWS)[:, None]
    x = random.normal(0, spreads, (ROWS, COLUMNS)).astype(bfloat16)
    scales = random.uniform(0.5, 2, COLUMNS).astype(bfloat16)
    wide = x.astype(np.float64)
    normal = wide / np.sqrt(np.mean(wide**2, axis=1, keepdims=True) + EPSILON)
    y = (normal * scales.astype(np.float64)).astype(bfloat16)
    return Launch(
        kernel="rms_norm",
        grid=(ROWS, 1, 1),
        block=(THREADS, 1, 1),
        args=[
            *guarded_memref("in", x, expect=x),
            *guarded_memref("scales", scales, expect=scales),
            *guarded_memref("out", np.full_like(y, -1), expect=y, tolerance=ONE_STEP),
            np.float32(EPSILON),
        ],
    )
