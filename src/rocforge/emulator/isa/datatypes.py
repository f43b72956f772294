"""The types that the tables name, and how each lies in registers.

A name is an element, such as `u16` or `bf16`, or several packed from the low bit up, as in `f16x2`.
In every array the last axis is the lane. Several elements, or several dwords, make a first axis.
"""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from rocforge.emulator.isa.rounding import BF8, FP4, FP8, Minifloat, to_bf16
from rocforge.emulator.wave import Lanes

Convert = Callable[[Lanes], Lanes]


@dataclasses.dataclass(frozen=True)
class DataType:
    """`decode` takes dwords, and ignores bits that are not the type's. `encode` leaves them 0."""

    bits: int
    decode: Convert
    encode: Convert
    is_float: bool = False
    native: np.dtype[np.generic] | None = None  # set if numpy can view the register as it is
    largest: float | None = None  # set if the wave's mode can make an overflow saturate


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
    """The low bits of a dword, such as a shift count. They are widened to 32 bits."""
    unused = 32 - int(name[1:])
    mask = np.uint32(2**32 - 1 >> unused)

    def decode(dwords: Lanes) -> Lanes:
        return dwords.view(np.int32) << unused >> unused if name[0] == "i" else dwords & mask

    return DataType(32 - unused, decode, lambda values: values.astype(np.uint32) & mask)


def _packed(element: DataType, count: int) -> DataType:
    bits = element.bits * count
    shifts = np.arange(0, min(bits, 32), element.bits, dtype=np.uint32)[:, None]

    def decode(dwords: Lanes) -> Lanes:
        return element.decode((dwords[..., None, :] >> shifts).reshape(count, -1))

    def encode(values: Lanes) -> Lanes:
        fields = element.encode(values).reshape(-1, len(shifts), values.shape[-1])
        dwords: Lanes = np.bitwise_or.reduce(fields << shifts, axis=1)
        return dwords if bits > 32 else dwords[0]

    def view_elements(dword: Lanes) -> Lanes:
        return dword.view(np.dtype(element.native)).reshape(-1, count).T

    def view_dword(values: Lanes) -> Lanes:
        return values.T.astype(element.native, order="C").view(np.uint32)[:, 0]

    whole = dataclasses.replace(element, bits=bits, native=None)
    if element.bits == 32:
        return whole
    if element.native is not None and bits == 32:
        return dataclasses.replace(whole, decode=view_elements, encode=view_dword)
    return dataclasses.replace(whole, decode=decode, encode=encode)


def _minifloat(bits: int, codec: Minifloat) -> DataType:
    mask = (1 << bits) - 1
    return DataType(
        bits, lambda dwords: codec.decode(dwords & mask), codec.encode, largest=codec.largest
    )


def _power_of_two(bits: int, offset: int) -> DataType:
    """A scale, which is a bare exponent of 8 bits."""
    values = np.append(2.0 ** np.arange(-127, 128), np.nan)
    return DataType(
        bits,
        lambda dwords: values.take(dwords >> offset & 0xFF),
        lambda scales: values.searchsorted(scales).astype(np.uint32) << offset,
    )


_ELEMENTS = {
    **{name: _native(name) for name in ("u8", "u16", "u32", "u64", "f32", "f64")},
    **{name: _native(name) for name in ("i8", "i16", "i32", "i64")},
    **{name: _bit_field(name) for name in ("u3", "u4", "i4", "u5", "u6", "u24", "i24")},
    "f16": dataclasses.replace(_native("f16"), largest=65504.0),
    "e8m0": _power_of_two(8, offset=0),
    "scale32": _power_of_two(32, offset=23),
    # These are computed with as f32.
    "bf16": DataType(16, lambda dwords: (dwords << 16).view(np.float32), to_bf16, True),
    "fp8": _minifloat(8, FP8),
    "bf8": _minifloat(8, BF8),
    "fp4": _minifloat(4, FP4),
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
