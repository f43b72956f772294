"""Vector arithmetic on f16, bf16, f32 and f64."""

import functools
import math
import operator

from rocforge.emulator.isa.rounding import (
    INFINITY,
    biased_exponent,
    fma,
    is_nan,
    ldexp,
    narrow_fma,
    with_sign,
)
from rocforge.emulator.isa.table import Function, uniform
from rocforge.emulator.isa.values import Value, apply, constant, maximum, minimum, select
from rocforge.emulator.isa.vector_integer import three_way
from rocforge.emulator.isa.vector_op import VectorOp

_ROUNDINGS: dict[str, Function] = {
    **{name: functools.partial(apply, name) for name in ("trunc", "ceil", "floor")},
    "rndne": functools.partial(apply, "rint"),
}
_MANTISSA_BITS = {"f16": 10, "f32": 23, "f64": 52}


def _sine(angle: Value) -> Value:
    """The angle is folded into a quarter turn first, so that the zeros are exact."""
    turns = angle.to("f64")
    folded = turns - apply("rint", turns)
    size = minimum(abs(folded), 0.5 - abs(folded))
    return select(turns == 0, turns, with_sign(apply("sin", 2 * math.pi * size), folded) + 0.0)


def _cosine(angle: Value) -> Value:
    turns = angle.to("f64")
    return apply("sin", 2 * math.pi * (0.25 - abs(turns - apply("rint", turns))))


# Hardware approximates these. Here the result is nearly always the nearest.
APPROXIMATED: dict[str, Function] = {
    "rcp": lambda a: 1 / a,
    "sqrt": lambda a: apply("sqrt", a),
    "rsq": lambda a: 1 / apply("sqrt", a.to("f64")),
    "exp": lambda a: apply("exp2", a),
    "log": lambda a: apply("log2", a.to("f64")),
    "sin": _sine,
    "cos": _cosine,
    "tanh": lambda a: apply("tanh", a.to("f64")),
}

# In these and in `minimum` and `maximum`, -0 is less than +0. Here a NaN loses, and there it wins.
min_number = functools.partial(apply, "min_number")
max_number = functools.partial(apply, "max_number")


def _median(a: Value, b: Value, c: Value) -> Value:
    """With a NaN among them, the least of the others."""
    low = min_number(a, b)
    median = max_number(low, min_number(max_number(a, b), c))
    return select(is_nan(a) | is_nan(b) | is_nan(c), min_number(low, c), median)


def _fraction(t: str) -> Function:
    return lambda a: minimum(a - apply("floor", a), 1 - 2.0 ** -(_MANTISSA_BITS[t] + 1))


def _exponent(a: Value) -> Value:
    """That which leaves a mantissa of at least 0.5 and under 1."""
    lift = select(biased_exponent(a) == 0, constant(64, "i32"), 0)
    exponent = biased_exponent(ldexp(a, lift)) - lift - (1022 if a.kind == "f64" else 126)
    return select((abs(a) < INFINITY) & (a != 0), exponent, 0)


def _zero_wins(a: Value, b: Value) -> tuple[Value, Value]:
    """The factors of a product in which 0 times anything, even a NaN, is +0."""
    is_zero = (a == 0) | (b == 0)
    return select(is_zero, 0, a), select(is_zero, 0, b)


def _of_any_width(t: str) -> dict[str, VectorOp]:
    one, two, three = (uniform(t, sources) for sources in (1, 2, 3))
    integer = "i16" if t == "f16" else "i32"
    fused = narrow_fma if t == "f16" else fma
    return {
        **{f"v_{name}_{t}": VectorOp(one, function) for name, function in _ROUNDINGS.items()},
        f"v_add_{t}": VectorOp(two, operator.add),
        f"v_mul_{t}": VectorOp(two, operator.mul),
        f"v_fma_{t}": VectorOp(three, fused),
        f"v_fmaak_{t}": VectorOp(three, fused),
        f"v_fmamk_{t}": VectorOp(three, fused),
        f"v_fmac_{t}": VectorOp(f"{two} old", fused),
        f"v_min_num_{t}": VectorOp(two, min_number),
        f"v_max_num_{t}": VectorOp(two, max_number),
        f"v_minimum_{t}": VectorOp(two, minimum),
        f"v_maximum_{t}": VectorOp(two, maximum),
        f"v_fract_{t}": VectorOp(one, _fraction(t)),
        f"v_ldexp_{t}": VectorOp(f"{one} {integer}", ldexp),
        f"v_frexp_mant_{t}": VectorOp(one, lambda a: ldexp(a, -_exponent(a))),
        f"v_frexp_exp_{integer}_{t}": VectorOp(f"{integer} <- {t}", _exponent),
    }


def _of_narrow_width(t: str) -> dict[str, VectorOp]:
    """The instructions that f16 and f32 have, and f64 has not."""
    propagating, subtract = three_way(t, minimum, maximum), operator.sub
    return {
        **{f"v_{name}_num_{t}": op for name, op in three_way(t, min_number, max_number).items()},
        f"v_med3_num_{t}": VectorOp(uniform(t, 3), _median),
        f"v_minimum3_{t}": propagating["min3"],
        f"v_maximum3_{t}": propagating["max3"],
        f"v_minimummaximum_{t}": propagating["minmax"],
        f"v_maximumminimum_{t}": propagating["maxmin"],
        f"v_sub_{t}": VectorOp(uniform(t), subtract),
        f"v_subrev_{t}": VectorOp(uniform(t), lambda a, b: subtract(b, a)),
    }


TABLE = {
    **_of_any_width("f16"),
    **_of_any_width("f32"),
    **_of_any_width("f64"),
    **_of_narrow_width("f16"),
    **_of_narrow_width("f32"),
    **{
        f"v_{name}_{t}": VectorOp(uniform(t, 1), function)
        for name, function in APPROXIMATED.items()
        for t in ("f16", "bf16", "f32", "f64")
        if t != "f64" or name in ("rcp", "sqrt", "rsq")
    },
    "v_rcp_iflag_f32": VectorOp("f32 <- f32", APPROXIMATED["rcp"]),
    "v_mul_dx9_zero_f32": VectorOp(uniform("f32"), lambda a, b: operator.mul(*_zero_wins(a, b))),
    "v_fma_dx9_zero_f32": VectorOp(uniform("f32", 3), lambda a, b, c: fma(*_zero_wins(a, b), c)),
}
