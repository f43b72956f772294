"""Vector arithmetic and compares on 32- and 64-bit integers. numpy wraps as the hardware does."""

import operator

import numpy as np

from rocforge.emulator.isa.table import ORDERINGS, Function
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import LANES, Lanes

_LOWER_LANES = ((1 << np.arange(LANES, dtype=np.int64)) - 1).astype(np.uint32)


def _wide(lanes: Lanes) -> Lanes:
    return lanes.astype(np.int64 if lanes.dtype.kind == "i" else np.uint64)


def _low24(lanes: Lanes) -> Lanes:
    """The low 24 bits, extended as the type's signedness says."""
    return lanes << 8 >> 8


def _with_carry(function: Function) -> Function:
    def compute(*sources: Lanes) -> tuple[Lanes, Lanes]:
        exact = function(*(lanes.astype(np.int64) for lanes in sources))
        return exact, exact >> 32 != 0

    return compute


def _extract(value: Lanes, offset: Lanes, width: Lanes) -> Lanes:
    unused = (32 - (width & 31)).astype(value.dtype)
    field = value >> (offset & 31).astype(value.dtype) << unused >> unused
    return np.where(width & 31, field, 0)


def _count_ones(lanes: Lanes) -> Lanes:
    bits = np.unpackbits(np.ascontiguousarray(lanes).view(np.uint8))
    return np.asarray(bits.reshape(LANES, -1).sum(axis=1, dtype=np.uint32))


def _bit_length(lanes: Lanes) -> Lanes:
    return np.asarray(np.frexp(lanes.astype(np.float64))[1])


def _truth_table(a: Lanes, b: Lanes, c: Lanes, table: int) -> Lanes:
    """Bit n of `table` is the result for the inputs that spell n in binary."""
    result = np.zeros_like(a)
    for n in range(8):
        if table >> n & 1:
            result |= (a if n & 4 else ~a) & (b if n & 2 else ~b) & (c if n & 1 else ~c)
    return result


def _u32(function: Function, sources: int = 2) -> VectorOp:
    return VectorOp("u32 <-" + " u32" * sources, function)


def _of_type(t: str) -> dict[str, VectorOp]:
    """The instructions that come in all of `u32`, `i32`, `u64` and `i64`."""
    table = {
        f"v_min_{t}": VectorOp(f"{t} <- {t} {t}", np.minimum),
        f"v_max_{t}": VectorOp(f"{t} <- {t} {t}", np.maximum),
    }
    for name, function in {**ORDERINGS, "ne": operator.ne}.items():
        table[f"v_cmp_{name}_{t}"] = VectorOp(f"mask <- {t} {t}", function)
        table[f"v_cmpx_{name}_{t}"] = VectorOp(f"exec <- {t} {t}", function)
    return table


def _of_signedness(sign: str) -> dict[str, VectorOp]:
    """The instructions that come as both `u` and `i`."""
    t, wide = f"{sign}32", f"{sign}64"
    two, three = f"{t} <- {t} {t}", f"{t} <- {t} {t} {t}"
    return {
        **_of_type(t),
        **_of_type(wide),
        f"v_mul_hi_{t}": VectorOp(two, lambda a, b: _wide(a) * _wide(b) >> 32),
        f"v_mul_{t}_{sign}24": VectorOp(two, lambda a, b: _low24(a) * _low24(b)),
        f"v_mul_hi_{t}_{sign}24": VectorOp(two, lambda a, b: _wide(_low24(a)) * _low24(b) >> 32),
        f"v_mad_{t}_{sign}24": VectorOp(three, lambda a, b, c: _low24(a) * _low24(b) + c),
        f"v_mad_nc_{wide}_{t}": VectorOp(
            f"{wide} <- {t} {t} {wide}", lambda a, b, c: _wide(a) * b + c
        ),
        f"v_min3_{t}": VectorOp(three, lambda *sources: np.min(sources, axis=0)),
        f"v_max3_{t}": VectorOp(three, lambda *sources: np.max(sources, axis=0)),
        f"v_med3_{t}": VectorOp(three, lambda *sources: np.sort(sources, axis=0)[1]),
        f"v_bfe_{t}": VectorOp(f"{t} <- {t} u32 u32", _extract),
    }


_CARRY_OUT, _CARRY_THROUGH = "u32 mask <- u32 u32", "u32 mask <- u32 u32 mask"

