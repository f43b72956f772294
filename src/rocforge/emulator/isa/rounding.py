"""The float operations that numpy lacks: a fused multiply-add, and formats below f32."""

import ctypes
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rocforge.emulator.wave import Lanes

_F64_EXTRA_BITS = np.uint64((1 << 28) - 1)  # those below an f32's rounding bit

# Python has no fma before 3.13, but the C library that it is linked to has.
_C_FMA = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)(("fma", ctypes.CDLL(None)))


def to_bf16(values: Lanes) -> Lanes:
    """The bits of the nearest bf16."""
    if values.dtype != np.float32:
        values = _round_to_odd(narrow := values.astype(np.float32), values - narrow)
    bits = values.view(np.uint32)
    rounded = bits + (bits >> 16 & 1) + 0x7FFF
    return np.asarray(np.where(np.isnan(values), bits | 0x400000, rounded) >> 16)


def to_f16_toward_zero(values: Lanes) -> Lanes:
    nearest = values.astype(np.float16)
    bits = nearest.view(np.uint16) - (np.abs(nearest) > np.abs(values))
    return bits.view(np.float16)


def saturate(values: Lanes, low: int, high: int) -> Lanes:
    """Floats as integers: cut toward zero, held within limits, and 0 for a NaN."""
    held = np.minimum(np.maximum(values.astype(np.float64), low), high)
    return np.where(np.isnan(held), 0, held).astype(np.int64)


def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a * b + c. For narrow sources, an f64 that rounds to any narrow format as the exact sum."""
    if a.dtype == np.float64:
        return np.array([*map(_C_FMA, a.tolist(), b.tolist(), c.tolist())])
    product = a.astype(np.float64) * b  # exact
    total: Lanes = product + c
    if a.dtype == np.float16:  # too few digits for the sum to be mistaken for a tie
        return total
    # Rounding again can only go wrong if the sum fell right between two narrow values.
    if np.count_nonzero(total.view(np.uint64) & _F64_EXTRA_BITS) == total.size:
        return total
    return _round_to_odd(total, _sum_error(product, c, total))


def _sum_error(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
    from_b = total - a
    error: Lanes = (a - (total - from_b)) + (b - from_b)
    return error


def _round_to_odd(rounded: Lanes, error: Lanes) -> Lanes:
    """Records in the last bit that something was lost, so that a second rounding is right."""
    if not np.count_nonzero(error):
        return rounded
    bits = rounded.view(f"i{rounded.itemsize}")
    is_inexact = np.abs(error) > 0
    went_outward = is_inexact & (np.signbit(error) != np.signbit(rounded))
    odd: Lanes = (bits - went_outward) | is_inexact
    return odd.view(rounded.dtype)


@dataclass(frozen=True)
class Minifloat:
    """An OCP float of 8 bits or fewer. `specials` are the values of its highest positive codes."""

    exponent_bits: int
    mantissa_bits: int
    specials: tuple[float, ...] = ()

    @cached_property
    def _magnitudes(self) -> Lanes:
        """What each positive code would mean if none were special."""
        codes = np.arange(1 << self.exponent_bits + self.mantissa_bits)
        exponent, mantissa = np.divmod(codes, 1 << self.mantissa_bits)
        significand = mantissa / (1 << self.mantissa_bits) + (exponent > 0)
        bias = (1 << self.exponent_bits - 1) - 1
        return np.asarray(significand * 2.0 ** (np.maximum(exponent, 1) - bias))

    @cached_property
    def _values(self) -> Lanes:
        positive = [*self._magnitudes[: -len(self.specials) or None], *self.specials]
        return np.array([*positive, *np.negative(positive)], np.float32)

    @property
    def largest(self) -> float:
        return float(self._magnitudes[-1 - len(self.specials)])

    def decode(self, codes: Lanes) -> Lanes:
        return self._values.take(codes)

    def encode(self, values: Lanes) -> Lanes:
        """Rounds to nearest. Too large a value gets the first special code, or else the last."""
        count = len(self._magnitudes)
        magnitudes = self._magnitudes[: count - len(self.specials) + 1]
        ties = (magnitudes[:-1] + magnitudes[1:]) / 2
        down, up = (np.searchsorted(ties, np.abs(values), side) for side in ("left", "right"))
        codes = np.where(np.isnan(values), count - 1, np.where(down & 1, up, down))
        return np.asarray(codes + count * np.signbit(values), np.uint32)


FP8 = Minifloat(4, 3, (math.nan,))
BF8 = Minifloat(5, 2, (math.inf, math.nan, math.nan, math.nan))
FP4 = Minifloat(2, 1)
