"""Transposes matrices of 16, 8, 4 and 6 bits on their way out of LDS, as gfx1250."""

import numpy as np

from rocforge.kernels.launch import Array, Launch, guarded_memref

LANES = 32


def columns_of(data: Array, rows: int, columns: int, bits: int) -> Array:
    """Reads `data` as packed row-major matrices, and gives each lane one column."""
    stream = np.unpackbits(data.flatten().view(np.uint8), bitorder="little")
    matrices = stream[: LANES * rows * bits].reshape(-1, rows, columns, bits)
    packed = np.packbits(matrices.swapaxes(1, 2), bitorder="little")
    return packed.view(np.uint32).reshape(LANES, -1)


def launch() -> Launch:
    source = np.random.default_rng(0).integers(0, 2**32, (LANES, 4), np.uint32)
    results = {
        "of16": columns_of(source, rows=8, columns=8, bits=16),
        "of8": columns_of(source, rows=8, columns=16, bits=8),
        "of4": columns_of(source, rows=16, columns=16, bits=4),
        "of6": columns_of(source[:, :3], rows=16, columns=16, bits=6),
    }
    args = guarded_memref("source", source, expect=source)
    for name, expect in results.items():
        args += guarded_memref(name, np.zeros_like(expect), expect)
    return Launch("ds_load_tr", grid=(1, 1, 1), block=(LANES, 1, 1), args=args)
