"""The steps of LLVM's float division, and of reducing a huge angle.

To divide, LLVM scales the operands away from the ends of the range (`v_div_scale`), refines a
reciprocal, undoes the scaling (`v_div_fmas`) and puts in the special cases (`v_div_fixup`).
"""

import functools

from rocforge.emulator.isa.rounding import (
    INFINITY,
    biased_exponent,
    fma,
    is_nan,
    is_negative,
    ldexp,
    narrow_fma,
    with_sign,
)
from rocforge.emulator.isa.table import uniform
from rocforge.emulator.isa.values import Value, constant, join, look_up, maximum, select
from rocforge.emulator.isa.vector_op import VectorOp

# The power of two to scale by, the gap in exponents that calls for it, the least exponent of a
# number whose reciprocal is not normal, and the digits of the format.
_SCALING = {"f32": (64, 96, 253, 24), "f64": (128, 768, 2045, 53)}
_NAN = float("nan")


def _scale(value: Value, denominator: Value, numerator: Value) -> tuple[Value, Value]:
    """`value` is one of the other two. The flag says that the quotient has changed."""
    step, far, huge, digits = _SCALING[value.kind]
    below, above = biased_exponent(denominator), biased_exponent(numerator)
    gap = above - below
    is_large, is_small, is_huge = gap >= far, gap <= -far, below >= huge
    if_denominator = select(value == denominator, constant(step, "i32"), 0)
    cases = [
        (is_large, if_denominator),
        (is_small, select(is_huge, 0, constant(step, "i32")) - if_denominator),
        (is_huge, constant(-step, "i32")),
        ((below == 0) | (above <= digits), constant(step, "i32")),
    ]
    exponent = constant(0, "i32")
    for applies, amount in reversed(cases):
        exponent = select(applies, amount, exponent)
    is_defined = (denominator != 0) & (numerator != 0)
    return select(is_defined, ldexp(value, exponent), _NAN), (is_large | is_small) & is_defined


def _fma_and_unscale(a: Value, b: Value, quotient: Value, was_scaled: Value) -> Value:
    step = constant(_SCALING[a.kind][0], "i32")
    exponent = select(was_scaled, select(abs(quotient) >= 2, step, -step), 0)
    if a.kind == "f32":
        return narrow_fma(a, b, quotient) * join(constant(0), exponent + 1023 << 20).view("f64")
    result = fma(a, b, quotient)
    scaled = ldexp(result, exponent)
    # A denormal result was rounded twice. If the second was a tie, the first error breaks it.
    lost, error = result - ldexp(scaled, -exponent), fma(a, b, quotient - result)
    is_tie = (exponent < 0) & (abs(lost) == 2.0 ** (128 - 1075))
    goes_on = is_tie & (error != 0) & (is_negative(lost) == is_negative(error))
    return select(goes_on, scaled + with_sign(constant(5e-324, "f64"), lost), scaled)


def _fix_up(quotient: Value, denominator: Value, numerator: Value) -> Value:
    """Only the cases that need no digits come from the host's own quotient."""
    plain = numerator / denominator
    is_ordinary = (plain != 0) & (abs(plain) < INFINITY)
    size = select(is_nan(quotient), INFINITY, quotient)
    return select(is_ordinary, with_sign(size, plain), plain)


@functools.cache
def _two_over_pi() -> int:
    """The first 1,201 bits after the point, by Machin's formula."""
    one = 1 << 1300

    def arctan_of_inverse(x: int) -> int:
        return sum((-1) ** n * (one // ((2 * n + 1) * x ** (2 * n + 1))) for n in range(300))

    return (2 * one << 1201) // (16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239))


def _trig_preop(angle: Value, segment: Value) -> Value:
    """53 bits of 2/pi, after those that only add whole turns to an angle of this size."""
    exponent = biased_exponent(angle)
    skipped = maximum(exponent - 1077, 0) + 53 * (segment & 31)
    dwords = [_two_over_pi() << 32 * (n + 1) >> 1201 & 2**32 - 1 for n in range(38)]
    first, second, third = (look_up((skipped >> 5) + n, dwords) for n in range(3))
    high, low = (join(b, a) << (skipped & 31) for a, b in ((first, second), (second, third)))
    digits = high.high.to("f64") * 2.0**21 + (low.high >> 11).to("f64")
    return ldexp(digits, select(exponent >= 1968, 128, 0).to("i32") - 53 - skipped)


TABLE = {
    **{f"v_div_scale_{t}": VectorOp(f"{t} mask <- {t} {t} {t}", _scale) for t in ("f32", "f64")},
    **{
        f"v_div_fmas_{t}": VectorOp(f"{uniform(t, 3)} vcc", _fma_and_unscale)
        for t in ("f32", "f64")
    },
    **{f"v_div_fixup_{t}": VectorOp(uniform(t, 3), _fix_up) for t in ("f16", "f32", "f64")},
    "v_trig_preop_f64": VectorOp("f64 <- f64 u32", _trig_preop),
}
