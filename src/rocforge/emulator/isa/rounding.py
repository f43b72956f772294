"""The float operations that numpy lacks: a fused multiply-add, and formats below f32."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from rocforge.emulator.wave import Lanes

_F64_EXTRA_BITS = np.uint64((1 << 28) - 1)  # those below an f32's rounding bit
_SAFE_F64 = 2.0**900  # up to here, and down to its reciprocal, error terms are exact


def to_bf16(values: Lanes) -> Lanes:
    """The bits of the nearest bf16."""
    if values.dtype != np.float32:
        values = _round_to_odd(narrow := values.astype(np.float32), values - narrow)
    bits = values.view(np.uint32)
    rounded = bits + (bits >> 16 & 1) + 0x7FFF
    return np.where(np.isnan(values), bits | 0x400000, rounded) >> 16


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
        return _fma_f64(a, b, c)
    product = a.astype(np.float64) * b  # exact
    total: Lanes = product + c
    # Rounding again can only go wrong if the sum fell right between two narrow values.
    if np.count_nonzero(total.view(np.uint64) & _F64_EXTRA_BITS) == total.size:
        return total
    return _round_to_odd(total, _sum_error(product, c, total))


def scaled_fma(a: float, b: float, c: float, exponent: int = 0) -> float:
    """(a * b + c) * 2**exponent, rounded once. Slow, and right for every f64."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = (Fraction(a) * Fraction(b) + Fraction(c)) * Fraction(2) ** exponent
    try:
        return float(exact) if exact else a * b + c
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def _fma_f64(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Boldo and Melquiond's method, with `scaled_fma` for lanes near the ends of the range."""
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    product = a * b
    product_error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total = product + c
    total_error = _sum_error(product, c, total)
    rest = total_error + product_error
    rest = _round_to_odd(rest, _sum_error(total_error, product_error, rest))
    is_plain = (a == 0) | (b == 0) | ~(np.isfinite(a) & np.isfinite(b))
    result = np.where(is_plain | (rest == 0), total, total + rest)
    is_safe = np.isfinite(rest) & np.isfinite(result) & (np.abs(product) > 1 / _SAFE_F64)
    for lane in np.flatnonzero(~(is_safe | is_plain)):
        result[lane] = scaled_fma(float(a[lane]), float(b[lane]), float(c[lane]))
    return result


def _split(values: Lanes) -> tuple[Lanes, Lanes]:
    """Two parts that are short enough to multiply exactly."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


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
