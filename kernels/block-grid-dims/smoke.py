"""Reads the block and grid sizes at run time, in all three dimensions."""

import math

import numpy as np

from rocforge.kernels.launch import Launch, guarded_memref

# Six different sizes, so that none can stand in for another. The last wave is partly filled.
BLOCK = (7, 5, 3)
GRID = (4, 6, 2)


def launch() -> Launch:
    sizes = np.array(BLOCK + GRID, np.int32)
    table = np.tile(sizes, (math.prod(BLOCK + GRID), 1))
    return Launch(
        kernel="block_grid_dims",
        grid=GRID,
        block=BLOCK,
        args=guarded_memref("sizes", np.zeros_like(table), expect=table),
    )
