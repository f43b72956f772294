"""Turns the values that Python code passes into a launch's arguments."""

import struct
from collections.abc import Sequence

import numpy as np

from rocforge.gpu.launch import Argument, Array, Buffer

_FLOATS = {2: "<e", 4: "<f", 8: "<d"}


def convert(args: Sequence[Array | Argument | int | float], sizes: list[int]) -> list[Argument]:
    """An array given twice is one buffer. A Python number takes the size of its parameter."""
    buffers: dict[int, Buffer] = {}
    converted: list[Argument] = []
    for number, (arg, size) in enumerate(zip(args, sizes + [8] * len(args), strict=False)):
        if isinstance(arg, np.ndarray):
            converted.append(buffers.setdefault(id(arg), Buffer(f"argument {number}", arg)))
        elif isinstance(arg, np.generic) or not isinstance(arg, int | float):
            converted.append(arg)
        else:
            try:
                is_int = isinstance(arg, int)
                converted.append(
                    int(arg).to_bytes(size, "little", signed=arg < 0)
                    if is_int
                    else struct.pack(_FLOATS[size], arg)
                )
            except (KeyError, OverflowError):
                raise ValueError(
                    f"argument {number} has {size} bytes, and cannot hold {arg}"
                ) from None
    return converted
