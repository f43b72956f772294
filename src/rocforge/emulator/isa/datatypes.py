"""The types that the tables name, and how each lies in registers.

A name is an element, such as `u16` or `bf16`, or several packed from the low bit up, as in `f16x2`.
In every array the last axis is the lane. Several elements, or several dwords, make a first axis.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.isa.rounding import BF8, FP4, FP8, to_bf16
from rocforge.emulator.wave import Lanes

Convert = Callable[[Lanes], Lanes]


@dataclass(frozen=True)
class DataType:
    """`decode` takes dwords, and ignores bits that are not the type's. `encode` leaves them 0."""

    bits: int
    decode: Convert
    encode: Convert
    is_float: bool = False
    native: np.dtype[np.generic] | None = None  # set if numpy can view the register as it is


def _native(name: str) -> DataType:
    bits = int(name[1:])
    dtype, unsigned = np.dtype(f"{name[0]}{bits // 8}"), np.dtype(f"u{bits // 8}")

    def decode(dwords: Lanes) -> Lanes:
        if bits == 64:
            return dwords.T.copy().view(dtype)[:, 0]
        return dwords.astype(unsigned, copy=False).view(dtype)

    def encode(values: Lanes) -> Lanes:
        if bits == 64:
            return np.ascontiguousarray(values, dtype).view(np.uint32).reshape(-1, 2).T
        return values.astype(dtype, copy=False).view(unsigned).astype(np.uint32, copy=False)

    return DataType(bits, decode, encode, name[0] == "f", dtype)


def _bit_field(name: str) -> DataType:
    """An integer that numpy has no type for. It is widened to 32 bits."""
    unused, dtype = 32 - int(name[1:]), np.dtype(f"{name[0]}4")
    return DataType(
        32 - unused,
        lambda dwords: dwords.view(dtype) << unused >> unused,
        lambda values: values.astype(np.uint32) << unused >> unused,
    )


def _packed(element: DataType, count: int) -> DataType:
    bits = element.bits * count
    shifts = np.arange(0, min(bits, 32), element.bits, dtype=np.uint32)[:, None]

    def decode(dwords: Lanes) -> Lanes:
        return element.decode((dwords[..., None, :] >> shifts).reshape(count, -1))

    def encode(values: Lanes) -> Lanes:
        fields = element.encode(values).reshape(-1, len(shifts), values.shape[-1])
        dwords: Lanes = np.bitwise_or.reduce(fields << shifts, axis=1)
        return dwords if bits > 32 else dwords[0]

    if element.bits == 32:
        return DataType(bits, element.decode, element.encode, element.is_float)
    return DataType(bits, decode, encode, element.is_float)


_ELEMENTS = {
    **{name: _native(name) for name in ("u8", "u16", "u32", "u64", "f16", "f32", "f64")},
    **{name: _native(name) for name in ("i8", "i16", "i32", "i64")},
    **{name: _bit_field(name) for name in ("u4", "i4", "u24", "i24")},
    # These are computed with as f32.
    "bf16": DataType(16, lambda dwords: (dwords << 16).view(np.float32), to_bf16, True),
    "fp8": DataType(8, lambda dwords: FP8.decode(dwords & 0xFF), FP8.encode),
    "bf8": DataType(8, lambda dwords: BF8.decode(dwords & 0xFF), BF8.encode),
    "fp4": DataType(4, lambda dwords: FP4.decode(dwords & 0xF), FP4.encode),
}


@functools.cache
def data_type(name: str) -> DataType:
    element, _, count = name.partition("x")
    return _packed(_ELEMENTS[element], int(count)) if count else _ELEMENTS[element]


def bits_of(name: str) -> int:
    return data_type(name).bits


def limits(name: str) -> tuple[int, int]:
    """The least and the greatest value of an integer type's element."""
    bits = bits_of(name.partition("x")[0])
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if name[0] == "i" else (0, (1 << bits) - 1)
