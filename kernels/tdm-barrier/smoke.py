"""Runs ten phases, so that the barrier's 3-bit phase wraps around."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

ROWS, COLUMNS = 40, 32


def launch() -> Launch:
    a, b = np.random.default_rng(0).integers(1, 2**30, (2, ROWS, COLUMNS), np.int32)
    # The last tiles of b lie wholly outside it, and must arrive all the same.
    b = b[: ROWS - 9]
    total = a.copy()
    total[: len(b)] += b
    return Launch(
        kernel="tdm_barrier",
        grid=(1, 1, 1),
        block=(COLUMNS, 4, 1),
        args=[
            *guarded_memref("a", a, expect=a),
            *guarded_memref("b", b, expect=b),
            *guarded_memref("sum", np.full_like(a, -2), expect=total),
        ],
    )
