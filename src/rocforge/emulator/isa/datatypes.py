"""The types that the tables name, and how each lies in registers.

A name is an element, such as `u16` or `bf16`, or several packed from the low bit up, as in `f16x2`.
Several elements make a list. Narrow integers are computed with in 32 bits, and narrow floats as
f32. `b16`, `b32` and `raw64` are the bits of a float, which modifiers can negate.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from rocforge.emulator.isa import rounding
from rocforge.emulator.isa.rounding import INFINITY, MINIFLOATS, POWERS_OF_TWO
from rocforge.emulator.isa.values import Value, apply, look_up, select, without_mask

# In the MODE register. Of each pair for denormals, the lower bit keeps inputs.
KEEPS_DENORMALS, SATURATES_OVERFLOW = 0xF0, 1 << 23
_F32_DENORMALS, _OTHER_DENORMALS = 4, 6
_LARGEST_BF16 = 2.0**128 - 2.0**120


@dataclasses.dataclass(frozen=True)
class Element:
    """`decode` ignores the bits that are not the element's, and `encode` leaves them 0."""

    bits: int
    decode: Callable[[Value], Value]
    encode: Callable[[Value], Value]
    is_float: bool = False
    has_sign_bit: bool = False
    largest: float | None = None  # set if the mode can make an overflow saturate
    denormals: tuple[int, int] | None = None  # their place in MODE, and the exponent's mask

    def read(self, raw: Value, mode: int) -> Value:
        return self.decode(self._flush(raw, mode, 0))

    def round(self, value: Value, mode: int, clamps_infinity: bool = False) -> Value:
        if self.largest and mode & SATURATES_OVERFLOW:
            value = value if value.kind[0] == "f" else value.to("f32")
            held = value.clip(-self.largest, self.largest)
            value = held if clamps_infinity else select(abs(value) == INFINITY, value, held)
        return self._flush(self.encode(value), mode, 1)

    def _flush(self, raw: Value, mode: int, side: int) -> Value:
        if not self.denormals or mode >> self.denormals[0] + side & 1:
            return raw
        return select(raw & self.denormals[1] == 0, raw & 1 << self.bits - 1, raw)


@dataclasses.dataclass(frozen=True)
class DataType:
    element: Element
    count: int | None = None  # None for one element that is not in a list

    @property
    def bits(self) -> int:
        return self.element.bits * (self.count or 1)

    def decode(self, words: Sequence[Value], mode: int) -> Any:
        """`words` are dwords, or one value of 64 bits for an element of that size."""
        if self.count is None:
            return self.element.read(words[0], mode)
        bits, elements = self.element.bits, []
        for word, shift in (divmod(bits * n, 32) for n in range(self.count)):
            raw = words[word] >> shift
            raw = raw | words[word + 1] << 32 - shift if shift + bits > 32 else raw
            elements.append(self.element.read(raw, mode))
        return elements

    def encode(self, value: Any, mode: int, clamps_infinity: bool = False) -> list[Value]:
        elements = [value] if self.count is None else value
        codes = [self.element.round(each, mode, clamps_infinity) for each in elements]
        bits = self.element.bits
        if bits >= 32 or len(codes) == 1:
            return codes
        if bits == 16:
            return list(map(join_halves, codes[::2], codes[1::2]))
        words: dict[int, Value] = {}
        for n, code in enumerate(codes):
            word, shift = divmod(bits * n, 32)
            words[word] = words[word] | code << shift if word in words else code << shift
            if shift + bits > 32:
                words[word + 1] = code >> 32 - shift
        return list(words.values())


def join_halves(low: Value, high: Value) -> Value:
    return apply("join_halves", without_mask(low, 0xFFFF), without_mask(high, 0xFFFF), kind="u32")


def _integer(name: str) -> Element:
    bits, is_signed = int(name[1:]), name[0] == "i"
    size = max(bits, 32)
    kind, mask = f"{'i' if is_signed else 'u'}{size}", (1 << bits) - 1

    def decode(raw: Value) -> Value:
        return raw.view(kind) << size - bits >> size - bits if is_signed else raw & mask

    return Element(
        bits, decode, lambda value: value.to(kind).bits & mask, has_sign_bit=name[0] == "b"
    )


def _float(kind: str, denormals: tuple[int, int]) -> Element:
    return Element(
        *(int(kind[1:]), lambda raw: raw.view(kind), lambda value: value.to(kind).bits),
        is_float=True,
        has_sign_bit=True,
        denormals=denormals,
    )


def _power_of_two(bits: int, offset: int) -> Element:
    """A scale, which is a bare exponent of 8 bits. No instruction writes one."""
    return Element(
        bits, lambda raw: look_up(raw >> offset & 0xFF, POWERS_OF_TWO, "f32"), lambda value: value
    )


_INTEGERS = "u3 u4 i4 u5 u6 u8 i8 u16 i16 b16 u24 i24 u32 i32 b32 u64 i64"
_ELEMENTS = {
    **{name: _integer(name) for name in _INTEGERS.split()},
    "f32": _float("f32", (_F32_DENORMALS, 0xFF << 23)),
    "f64": _float("f64", (_OTHER_DENORMALS, 0x7FF << 52)),
    "f16": Element(
        16, rounding.from_f16, rounding.to_f16, True, True, 65504.0, (_OTHER_DENORMALS, 0x7C00)
    ),
    "bf16": Element(
        16, lambda raw: (raw << 16).view("f32"), rounding.to_bf16, True, True, _LARGEST_BF16
    ),
    "raw64": dataclasses.replace(_integer("u64"), has_sign_bit=True),
    "e8m0": _power_of_two(8, offset=0),
    "scale32": _power_of_two(32, offset=23),
    **{
        name: Element(each.bits, each.decode, each.encode, largest=each.largest)
        for name, each in MINIFLOATS.items()
    },
}


@functools.cache
def data_type(name: str) -> DataType:
    element, _, count = name.partition("x")
    return DataType(_ELEMENTS[element], int(count) if count else None)


def bits_of(name: str) -> int:
    return data_type(name).bits


def limits(name: str) -> tuple[int, int]:
    """The least and the greatest value of an integer type's element."""
    bits = data_type(name).element.bits
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if name[0] == "i" else (0, (1 << bits) - 1)
