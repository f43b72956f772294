"""Formats below f32, and the ways of rounding to them."""

import math
import struct
from dataclasses import dataclass
from functools import cached_property

from rocforge.emulator.isa.values import Value, apply, look_up, maximum, minimum, select

INFINITY = math.inf


def fma(a: Value, b: Value, c: Value) -> Value:
    return apply("fma", a, b, c)


def narrow_fma(a: Value, b: Value, c: Value) -> Value:
    """An f64 that rounds to any narrow format as the exact a * b + c does."""
    return apply("fma_to_odd", a, b, c, kind="f64")


def ldexp(value: Value, exponent: Value) -> Value:
    return apply("ldexp", value, exponent)


def is_nan(value: Value) -> Value:
    return value != value


def is_negative(value: Value) -> Value:
    """Whether the sign bit is set."""
    return (value.bits >> 32 * value.width - 1).low.view("bool")


def with_sign(size: Value, sign: Value) -> Value:
    return (abs(size).bits | sign.bits & 1 << 32 * size.width - 1).view(size.kind)


def biased_exponent(value: Value) -> Value:
    return (abs(value).bits >> (52 if value.kind == "f64" else 23)).to("i32")


def for_rounding(value: Value) -> Value:
    """An f32 that rounds to any narrower format as the value does."""
    return apply("round_to_odd", value, kind="f32") if value.kind == "f64" else value.to("f32")


def to_f16(value: Value) -> Value:
    return apply("to_f16", for_rounding(value), kind="u32")


def from_f16(code: Value) -> Value:
    return apply("from_f16", code & 0xFFFF, kind="f32")


def to_bf16(value: Value) -> Value:
    return apply("to_bf16", for_rounding(value), kind="u32")


def to_f16_toward_zero(value: Value) -> Value:
    nearest = to_f16(value)
    return from_f16(nearest - (abs(from_f16(nearest)) > abs(value)))


def stochastically(value: Value, random: Value, mantissa_bits: int, least_exponent: int) -> Value:
    """Adds random bits below a format's last place, and then cuts toward zero.

    As many bits count, from the top of `random`, as an f32 has more than the format.
    """
    exponent = maximum(biased_exponent(value) - 127, least_exponent) - mantissa_bits
    dropped = 23 - mantissa_bits
    nudge = (random >> 32 - dropped).to("f64") * 2.0**-dropped
    places = apply("floor", ldexp(abs(value), -exponent).to("f64") + nudge)
    return with_sign(ldexp(places.to("f32"), exponent), value)


def f32_bits(number: float) -> int:
    return int.from_bytes(struct.pack("<f", number), "little")


@dataclass(frozen=True)
class Minifloat:
    """An OCP float of 8 bits or fewer. `specials` are the values of its highest positive codes."""

    exponent_bits: int
    mantissa_bits: int
    specials: tuple[float, ...] = ()
    is_signed: bool = True

    @property
    def bits(self) -> int:
        return self.exponent_bits + self.mantissa_bits + self.is_signed

    @property
    def least_exponent(self) -> int:
        return 2 - (1 << self.exponent_bits - 1)

    @cached_property
    def _finite(self) -> list[float]:
        count, unit = 1 << self.exponent_bits + self.mantissa_bits, 1 << self.mantissa_bits
        fields = (divmod(code, unit) for code in range(count - len(self.specials)))
        return [
            (mantissa / unit + (exponent > 0)) * 2.0 ** (max(exponent - 1, 0) + self.least_exponent)
            for exponent, mantissa in fields
        ]

    @cached_property
    def table(self) -> tuple[int, ...]:
        """The f32 of each code."""
        positive = [f32_bits(number) for number in (*self._finite, *self.specials)]
        return (*positive, *(bits | 1 << 31 for bits in positive if self.is_signed))

    @property
    def largest(self) -> float:
        return self._finite[-1]

    def decode(self, code: Value) -> Value:
        return look_up(code & (1 << self.bits) - 1, self.table, "f32")

    def encode(self, value: Value) -> Value:
        """Rounds to nearest. Too large a value gets the first special code, or else the last."""
        value = for_rounding(value)
        size = minimum(abs(value), 4 * self.largest)
        exponent = maximum(biased_exponent(size) - 127, self.least_exponent)
        places = apply("rint", ldexp(size, self.mantissa_bits - exponent)).to("u32")
        code = places + (exponent - self.least_exponent << self.mantissa_bits)
        last = (1 << self.exponent_bits + self.mantissa_bits) - 1
        code = select(is_nan(value), last, minimum(code, min(len(self._finite), last)))
        return code | is_negative(value) << self.bits - 1 if self.is_signed else code


MINIFLOATS = {
    "fp8": Minifloat(4, 3, (math.nan,)),
    "bf8": Minifloat(5, 2, (math.inf, math.nan, math.nan, math.nan)),
    "fp6": Minifloat(2, 3),
    "bf6": Minifloat(3, 2),
    "fp4": Minifloat(2, 1),
    "e5m3": Minifloat(5, 3, (math.nan,), is_signed=False),
}
# A scale that is a bare exponent of 8 bits.
POWERS_OF_TWO = (*(f32_bits(2.0**exponent) for exponent in range(-127, 128)), f32_bits(math.nan))