TABLE = {
    **_of_signedness("u"),
    **_of_signedness("i"),
    "v_mov_b32": _u32(lambda a: a, 1),
    "v_mov_b64": VectorOp("u64 <- u64", lambda a: a),
    "v_cndmask_b32": VectorOp("u32 <- u32 u32 mask", lambda a, b, mask: np.where(mask, b, a)),
    "v_add_nc_u32": _u32(operator.add),
    "v_sub_nc_u32": _u32(operator.sub),
    "v_subrev_nc_u32": _u32(lambda a, b: b - a),
    "v_add3_u32": _u32(lambda a, b, c: a + b + c, 3),
    "v_mul_lo_u32": _u32(operator.mul),
    "v_mad_u32": _u32(lambda a, b, c: a * b + c, 3),
    "v_add_nc_u64": VectorOp("u64 <- u64 u64", operator.add),
    "v_sub_nc_u64": VectorOp("u64 <- u64 u64", operator.sub),
    "v_mul_u64": VectorOp("u64 <- u64 u64", operator.mul),
    "v_add_co_u32": VectorOp(_CARRY_OUT, _with_carry(operator.add)),
    "v_sub_co_u32": VectorOp(_CARRY_OUT, _with_carry(operator.sub)),
    "v_subrev_co_u32": VectorOp(_CARRY_OUT, _with_carry(lambda a, b: b - a)),
    "v_add_co_ci_u32": VectorOp(_CARRY_THROUGH, _with_carry(lambda a, b, c: a + b + c)),
    "v_sub_co_ci_u32": VectorOp(_CARRY_THROUGH, _with_carry(lambda a, b, c: a - b - c)),
    "v_subrev_co_ci_u32": VectorOp(_CARRY_THROUGH, _with_carry(lambda a, b, c: b - a - c)),
    "v_not_b32": _u32(operator.invert, 1),
    "v_and_b32": _u32(operator.and_),
    "v_or_b32": _u32(operator.or_),
    "v_xor_b32": _u32(operator.xor),
    "v_xnor_b32": _u32(lambda a, b: ~(a ^ b)),
    "v_or3_b32": _u32(lambda a, b, c: a | b | c, 3),
    "v_xor3_b32": _u32(lambda a, b, c: a ^ b ^ c, 3),
    "v_and_or_b32": _u32(lambda a, b, c: a & b | c, 3),
    "v_xad_u32": _u32(lambda a, b, c: (a ^ b) + c, 3),
    "v_bfi_b32": _u32(lambda mask, a, b: mask & a | ~mask & b, 3),
    "v_bitop3_b32": VectorOp("u32 <- u32 u32 u32", _truth_table, ["bitop3"]),
    "v_lshlrev_b32": _u32(lambda n, a: a << (n & 31)),
    "v_lshrrev_b32": _u32(lambda n, a: a >> (n & 31)),
    "v_ashrrev_i32": VectorOp("i32 <- i32 i32", lambda n, a: a >> (n & 31)),
    "v_lshlrev_b64": VectorOp("u64 <- u32 u64", lambda n, a: a << (n & 63)),
    "v_lshrrev_b64": VectorOp("u64 <- u32 u64", lambda n, a: a >> (n & 63)),
    "v_ashrrev_i64": VectorOp("i64 <- i32 i64", lambda n, a: a >> (n & 63)),
    "v_lshl_add_u32": _u32(lambda a, n, b: (a << (n & 31)) + b, 3),
    "v_lshl_add_u64": VectorOp("u64 <- u64 u32 u64", lambda a, n, b: (a << (n & 7)) + b),
    "v_add_lshl_u32": _u32(lambda a, b, n: (a + b) << (n & 31), 3),
    "v_lshl_or_b32": _u32(lambda a, n, b: a << (n & 31) | b, 3),
    "v_alignbit_b32": _u32(lambda high, low, n: (_wide(high) << 32 | low) >> (n & 31), 3),
    "v_bcnt_u32_b32": _u32(lambda a, b: _count_ones(a) + b),
    "v_clz_i32_u32": _u32(lambda a: np.where(a, 32 - _bit_length(a), -1), 1),
    "v_ctz_i32_b32": _u32(lambda a: _bit_length(a & -a) - 1, 1),
    "v_mbcnt_lo_u32_b32": _u32(lambda mask, b: _count_ones(mask & _LOWER_LANES) + b),
    "v_mbcnt_hi_u32_b32": _u32(lambda mask, b: b),  # a wave has no lanes above 31
}
