"""Vector compares. Each comes as `v_cmp`, which writes a mask, and `v_cmpx`, which writes EXEC."""

import operator

import numpy as np

from rocforge.emulator.isa.table import ORDERINGS, Function
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes


def _negated(function: Function) -> Function:
    return lambda a, b: ~function(a, b)


_ORDERED: dict[str, Function] = {**ORDERINGS, "lg": lambda a, b: (a < b) | (a > b)}

FLOAT_TESTS: dict[str, Function] = {
    **_ORDERED,
    **{f"n{name}": _negated(function) for name, function in _ORDERED.items()},
    "o": lambda a, b: (a == a) & (b == b),
    "u": lambda a, b: (a != a) | (b != b),
}
_INTEGER_TESTS: dict[str, Function] = {**ORDERINGS, "ne": operator.ne}


def _is_in_class(values: Lanes, classes: Lanes) -> Lanes:
    """Bits 0 and 1 are signalling and quiet NaNs. Bits 2 to 9 run from -inf up to +inf."""
    info, size = np.finfo(values.dtype), np.abs(values)
    rank = (size > 0).astype(np.int32) + (size >= info.tiny) + (size > info.max)
    is_quiet = size.view(f"i{values.itemsize}") >> info.nmant - 1 & 1
    bit = np.where(np.isnan(values), is_quiet, np.where(np.signbit(values), 5 - rank, 6 + rank))
    return np.asarray(classes >> bit & 1 != 0)


_TESTS: dict[str, tuple[str, Function]] = {
    **{
        f"{name}_{t}": (f"{t} {t}", function)
        for t in ("u16", "i16", "u32", "i32", "u64", "i64")
        for name, function in _INTEGER_TESTS.items()
    },
    **{
        f"{name}_{t}": (f"{t} {t}", function)
        for t in ("f16", "f32", "f64")
        for name, function in FLOAT_TESTS.items()
    },
    "class_f16": ("f16 u16", _is_in_class),
    "class_f32": ("f32 u32", _is_in_class),
    "class_f64": ("f64 u32", _is_in_class),
}

TABLE = {
    f"{prefix}_{name}": VectorOp(f"{result} <- {sources}", function)
    for prefix, result in {"v_cmp": "mask", "v_cmpx": "exec"}.items()
    for name, (sources, function) in _TESTS.items()
}
