"""Vector moves, selects, shifts and bit operations."""

import functools
import operator

from rocforge.emulator.isa.table import Function, uniform
from rocforge.emulator.isa.values import Value, apply, constant, join, minimum, select
from rocforge.emulator.isa.vector_op import VectorOp

# Functions of two sources, by truth table. Bit 2a + b of the table is the result for a and b.
_BINARY: list[Function] = [
    *(lambda a, b: constant(0), lambda a, b: ~(a | b), lambda a, b: ~a & b, lambda a, b: ~a),
    *(lambda a, b: a & ~b, lambda a, b: ~b, operator.xor, lambda a, b: ~(a & b)),
    *(operator.and_, lambda a, b: ~(a ^ b), lambda a, b: b, lambda a, b: ~a | b),
    *(lambda a, b: a, lambda a, b: a | ~b, operator.or_, lambda a, b: constant(-1)),
]


@functools.cache
def _cofactors(table: int) -> tuple[int, int]:
    """Bit 4a + 2b + c of `table` is the result. These are the tables for c of 0 and of 1."""
    without, with_c = (sum((table >> 2 * n + c & 1) << n for n in range(4)) for c in (0, 1))
    return without, with_c


def _bitop3(a: Value, b: Value, c: Value, table: int) -> Value:
    """Written so that a source which cannot matter to a bit does not leave it undefined."""
    without, with_c = _cofactors(table)
    terms: list[tuple[int, Function]] = [
        (without & with_c, lambda x: x),
        (with_c & ~without, lambda x: x & c),
        (without & ~with_c, lambda x: x & ~c),
    ]
    if without == with_c ^ 15:
        return _BINARY[without](a, b) ^ c  # type: ignore[no-any-return]
    if without & ~with_c == 0:
        terms[1] = with_c * (with_c != without), terms[1][1]
    elif with_c & ~without == 0:
        terms[2] = without, terms[2][1]
    used = [gate(_BINARY[part](a, b)) for part, gate in terms if part]
    return functools.reduce(operator.or_, used) if used else constant(0)


BITOP2 = VectorOp(uniform("u32"), lambda a, b, n: _BINARY[_cofactors(n)[0]](a, b), ["bitop3"])


def _extract(value: Value, offset: Value, width: Value) -> Value:
    return value >> offset & (1 << width) - 1


def _extract_signed(value: Value, offset: Value, width: Value) -> Value:
    sign = 1 << width >> 1
    return (_extract(value, offset, width) ^ sign) - sign


def leading_bits(value: Value) -> Value:
    """The leading zeros or, in a negative number, ones. If there is no other bit, -1."""
    if value.kind[0] == "i":
        value ^= value >> -1
    return apply("leading_zeros", value, kind="i32")


def _count_lower_lanes(first: int) -> VectorOp:
    """Counts the bits of a mask's dword that stand for lanes below this one."""

    def count(mask: Value, addend: Value, lane: Value) -> Value:
        below = select(lane < first, 0, minimum(lane - first, 32))
        return apply("count_ones", mask & select(below == 32, -1, (1 << below) - 1)) + addend

    return VectorOp("u32 <- u32 u32 lane", count)


def next_random(seed: Value) -> Value:
    return seed << 1 ^ (seed >> 31) * 197


def _u32(function: Function, sources: int = 2) -> VectorOp:
    return VectorOp(uniform("u32", sources), function)


def _shifts(bits: int, count: str, cut: Function = lambda n: n) -> dict[str, VectorOp]:
    unsigned, signed = (f"{sign}{bits} <- {count} {sign}{bits}" for sign in "ui")
    return {
        f"v_lshlrev_b{bits}": VectorOp(unsigned, lambda n, a: a << cut(n)),
        f"v_lshrrev_b{bits}": VectorOp(unsigned, lambda n, a: a >> cut(n)),
        f"v_ashrrev_i{bits}": VectorOp(signed, lambda n, a: a >> cut(n)),
    }


def _of_width(bits: int) -> dict[str, VectorOp]:
    u, b = f"u{bits}", f"b{bits}"
    return {
        f"v_mov_b{bits}": VectorOp(uniform(u, 1), lambda a: a),
        f"v_not_b{bits}": VectorOp(uniform(u, 1), operator.invert),
        f"v_and_b{bits}": VectorOp(uniform(u), operator.and_),
        f"v_or_b{bits}": VectorOp(uniform(u), operator.or_),
        f"v_xor_b{bits}": VectorOp(uniform(u), operator.xor),
        f"v_bitop3_b{bits}": VectorOp(uniform(u, 3), _bitop3, ["bitop3"]),
        f"v_cndmask_b{bits}": VectorOp(f"{b} <- {b} {b} mask", lambda x, y, m: select(m, y, x)),
    }


TABLE = {
    **_of_width(16),
    **_of_width(32),
    **_shifts(16, "u16", lambda n: n & 15),
    **_shifts(32, "u5"),
    **_shifts(64, "u6"),
    "v_mov_b64": VectorOp("u64 <- u64", lambda a: a),
    "v_xnor_b32": _u32(lambda a, b: ~(a ^ b)),
    "v_or3_b32": _u32(lambda a, b, c: a | b | c, 3),
    "v_xor3_b32": _u32(lambda a, b, c: a ^ b ^ c, 3),
    "v_and_or_b32": _u32(lambda a, b, c: a & b | c, 3),
    "v_xad_u32": _u32(lambda a, b, c: (a ^ b) + c, 3),
    "v_bfi_b32": _u32(lambda mask, a, b: mask & a | ~mask & b, 3),
    "v_bfm_b32": VectorOp("u32 <- u5 u5", lambda width, offset: (1 << width) - 1 << offset),
    "v_bfe_u32": VectorOp("u32 <- u32 u5 u5", _extract),
    "v_bfe_i32": VectorOp("i32 <- i32 u5 u5", _extract_signed),
    "v_bfrev_b32": _u32(lambda a: apply("reverse", a), 1),
    "v_perm_b32": _u32(lambda high, low, picks: apply("permute_bytes", high, low, picks), 3),
    "v_lshl_add_u32": VectorOp("u32 <- u32 u5 u32", lambda a, n, b: (a << n) + b),
    "v_lshl_add_u64": VectorOp("u64 <- u64 u3 u64", lambda a, n, b: (a << n) + b),
    "v_add_lshl_u32": VectorOp("u32 <- u32 u32 u5", lambda a, b, n: (a + b) << n),
    "v_lshl_or_b32": VectorOp("u32 <- u32 u5 u32", lambda a, n, b: a << n | b),
    "v_alignbit_b32": VectorOp(
        "u32 <- u32 u32 u16", lambda high, low, n: join(low, high) >> (n & 31)
    ),
    "v_alignbyte_b32": VectorOp(
        "u32 <- u32 u32 u16", lambda high, low, n: join(low, high) >> 8 * (n & 3)
    ),
    "v_bcnt_u32_b32": _u32(lambda a, b: apply("count_ones", a) + b),
    "v_clz_i32_u32": _u32(leading_bits, 1),
    "v_cls_i32": VectorOp("i32 <- i32", leading_bits),
    "v_ctz_i32_b32": _u32(lambda a: apply("trailing_zeros", a), 1),
    "v_mbcnt_lo_u32_b32": _count_lower_lanes(0),
    "v_mbcnt_hi_u32_b32": _count_lower_lanes(32),
    "v_prng_b32": _u32(next_random, 1),
}
