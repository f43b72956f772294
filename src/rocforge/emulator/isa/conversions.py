"""Conversions between number formats. Many need no function, as writing a result rounds it."""

import numpy as np

from rocforge.emulator.isa.datatypes import limits
from rocforge.emulator.isa.rounding import saturate, to_f16_toward_zero
from rocforge.emulator.isa.table import Function
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes

# Result first, as in the mnemonics.
_PLAIN = (
    *("f32_f16", "f32_bf16", "f32_f64", "f16_f32", "f64_f32", "i32_i16", "u32_u16"),
    *("f16_i16", "f16_u16", "f32_i32", "f32_u32", "f64_i32", "f64_u32"),
)
_TO_INTEGER = ("i16_f16", "u16_f16", "i32_f32", "u32_f32", "i32_f64", "u32_f64")
_PAIRS = ("f16_f32", "bf16_f32", "fp8_f32", "bf8_f32")
_SATURATED_PAIRS = ("i16_f32", "u16_f32", "i16_i32", "u16_u32")


def _same(a: Lanes) -> Lanes:
    return a


def _saturating(result: str, first: Function = _same) -> Function:
    low, high = limits(result)
    return lambda a: saturate(first(a), low, high)


def _normalising(result: str) -> Function:
    """Maps 1.0 to the greatest integer."""
    low, high = limits(result)
    return lambda a: saturate(np.rint(a.astype(np.float64) * high), max(low, -high), high)


def _single(types: str, function: Function = _same) -> VectorOp:
    return VectorOp(types.replace("_", " <- "), function)


def _pair(types: str, function: Function = _same) -> VectorOp:
    result, source = types.split("_")
    return VectorOp(f"{result}x2 <- {source} {source}", lambda a, b: function(np.array([a, b])))


def _byte(number: int) -> VectorOp:
    return VectorOp("f32 <- u32", lambda a: a >> 8 * number & 0xFF)


def _insert_byte(value: Lanes, position: Lanes, dword: Lanes) -> Lanes:
    shift = 8 * (position & 3)
    return np.asarray(dword & ~(0xFF << shift) | saturate(np.rint(value), 0, 255) << shift)


def _of_byte_float(t: str) -> dict[str, VectorOp]:
    table = {f"v_cvt_pk_{t}_f16": VectorOp(f"{t}x2 <- f16x2", _same)}
    for wide in ("f16", "f32"):
        table[f"v_cvt_{wide}_{t}"] = VectorOp(f"{wide} <- {t}x4", lambda a, n: a[n], ["byte_sel"])
        table[f"v_cvt_pk_{wide}_{t}"] = VectorOp(f"{wide}x2 <- {t}x2", _same)
    return table


TABLE = {
    **{f"v_cvt_{types}": _single(types) for types in _PLAIN},
    **{f"v_cvt_{types}": _single(types, _saturating(types[:3])) for types in _TO_INTEGER},
    **{f"v_cvt_pk_{types}": _pair(types) for types in _PAIRS},
    **{f"v_cvt_pk_{types}": _pair(types, _saturating(types[:3])) for types in _SATURATED_PAIRS},
    **{f"v_cvt_norm_{t}_f16": _single(f"{t}_f16", _normalising(t)) for t in ("i16", "u16")},
    **{
        f"v_cvt_pk_norm_{t}_{source}": _pair(f"{t}_{source}", _normalising(t))
        for t in ("i16", "u16")
        for source in ("f16", "f32")
    },
    **{f"v_cvt_f32_ubyte{number}": _byte(number) for number in range(4)},
    **_of_byte_float("fp8"),
    **_of_byte_float("bf8"),
    "v_cvt_floor_i32_f32": _single("i32_f32", _saturating("i32", np.floor)),
    "v_cvt_nearest_i32_f32": _single(
        "i32_f32", _saturating("i32", lambda a: np.floor(a.astype(np.float64) + 0.5))
    ),
    "v_cvt_off_f32_i4": _single("f32_i4", lambda a: a / 16),
    "v_cvt_pk_rtz_f16_f32": _pair("f16_f32", to_f16_toward_zero),
    "v_cvt_pk_u8_f32": VectorOp("u32 <- f32 u32 u32", _insert_byte),
    "v_pack_b32_f16": _pair("f16_f16"),
}
