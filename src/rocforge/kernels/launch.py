"""What a kernel's smoke.py describes its launch with."""

import numpy as np

from rocforge.gpu.launch import Argument, Array, Buffer, Launch, Tolerance

__all__ = ["GUARD_BYTE", "Array", "Buffer", "Launch", "Tolerance", "guarded_memref"]

GUARD_BYTE = 0xA5


def guarded_memref(
    name: str,
    initial: Array,
    expect: Array,
    margin: int = 2,
    straddle_4gib: int | None = None,
    tolerance: Tolerance | None = None,
) -> list[Argument]:
    """The arguments for a memref whose offset and outer strides are dynamic.

    It is a window on a larger buffer, with `margin` guard elements on every side. A kernel that
    overruns the window fails the comparison, even on a device that checks no bounds.
    `straddle_4gib` counts bytes from the window's first element.
    """
    guard = np.frombuffer(bytes([GUARD_BYTE]) * initial.itemsize, initial.dtype)[0]
    padded, padded_expect = (
        np.pad(np.ascontiguousarray(array), margin, constant_values=guard)
        for array in (initial, expect)
    )
    strides = [stride // padded.itemsize for stride in padded.strides]
    offset = margin * sum(strides)
    boundary = None if straddle_4gib is None else offset * padded.itemsize + straddle_4gib
    buffer = Buffer(name, padded, padded_expect, tolerance, straddle_4gib=boundary)
    # MLIR passes the allocated and the aligned pointer, then the offset, sizes and strides.
    return [buffer, buffer, *map(np.int64, [offset, *initial.shape, *strides])]
