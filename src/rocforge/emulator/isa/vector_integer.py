"""Vector arithmetic on 16-, 32- and 64-bit integers."""

import operator

from rocforge.emulator.isa.datatypes import limits
from rocforge.emulator.isa.table import Function, uniform
from rocforge.emulator.isa.values import Value, maximum, minimum, select, total
from rocforge.emulator.isa.vector_op import VectorOp

_SUMS: dict[str, Function] = {"add": operator.add, "sub": operator.sub}
_SUBREV: dict[str, Function] = {"subrev": lambda a, b: b - a}


def widen(value: Value) -> Value:
    return value.to("i64" if value.kind[0] == "i" else "u64")


def three_way(t: str, low: Function, high: Function) -> dict[str, VectorOp]:
    """The instructions that are built from a minimum and a maximum, by their short names."""
    functions: dict[str, Function] = {
        "min3": lambda a, b, c: low(low(a, b), c),
        "max3": lambda a, b, c: high(high(a, b), c),
        "minmax": lambda a, b, c: high(low(a, b), c),
        "maxmin": lambda a, b, c: low(high(a, b), c),
        "med3": lambda a, b, c: high(low(a, b), low(high(a, b), c)),
    }
    return {name: VectorOp(uniform(t, 3), function) for name, function in functions.items()}


def add_then(choose: Function, t: str) -> VectorOp:
    """The sum saturates, and is then compared with the third source."""
    low, high = limits(t)
    return VectorOp(uniform(t, 3), lambda a, b, c: choose((a.to("i64") + b).clip(low, high), c))


def _multiply_add(a: Value, b: Value, c: Value) -> Value:
    return a * b + c


def _wide_multiply_add(a: Value, b: Value, c: Value) -> Value:
    return _multiply_add(widen(a), b, c)


def _multiply_add_carry(a: Value, b: Value, c: Value) -> tuple[Value, Value]:
    """The carry is bit 64 of the exact sum."""
    product = widen(a) * b
    result = product + c
    if c.kind == "i64":
        return result, select((product ^ c) < 0, result < 0, c < 0)
    return result, result < c


def _held_sum(a: Value, b: Value) -> Value:
    """A sum of 64 bits that saturates."""
    result = a + b
    if b.kind == "u64":
        return select(result < b, -1, result)
    return select((a ^ result) & (b ^ result) < 0, b >> 63 ^ 2**63 - 1, result)


def _with_carry(function: Function, carries_in: bool) -> VectorOp:
    def compute(a: Value, b: Value, *carry: Value) -> tuple[Value, Value]:
        exact = function(a.to("i64"), b, *carry)
        return exact, exact.high != 0

    return VectorOp("u32 mask <- u32 u32" + " mask" * carries_in, compute, saturates=True)


def _saturating(signature: str, function: Function) -> VectorOp:
    return VectorOp(signature, function, saturates=True)


def _dot(a: list[Value], b: list[Value], c: Value) -> Value:
    return total(map(operator.mul, a, b)) + c


def dot_product(a: str, b: str, result: str, addend: str | None = None) -> VectorOp:
    return _saturating(f"{result} <- {a} {b} {addend or result}", _dot)


def _distance(a: Value, b: Value) -> Value:
    return maximum(a, b) - minimum(a, b)


def _sum_of_distances(packed: str, measure: Function = _distance) -> VectorOp:
    return _saturating(
        f"u32 <- {packed} {packed} u32", lambda a, b, c: total(map(measure, a, b)) + c
    )


