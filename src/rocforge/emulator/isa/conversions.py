"""Conversions between number formats. Many need no function, as writing a result rounds it."""

import dataclasses

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import data_type, limits
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.rounding import MINIFLOATS, stochastically, to_f16_toward_zero
from rocforge.emulator.isa.table import Definition, Function, Special
from rocforge.emulator.isa.values import Value, apply
from rocforge.emulator.isa.vector_op import VectorOp

# Result first, as in the mnemonics.
_PLAIN = (
    *("f32_f16", "f32_bf16", "f32_f64", "f16_f32", "f64_f32", "i32_i16", "u32_u16"),
    *("f16_i16", "f16_u16", "f32_i32", "f32_u32", "f64_i32", "f64_u32"),
)
_TO_INTEGER = ("i16_f16", "u16_f16", "i32_f32", "u32_f32", "i32_f64", "u32_f64")
_PAIRS = (
    "f16_f32",
    "bf16_f32",
)
_SATURATED_PAIRS = ("i16_f32", "u16_f32", "i16_i32", "u16_u32")


def _same(a: Value) -> Value:
    return a


def _saturate(value: Value, low: int, high: int) -> Value:
    """Floats are cut toward zero, and a NaN becomes 0."""
    whole = value.to("i32" if low else "u32") if value.kind[0] == "f" else value
    return whole if high >= 2**31 - 1 else whole.clip(low, high)


def _saturating(result: str, first: Function = _same) -> Function:
    low, high = limits(result)
    return lambda a: _saturate(first(a), low, high)


def _normalising(result: str) -> Function:
    """Maps 1.0 to the greatest integer."""
    low, high = limits(result)
    return lambda a: _saturate(apply("rint", a.to("f64") * high), max(low, -high), high)


def _single(types: str, function: Function = _same) -> VectorOp:
    return VectorOp(types.replace("_", " <- "), function)


def _pair(types: str, function: Function = _same) -> VectorOp:
    result, source = types.split("_")
    return VectorOp(f"{result}x2 <- {source} {source}", lambda a, b: [function(a), function(b)])


def _byte(number: int) -> VectorOp:
    return VectorOp("f32 <- u32", lambda a: a >> 8 * number & 0xFF)


def _insert_byte(value: Value, position: Value, dword: Value) -> Value:
    shift = 8 * (position & 3)
    return dword & ~(0xFF << shift) | _saturate(apply("rint", value), 0, 255) << shift


def _to_byte(t: str, source: str) -> Special:
    """Rounds stochastically, into the byte that `byte_sel` names."""
    codec = MINIFLOATS[t]

    def translate(instruction: Instruction, e: Emitter) -> None:
        def convert(value: Value, random: Value, old: Value, byte: int) -> Value:
            rounded = stochastically(value, random, codec.mantissa_bits, codec.least_exponent)
            code = data_type(t).element.round(rounded, e.mode, clamps_infinity=source == "f32")
            return old & ~(0xFF << 8 * byte) | code << 8 * byte

        VectorOp(f"u32 <- {source} u32 old", convert, ["byte_sel"]).translate(instruction, e)

    return Special(translate, VectorOp("u32 <- u32", _same, ["byte_sel"]).modifiers)


def _pair_stochastically(t: str, mantissa_bits: int, least_exponent: int) -> VectorOp:
    """Each result has its own half of the random dword."""

    def convert(a: Value, b: Value, random: Value) -> list[Value]:
        halves = {0: random << 16, 1: random}
        return [
            stochastically(each, halves[n], mantissa_bits, least_exponent)
            for n, each in enumerate((a, b))
        ]

    return VectorOp(f"{t}x2 <- f32 f32 u32", convert)


def _of_byte_float(t: str) -> dict[str, Definition]:
    table: dict[str, Definition] = {
        f"v_cvt_pk_{t}_f16": VectorOp(f"{t}x2 <- f16x2", _same),
        f"v_cvt_pk_{t}_f32": dataclasses.replace(_pair(f"{t}_f32"), clamps_infinity=True),
    }
    for wide in ("f16", "f32"):
        table[f"v_cvt_{wide}_{t}"] = VectorOp(f"{wide} <- {t}x4", lambda a, n: a[n], ["byte_sel"])
        table[f"v_cvt_pk_{wide}_{t}"] = VectorOp(f"{wide}x2 <- {t}x2", _same)
        table[f"v_cvt_sr_{t}_{wide}"] = _to_byte(t, wide)
    return table


def _or_e5m3(name: str) -> Special:
    """In three conversions of fp8, the bit for `clamp` selects the unsigned scale format."""
    plain, other = _of_byte_float("fp8")[name], _of_byte_float("e5m3")[name.replace("fp8", "e5m3")]

    def translate(instruction: Instruction, e: Emitter) -> None:
        modifiers = {key: text for key, text in instruction.modifiers.items() if key != "clamp"}
        chosen = other if "clamp" in instruction.modifiers else plain
        chosen.translate(dataclasses.replace(instruction, modifiers=modifiers), e)

    return Special(translate, (*plain.modifiers, "clamp"))


BYTE_FLOATS: dict[str, Definition] = {
    **_of_byte_float("fp8"),
    **_of_byte_float("bf8"),
    **{name: _or_e5m3(name) for name in ("v_cvt_pk_fp8_f32", "v_cvt_sr_fp8_f32", "v_cvt_f32_fp8")},
}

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
    "v_cvt_sr_pk_f16_f32": _pair_stochastically("f16", 10, -14),
    "v_cvt_sr_pk_bf16_f32": _pair_stochastically("bf16", 7, -126),
    "v_cvt_floor_i32_f32": _single("i32_f32", _saturating("i32", lambda a: apply("floor", a))),
    "v_cvt_nearest_i32_f32": _single(
        "i32_f32", _saturating("i32", lambda a: apply("floor", a.to("f64") + 0.5))
    ),
    "v_cvt_off_f32_i4": _single("f32_i4", lambda a: a.to("f32") / 16),
    "v_cvt_pk_rtz_f16_f32": _pair("f16_f32", to_f16_toward_zero),
    "v_cvt_pk_u8_f32": VectorOp("u32 <- f32 u32 u32", _insert_byte),
    "v_pack_b32_f16": _pair("f16_f16"),
}
