"""Describes one launch of a kernel, whatever device will run it."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocforge.gpu.faults import check_allowed
from rocforge.gpu.geometry import Geometry

Array = NDArray[Any]

DEFAULT_CHIP = "gfx1250"


@dataclass(frozen=True)
class Tolerance:
    """A result may be off by `atol + rtol * abs(expected)`."""

    rtol: float = 0.0
    atol: float = 0.0


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array in global memory. A device works on a copy, which must end up equal to `expect`.

    The copy is in row-major order. Without a `tolerance`, equal means bit for bit. `straddle_4gib`
    is a byte offset that is to lie on a 4 GiB boundary of the address space.
    """

    name: str
    initial: Array
    expect: Array | None = None
    tolerance: Tolerance | None = None
    straddle_4gib: int | None = None

    def __post_init__(self) -> None:
        initial, expect = self.initial, self.initial if self.expect is None else self.expect
        if not isinstance(initial, np.ndarray) or not isinstance(expect, np.ndarray):
            raise TypeError(f"{self.name} must be given numpy arrays")
        if initial.dtype.hasobject or not initial.dtype.isnative or not initial.itemsize:
            raise ValueError(f"{self.name} must hold little-endian numbers, not {initial.dtype}")
        if not 0 <= (self.straddle_4gib or 0) <= initial.nbytes:
            raise ValueError(
                f"straddle_4gib must be within the {initial.nbytes} bytes of {self.name}"
            )
        if (initial.dtype, initial.shape) != (expect.dtype, expect.shape):
            raise ValueError(
                f"{self.name} starts as {initial.dtype} {initial.shape}, "
                f"but is expected to end as {expect.dtype} {expect.shape}"
            )

    @property
    def is_checked(self) -> bool:
        """Whether any element of it is compared."""
        return self.expect is not None and self.expect.size > 0


# A buffer is passed as its address, and a numpy scalar or bytes by value.
Argument = Buffer | np.generic | bytes


@dataclass(frozen=True)
class Pointer:
    """Eight bytes to which the address of `target` is added, for as long as the kernel runs.

    They lie `at` bytes into a buffer, or into the argument with the number `holder`.
    """

    holder: Buffer | int
    at: int
    target: Buffer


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
    # By an argument's number: how many bytes into its buffer it points, if not at the start.
    offsets: Mapping[int, int] = field(default_factory=dict)
    cluster: tuple[int, int, int] | None = None  # workgroups in a cluster
    allow: Sequence[str] = ()  # the kinds of fault that are only warnings
    cooperative: bool = False
    pointers: Sequence[Pointer] = ()
    others: Sequence[Buffer] = ()  # buffers that need not be arguments
    variables: Sequence[Buffer] = ()  # take the place of the code object's own of their names

    def __post_init__(self) -> None:
        check_allowed(self.allow)
        shapes = {"grid": self.grid, "block": self.block, "cluster": self.cluster or (1, 1, 1)}
        for name, sizes in shapes.items():
            if np.shape(sizes) != (3,) or not all(isinstance(n, int | np.integer) for n in sizes):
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
        passed = [arg for arg in self.args if isinstance(arg, Buffer)]
        return list(dict.fromkeys([*passed, *self.others, *self.variables]))

    @property
    def values(self) -> list[Buffer | bytes]:
        return [arg.tobytes() if isinstance(arg, np.generic) else arg for arg in self.args]

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.grid, self.block, self.dynamic_lds, self.cluster, self.cooperative)


def three_sizes(sizes: int | Sequence[int]) -> tuple[int, int, int]:
    """Sizes that are left out are 1."""
    given = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"a grid, block or cluster has one to three sizes, not {given}")
    x, y, z, *_ = map(operator.index, [*given, 1, 1])
    return x, y, z
