"""Describes one launch of a kernel, whatever device will run it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DEFAULT_CHIP = "gfx1250"
GUARD_BYTE = 0xA5


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array in global memory. A device works on a copy, which must end up equal to `expect`."""

    name: str
    initial: Array
    expect: Array | None = None

    def __post_init__(self) -> None:
        initial, expect = self.initial, self.initial if self.expect is None else self.expect
        if not isinstance(initial, np.ndarray) or not isinstance(expect, np.ndarray):
            raise TypeError(f"{self.name} must be given numpy arrays")
        if (initial.dtype, initial.shape) != (expect.dtype, expect.shape):
            raise ValueError(
                f"{self.name} starts as {initial.dtype} {initial.shape}, "
                f"but is expected to end as {expect.dtype} {expect.shape}"
            )


# A buffer is passed as its address, and a numpy scalar or bytes by value.
Argument = Buffer | np.generic | bytes


@dataclass(frozen=True)
class Launch:
    """`grid` counts workgroups. With `expect_fault`, only a fault of that kind is a pass."""

    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    args: Sequence[Argument]
    dynamic_lds: int = 0
    chip: str = DEFAULT_CHIP
    expect_fault: str | None = None

    def __post_init__(self) -> None:
        for name, sizes in {"grid": self.grid, "block": self.block}.items():
            if np.shape(sizes) != (3,) or np.asarray(sizes).dtype.kind != "i":
                raise TypeError(f"{name} must be three integers, not {sizes}")
        for number, arg in enumerate(self.args):
            if not isinstance(arg, Argument):
                raise TypeError(
                    f"argument {number} is of type {type(arg).__name__}, but must be a Buffer, "
                    "bytes, or a numpy scalar such as np.int32(1)"
                )

    @property
    def buffers(self) -> list[Buffer]:
        """Each buffer once, however many arguments point to it."""
        return list(dict.fromkeys(arg for arg in self.args if isinstance(arg, Buffer)))


def guarded_memref(name: str, initial: Array, expect: Array, margin: int = 2) -> list[Argument]:
    """The arguments for a memref whose offset and outer strides are dynamic.

    It is a window on a larger buffer, with `margin` guard elements on every side. A kernel that
    overruns the window fails the comparison, even on a device that checks no bounds.
    """
    guard = np.frombuffer(bytes([GUARD_BYTE]) * initial.itemsize, initial.dtype)[0]
    padded, padded_expect = (
        np.pad(np.ascontiguousarray(array), margin, constant_values=guard)
        for array in (initial, expect)
    )
    buffer = Buffer(name, padded, padded_expect)
    strides = [stride // padded.itemsize for stride in padded.strides]
    offset = margin * sum(strides)
    # MLIR passes the allocated and the aligned pointer, then the offset, sizes and strides.
    return [buffer, buffer, *map(np.int64, [offset, *initial.shape, *strides])]