def _of_signedness(sign: str) -> dict[str, VectorOp]:
    """The instructions that come as both `u` and `i`."""
    short, x24, t, wide = (f"{sign}{bits}" for bits in (16, 24, 32, 64))
    low, high = limits(f"{sign}8")
    return {
        **{f"v_min_{x}": VectorOp(uniform(x), minimum) for x in (short, t, wide)},
        **{f"v_max_{x}": VectorOp(uniform(x), maximum) for x in (short, t, wide)},
        **{
            f"v_{name}_{x}": op
            for x in (short, t)
            for name, op in three_way(x, minimum, maximum).items()
            if x == t or name.endswith("3")
        },
        **{
            f"v_{name}_nc_{x}": _saturating(uniform(x), function)
            for name, function in _SUMS.items()
            for x in (short, t)
        },
        f"v_add_min_{t}": add_then(minimum, t),
        f"v_add_max_{t}": add_then(maximum, t),
        f"v_mul_hi_{t}": VectorOp(uniform(t), lambda a, b: widen(a) * b >> 32),
        f"v_mul_{t}_{x24}": _saturating(f"{t} <- {x24} {x24}", operator.mul),
        f"v_mul_hi_{t}_{x24}": VectorOp(f"{t} <- {x24} {x24}", lambda a, b: widen(a) * b >> 32),
        f"v_mad_{short}": _saturating(uniform(short, 3), _multiply_add),
        f"v_mad_{t}_{x24}": _saturating(f"{t} <- {x24} {x24} {t}", _multiply_add),
        f"v_mad_{t}_{short}": _saturating(f"{t} <- {short} {short} {t}", _multiply_add),
        f"v_mad_nc_{wide}_{t}": VectorOp(
            f"{wide} <- {t} {t} {wide}",
            _wide_multiply_add,
            saturates=lambda a, b, c: _held_sum(widen(a) * b, c),
        ),
        f"v_mad_co_{wide}_{t}": VectorOp(f"{wide} mask <- {t} {t} {wide}", _multiply_add_carry),
        f"v_ashr_pk_{sign}8_i32": VectorOp(
            f"{sign}8x2 <- i32 i32 i32",
            lambda a, b, n: [(each >> n).clip(low, high) for each in (a, b)],
        ),
    }


TABLE = {
    **_of_signedness("u"),
    **_of_signedness("i"),
    "v_add_nc_u64": VectorOp(uniform("u64"), operator.add, saturates=_held_sum),
    "v_sub_nc_u64": VectorOp(
        uniform("u64"), operator.sub, saturates=lambda a, b: a - minimum(a, b)
    ),
    **{f"v_{name}_co_u32": _with_carry(f, False) for name, f in (_SUMS | _SUBREV).items()},
    "v_add_co_ci_u32": _with_carry(lambda a, b, c: a + b + c, True),
    "v_sub_co_ci_u32": _with_carry(lambda a, b, c: a - b - c, True),
    "v_subrev_co_ci_u32": _with_carry(lambda a, b, c: b - a - c, True),
    "v_subrev_nc_u32": _saturating(uniform("u32"), _SUBREV["subrev"]),
    "v_subrev_u16": _saturating(uniform("u16"), _SUBREV["subrev"]),
    "v_add3_u32": VectorOp(uniform("u32", 3), lambda a, b, c: a + b + c),
    "v_mul_lo_u16": VectorOp(uniform("u16"), operator.mul),
    "v_mul_lo_u32": VectorOp(uniform("u32"), operator.mul),
    "v_mul_u64": VectorOp(uniform("u64"), operator.mul),
    "v_mad_u32": VectorOp(uniform("u32", 3), _multiply_add),
    "v_sad_u8": _sum_of_distances("u8x4"),
    "v_sad_u16": _sum_of_distances("u16x2"),
    "v_sad_hi_u8": _sum_of_distances("u8x4", lambda a, b: _distance(a, b) << 16),
    "v_msad_u8": _sum_of_distances("u8x4", lambda a, b: _distance(a, b) * (b != 0)),
    "v_sad_u32": _saturating(uniform("u32", 3), lambda a, b, c: _distance(a, b) + c),
    "v_lerp_u8": VectorOp(
        uniform("u8x4", 3),
        lambda *bytes_: [a + b + (c & 1) >> 1 for a, b, c in zip(*bytes_, strict=True)],
    ),
    "v_sat_pk_u8_i16": VectorOp("u8x2 <- i16x2", lambda a: [n.clip(0, 255) for n in a]),
    "v_sat_pk4_i4_i8": VectorOp("i4x4 <- i8x4", lambda a: [n.clip(-8, 7) for n in a]),
    "v_sat_pk4_u4_u8": VectorOp("u4x4 <- u8x4", lambda a: [n.clip(0, 15) for n in a]),
}
