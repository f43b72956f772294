"""Multiplies matrices whose last tiles are partial in M, N and K."""

import math

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

M, N, K = 45, 39, 107
TILE = 32


def launch() -> Launch:
    # Small whole numbers make the sums exact in any order.
    random = np.random.default_rng(0)
    a = random.integers(-8, 9, (M, K))
    b = random.integers(-8, 9, (N, K))
    c = (a @ b.T).astype(np.float32)
    a16, b16 = a.astype(np.float16), b.astype(np.float16)
    return Launch(
        kernel="tdm_gemm",
        grid=(math.ceil(N / TILE), math.ceil(M / TILE), 1),
        block=(128, 1, 1),
        args=[
            *guarded_memref("a", a16, expect=a16, margin=3),
            *guarded_memref("b", b16, expect=b16, margin=5),
            *guarded_memref("c", np.full_like(c, 0.5), expect=c),
        ],
    )
