"""Numbers the waves of a three-dimensional block."""

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

# Waves start in the middle of rows and planes, and the last is partly filled.
X, Y, Z = 7, 5, 3
WAVE_SIZE = 32


def launch() -> Launch:
    waves = np.arange(X * Y * Z, dtype=np.int32).reshape(Z, Y, X) // WAVE_SIZE
    return Launch(
        kernel="subgroup_id",
        grid=(1, 1, 1),
        block=(X, Y, Z),
        args=guarded_memref("waves", np.full_like(waves, -1), expect=waves),
    )
