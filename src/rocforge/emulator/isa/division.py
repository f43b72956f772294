"""The steps of LLVM's float division, and of reducing a huge angle.

To divide, LLVM scales the operands away from the ends of the range (`v_div_scale`), refines a
reciprocal, undoes the scaling (`v_div_fmas`) and puts in the special cases (`v_div_fixup`).
"""

import functools
import math
from fractions import Fraction

import numpy as np

from rocforge.emulator.isa.rounding import fma
from rocforge.emulator.isa.table import uniform
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes

# By size in bytes: the power of two to scale by, and the gap in exponents that calls for it.
_SCALING = {4: (64, 96), 8: (128, 768)}


def _biased_exponent(values: Lanes) -> Lanes:
    bits = np.abs(values).view(f"i{values.itemsize}")
    return np.asarray(bits >> np.finfo(values.dtype).nmant)


def _scale(value: Lanes, denominator: Lanes, numerator: Lanes) -> tuple[Lanes, Lanes]:
    """`value` is one of the other two. The flag says that the quotient has changed."""
    step, far = _SCALING[value.itemsize]
    info = np.finfo(value.dtype)
    below, above = _biased_exponent(denominator), _biased_exponent(numerator)
    is_large, is_small = above - below >= far, below - above >= far
    is_huge = below >= 2 * info.maxexp - 3  # its reciprocal is not a normal number
    is_tiny = (below == 0) | (above <= info.nmant + 1)
    if not np.count_nonzero(is_large | is_small | is_huge | is_tiny):
        return value, is_large
    is_denominator = value == denominator
    cases = [
        (is_large, step * is_denominator),
        (is_small & is_huge, -step * is_denominator),
        (is_small, step * ~is_denominator),
        (is_huge, -step),
        (is_tiny, step),
    ]
    exponent: Lanes = np.zeros(len(value), np.int32)
    for applies, amount in reversed(cases):
        exponent = np.where(applies, amount, exponent)
    is_undefined = (denominator == 0) | (numerator == 0)
    scaled = np.where(is_undefined, np.nan, np.ldexp(value, exponent))
    return scaled, (is_large | is_small) & ~is_undefined


def _fma_and_unscale(a: Lanes, b: Lanes, quotient: Lanes, was_scaled: Lanes) -> Lanes:
    result = fma(a, b, quotient)
    step, _ = _SCALING[a.itemsize]
    for lane in np.flatnonzero(was_scaled):
        exponent = step if abs(quotient[lane]) >= 2 else -step
        scaled = np.ldexp(result[lane], exponent)
        if result[lane] and abs(scaled) <= np.finfo(np.float64).tiny:  # it was rounded twice
            x, y, z = (Fraction(lanes[lane].item()) for lanes in (a, b, quotient))
            scaled = float((x * y + z) * Fraction(2) ** exponent)
        result[lane] = scaled
    return result


def _fix_up(quotient: Lanes, denominator: Lanes, numerator: Lanes) -> Lanes:
    """Only the cases that need no digits come from numpy's own quotient."""
    plain = numerator / denominator
    is_special = (plain == 0) | ~np.isfinite(plain)
    size = np.where(np.isnan(quotient), np.inf, quotient)
    return np.where(is_special, plain, np.copysign(size, plain))


@functools.cache
def _two_over_pi() -> int:
    """The first 1,201 bits after the point, by Machin's formula."""
    one = 1 << 1300

    def arctan_of_inverse(x: int) -> int:
        return sum((-1) ** n * (one // ((2 * n + 1) * x ** (2 * n + 1))) for n in range(300))

    return (2 * one << 1201) // (16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239))


def _segment_of_two_over_pi(exponent: int, segment: int) -> float:
    """53 bits of 2/pi, after those that only add whole turns to an angle of this size."""
    skipped = 53 * (segment & 31) + max(exponent - 1077, 0)
    bits = _two_over_pi() << skipped >> 1201 - 53 & (1 << 53) - 1
    return math.ldexp(bits, -53 - skipped + (128 if exponent >= 1968 else 0))


def _trig_preop(angle: Lanes, segment: Lanes) -> Lanes:
    pairs = zip(_biased_exponent(angle).tolist(), segment.tolist(), strict=True)
    return np.array([_segment_of_two_over_pi(*pair) for pair in pairs])


TABLE = {
    **{f"v_div_scale_{t}": VectorOp(f"{t} mask <- {t} {t} {t}", _scale) for t in ("f32", "f64")},
    **{
        f"v_div_fmas_{t}": VectorOp(f"{uniform(t, 3)} vcc", _fma_and_unscale)
        for t in ("f32", "f64")
    },
    **{f"v_div_fixup_{t}": VectorOp(uniform(t, 3), _fix_up) for t in ("f16", "f32", "f64")},
    "v_trig_preop_f64": VectorOp("f64 <- f64 u32", _trig_preop),
}
