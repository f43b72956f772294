"""Vector arithmetic on f16, bf16, f32 and f64."""

import functools
import operator

import numpy as np

from rocforge.emulator.isa.rounding import fma
from rocforge.emulator.isa.table import Function, uniform
from rocforge.emulator.isa.vector_integer import three_way
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes

_ROUNDINGS: dict[str, Function] = {
    "trunc": np.trunc,
    "ceil": np.ceil,
    "floor": np.floor,
    "rndne": np.rint,
}


def _sine(turns: Lanes) -> Lanes:
    """The angle is folded into a quarter turn first, so that the zeros are exact."""
    folded = turns - np.rint(turns)
    size = np.minimum(np.abs(folded), 0.5 - np.abs(folded))
    return np.where(turns == 0, turns, np.sin(2 * np.pi * size) * np.sign(folded) + 0.0)


def _cosine(turns: Lanes) -> Lanes:
    return np.asarray(np.sin(2 * np.pi * (0.25 - np.abs(turns - np.rint(turns)))))


# Hardware approximates these. Here they are computed in f64, and so are nearly always the nearest.
_APPROXIMATED: dict[str, Function] = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsq": lambda a: 1 / np.sqrt(a),
    "exp": np.exp2,
    "log": np.log2,
    "sin": _sine,
    "cos": _cosine,
    "tanh": np.tanh,
}


def _in_f64(function: Function) -> Function:
    return lambda a: function(a.astype(np.float64))


def _basic(function: np.ufunc, t: str) -> Function:
    """An f16 result is rounded only when it is written, as the mode decides what overflow does."""
    return functools.partial(function, dtype=np.float32) if t == "f16" else function


def _extreme(is_better: Function, wants_negative: bool, wants_nan: bool) -> Function:
    """A minimum or maximum in which -0 is less than +0, and a NaN either wins or loses."""

    def choose(a: Lanes, b: Lanes) -> Lanes:
        takes_a = is_better(a, b) | np.isnan(a if wants_nan else b)
        if np.count_nonzero(is_tie := a == b):
            takes_a = takes_a | is_tie & np.signbit(a if wants_negative else b)
        return np.where(takes_a, a, b)

    return choose


min_number, max_number = _extreme(operator.lt, True, False), _extreme(operator.gt, False, False)
_minimum, _maximum = _extreme(operator.lt, True, True), _extreme(operator.gt, False, True)


def _median(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """With a NaN among them, the least of the others."""
    low = min_number(a, b)
    median = max_number(low, min_number(max_number(a, b), c))
    has_nan = np.isnan(a) | np.isnan(b) | np.isnan(c)
    return np.asarray(np.where(has_nan, min_number(low, c), median))


def _fraction(a: Lanes) -> Lanes:
    below_one = 1 - np.finfo(a.dtype).epsneg
    return np.asarray(np.minimum(a - np.floor(a), below_one))


def _exponent(a: Lanes) -> Lanes:
    return np.where(np.isfinite(a), np.frexp(a)[1], 0)


def _scale(a: Lanes, exponent: Lanes) -> Lanes:
    return np.asarray(np.ldexp(a.astype(np.float64), exponent))


def _zero_wins(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """The factors of a product in which 0 times anything, even a NaN, is +0."""
    is_zero, zero = (a == 0) | (b == 0), np.float32(0)
    return np.where(is_zero, zero, a), np.where(is_zero, zero, b)


def _of_any_width(t: str) -> dict[str, VectorOp]:
    one, two, three = (uniform(t, sources) for sources in (1, 2, 3))
    integer = "i16" if t == "f16" else "i32"
    return {
        **{f"v_{name}_{t}": VectorOp(one, function) for name, function in _ROUNDINGS.items()},
        f"v_add_{t}": VectorOp(two, _basic(np.add, t)),
        f"v_mul_{t}": VectorOp(two, _basic(np.multiply, t)),
        f"v_fma_{t}": VectorOp(three, fma),
        f"v_fmaak_{t}": VectorOp(three, fma),
        f"v_fmamk_{t}": VectorOp(three, fma),
        f"v_fmac_{t}": VectorOp(f"{two} old", fma),
        f"v_min_num_{t}": VectorOp(two, min_number),
        f"v_max_num_{t}": VectorOp(two, max_number),
        f"v_minimum_{t}": VectorOp(two, _minimum),
        f"v_maximum_{t}": VectorOp(two, _maximum),
        f"v_fract_{t}": VectorOp(one, _fraction),
        f"v_ldexp_{t}": VectorOp(f"{one} {integer}", _scale),
        f"v_frexp_mant_{t}": VectorOp(one, lambda a: np.frexp(a)[0]),
        f"v_frexp_exp_{integer}_{t}": VectorOp(f"{integer} <- {t}", _exponent),
    }


def _of_narrow_width(t: str) -> dict[str, VectorOp]:
    """The instructions that f16 and f32 have, and f64 has not."""
    propagating, subtract = three_way(t, _minimum, _maximum), _basic(np.subtract, t)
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
        f"v_{name}_{t}": VectorOp(uniform(t, 1), _in_f64(function))
        for name, function in _APPROXIMATED.items()
        for t in ("f16", "bf16", "f32", "f64")
        if t != "f64" or name in ("rcp", "sqrt", "rsq")
    },
    "v_rcp_iflag_f32": VectorOp("f32 <- f32", np.reciprocal),
    "v_mul_dx9_zero_f32": VectorOp(uniform("f32"), lambda a, b: np.multiply(*_zero_wins(a, b))),
    "v_fma_dx9_zero_f32": VectorOp(uniform("f32", 3), lambda a, b, c: fma(*_zero_wins(a, b), c)),
}
