"""Vector compares. Each comes as `v_cmp`, which writes a mask, and `v_cmpx`, which writes EXEC."""

import operator

from rocforge.emulator.isa.table import ORDERINGS, Function
from rocforge.emulator.isa.values import Value, select
from rocforge.emulator.isa.vector_op import VectorOp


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


def _class_test(bits: int, mantissa_bits: int) -> Function:
    """Bits 0 and 1 are signalling and quiet NaNs. Bits 2 to 9 run from -inf up to +inf."""
    sign, least_normal = 1 << bits - 1, 1 << mantissa_bits
    infinity = sign - least_normal

    def test(code: Value, classes: Value) -> Value:
        size = code & sign - 1
        rank = (size > 0) + (size >= least_normal) + (size >= infinity)
        by_sign = select(code >= sign, 5 - rank, 6 + rank)
        bit = select(size > infinity, size >= infinity + least_normal // 2, by_sign)
        return classes >> bit & 1 != 0

    return test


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
    "class_f16": ("b16 u16", _class_test(16, 10)),
    "class_f32": ("b32 u32", _class_test(32, 23)),
    "class_f64": ("raw64 u32", _class_test(64, 52)),
}

TABLE = {
    f"{prefix}_{name}": VectorOp(f"{result} <- {sources}", function)
    for prefix, result in {"v_cmp": "mask", "v_cmpx": "exec"}.items()
    for name, (sources, function) in _TESTS.items()
}
