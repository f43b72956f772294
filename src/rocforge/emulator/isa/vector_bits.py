"""Vector moves, selects, shifts and bit operations."""

import functools
import operator

import numpy as np

from rocforge.emulator.isa.table import Function, uniform
from rocforge.emulator.isa.vector_integer import widen
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes

_LOW_BITS = np.array([2**count - 1 for count in range(33)], np.uint32)
_ONES = np.array([byte.bit_count() for byte in range(256)], np.uint32)
_REVERSED = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)

# Functions of two sources, by truth table. Bit 2a + b of the table is the result for a and b.
_BINARY: list[Function] = [
    *(lambda a, b: a ^ a, lambda a, b: ~(a | b), lambda a, b: ~a & b, lambda a, b: ~a),
    *(lambda a, b: a & ~b, lambda a, b: ~b, operator.xor, lambda a, b: ~(a & b)),
    *(operator.and_, lambda a, b: ~(a ^ b), lambda a, b: b, lambda a, b: ~a | b),
    *(lambda a, b: a, lambda a, b: a | ~b, operator.or_, lambda a, b: ~(a ^ a)),
]


@functools.cache
def _cofactors(table: int) -> tuple[Function, Function]:
    """Bit 4a + 2b + c of `table` is the result. It equals `first(a, b) ^ c & second(a, b)`."""
    without, with_c = (sum((table >> 2 * n + c & 1) << n for n in range(4)) for c in (0, 1))
    return _BINARY[without], _BINARY[without ^ with_c]


def _bitop3(a: Lanes, b: Lanes, c: Lanes, table: int) -> Lanes:
    first, second = _cofactors(table)
    result: Lanes = first(a, b) ^ c & second(a, b)
    return result


BITOP2 = VectorOp(uniform("u32"), lambda a, b, table: _cofactors(table)[0](a, b), ["bitop3"])


def _extract(value: Lanes, offset: Lanes, width: Lanes) -> Lanes:
    field: Lanes = value >> offset & _LOW_BITS.take(width)
    return field


def _extract_signed(value: Lanes, offset: Lanes, width: Lanes) -> Lanes:
    sign = 1 << width >> 1
    field: Lanes = (_extract(value, offset, width) ^ sign) - sign
    return field


def _count_ones(lanes: Lanes) -> Lanes:
    counts = _ONES.take(np.ascontiguousarray(lanes).view(np.uint8))
    return np.asarray(counts.reshape(-1, 4).sum(axis=1, dtype=np.uint32))


def _bit_length(lanes: Lanes) -> Lanes:
    return np.asarray(np.frexp(lanes.astype(np.float64))[1])


def _leading_zeros(lanes: Lanes) -> Lanes:
    return np.where(lanes, 32 - _bit_length(lanes), -1)


def _count_lower_lanes(first: int) -> VectorOp:
    """Counts the bits of a mask's dword that stand for lanes below this one."""
    lower = _LOW_BITS.take(np.arange(64) - first, mode="clip")
    return VectorOp("u32 <- u32 u32 lane", lambda a, b, lane: _count_ones(a & lower[lane]) + b)


def _permute_bytes(high: Lanes, low: Lanes, selectors: Lanes) -> Lanes:
    """Selectors 0-7 pick a byte, 8-11 the sign of a word, 12 zeros and all others ones."""
    choices = np.empty((len(low), 16), np.uint8)
    dwords = choices.view(np.uint32)
    dwords[:, 0], dwords[:, 1], dwords[:, 3] = low, high, 0xFFFFFF00
    choices[:, 8:12] = choices[:, 1:8:2].view(np.int8) >> 7
    picks = np.minimum(np.ascontiguousarray(selectors).view(np.uint8), 13)
    chosen: Lanes = choices.take(picks + (np.arange(picks.size) >> 2 << 4))
    return chosen.view(np.uint32)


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
    u, f = f"u{bits}", f"f{bits}"
    return {
        f"v_mov_b{bits}": VectorOp(uniform(u, 1), lambda a: a),
        f"v_not_b{bits}": VectorOp(uniform(u, 1), operator.invert),
        f"v_and_b{bits}": VectorOp(uniform(u), operator.and_),
        f"v_or_b{bits}": VectorOp(uniform(u), operator.or_),
        f"v_xor_b{bits}": VectorOp(uniform(u), operator.xor),
        f"v_bitop3_b{bits}": VectorOp(uniform(u, 3), _bitop3, ["bitop3"]),
        # As floats, because a source can be negated. No bit changes on the way.
        f"v_cndmask_b{bits}": VectorOp(f"{f} <- {f} {f} mask", lambda a, b, m: np.where(m, b, a)),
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
    "v_bfm_b32": VectorOp("u32 <- u5 u5", lambda width, offset: _LOW_BITS[width] << offset),
    "v_bfe_u32": VectorOp("u32 <- u32 u5 u5", _extract),
    "v_bfe_i32": VectorOp("i32 <- i32 u5 u5", _extract_signed),
    "v_bfrev_b32": VectorOp("u8x4 <- u8x4", lambda a: _REVERSED[a[::-1]]),
    "v_perm_b32": _u32(_permute_bytes, 3),
    "v_lshl_add_u32": VectorOp("u32 <- u32 u5 u32", lambda a, n, b: (a << n) + b),
    "v_lshl_add_u64": VectorOp("u64 <- u64 u3 u64", lambda a, n, b: (a << n) + b),
    "v_add_lshl_u32": VectorOp("u32 <- u32 u32 u5", lambda a, b, n: (a + b) << n),
    "v_lshl_or_b32": VectorOp("u32 <- u32 u5 u32", lambda a, n, b: a << n | b),
    "v_alignbit_b32": VectorOp(
        "u32 <- u32 u32 u16", lambda high, low, n: (widen(high) << 32 | low) >> (n & 31)
    ),
    "v_alignbyte_b32": VectorOp(
        "u32 <- u32 u32 u16", lambda high, low, n: (widen(high) << 32 | low) >> 8 * (n & 3)
    ),
    "v_bcnt_u32_b32": _u32(lambda a, b: _count_ones(a) + b),
    "v_clz_i32_u32": _u32(_leading_zeros, 1),
    "v_cls_i32": VectorOp("i32 <- i32", lambda a: _leading_zeros(a ^ a >> 31)),
    "v_ctz_i32_b32": _u32(lambda a: _bit_length(a & -a) - 1, 1),
    "v_mbcnt_lo_u32_b32": _count_lower_lanes(0),
    "v_mbcnt_hi_u32_b32": _count_lower_lanes(32),
    "v_prng_b32": _u32(lambda a: a << 1 ^ (a >> 31) * 197, 1),
}
