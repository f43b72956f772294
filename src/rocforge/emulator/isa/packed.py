"""VOP3P: two operations in one instruction, multiply-adds of mixed widths, and dot products."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import vector_bits, vector_float, vector_integer
from rocforge.emulator.isa.datatypes import bits_of, data_type
from rocforge.emulator.isa.operands import Read, vector_reader, vector_writer
from rocforge.emulator.isa.rounding import fma
from rocforge.emulator.isa.syntax import find_vgprs, is_inline_float, number_list
from rocforge.emulator.isa.table import (
    Definition,
    Execute,
    Special,
    parse_signature,
    unsupported_modifier,
)
from rocforge.emulator.isa.vector_integer import add_then, dot_product
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes
from rocforge.gpu.chips import GFX1250
from rocforge.gpu.faults import unsupported

_SINGLE = {**vector_integer.TABLE, **vector_bits.TABLE, **vector_float.TABLE}
_SELECTORS = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")


def _pair_reader(instruction: Instruction, position: int, t: str) -> Read:
    """Reads what the low operation and the high one take from a source, in that order."""
    text = instruction.operands[position + 1]
    low = number_list(instruction, "op_sel")[position]
    high = number_list(instruction, "op_sel_hi", default=1)[position]
    if t == "bf16" and is_inline_float(text) and low != high:
        raise unsupported(f"both halves of the bf16 constant {text}, on which compilers differ")
    if bits_of(t) == 32 and instruction.chip == GFX1250 and not find_vgprs(text):
        low = high = 0  # only one dword is read from a scalar source
    read, picks = vector_reader(text, f"{t}x2"), np.array([low, high])
    negated = [number_list(instruction, name)[position] for name in ("neg_lo", "neg_hi")]
    if not any(negated):
        return read if (low, high) == (0, 1) else lambda wave: read(wave).take(picks, axis=0)
    if not data_type(t).is_float:
        raise unsupported_modifier(instruction, "neg_lo" if negated[0] else "neg_hi")
    is_negated = np.array(negated, bool)[:, None]
    return lambda wave: np.where(is_negated, -(pair := read(wave).take(picks, axis=0)), pair)


@dataclass(frozen=True)
class Packed:
    """`op`, done on both halves of a register, or on both registers of a pair."""

    op: VectorOp

    @property
    def modifiers(self) -> Collection[str]:
        return (*_SELECTORS, *{"clamp"}.intersection(self.op.modifiers))

    def decode(self, instruction: Instruction) -> Execute:
        (result,), sources = parse_signature(self.op.signature)
        readers = [_pair_reader(instruction, *source) for source in enumerate(sources)]
        function = self.op.bind(instruction)
        write = vector_writer(instruction.operands[0], f"{result}x2")
        return lambda wave: write(wave, function(*[read(wave) for read in readers]))


def _fmac(instruction: Instruction) -> Execute:
    """It has no selectors, and gfx1250 makes up for that by repeating an inline constant."""
    destination, a, b = instruction.operands
    repeats = is_inline_float(a) and instruction.chip == GFX1250
    modifiers = {"op_sel_hi": f"[{int(not repeats)},1,1]"}
    operands = [destination, a, b, destination]
    as_fma = dataclasses.replace(instruction, operands=operands, modifiers=modifiers)
    return TABLE["v_pk_fma_f16"].decode(as_fma)


def _move(instruction: Instruction) -> Execute:
    destination, *sources = instruction.operands
    first, second = (vector_reader(text, "u32x2") for text in sources)
    low, high, *_ = number_list(instruction, "op_sel")
    write = vector_writer(destination, "u32x2")
    return lambda wave: write(wave, np.array([first(wave)[low], second(wave)[high]]))


def _fma_in_f32(*sources: Lanes) -> Lanes:
    return fma(*(lanes.astype(np.float32) for lanes in sources)).astype(np.float32)


def _mixed(narrow: str, half: str = "") -> Special:
    """`op_sel_hi` says which sources are narrow. So is the result, if it goes to a `half`."""

    def decode(instruction: Instruction) -> Execute:
        types = [narrow if flag else "f32" for flag in number_list(instruction, "op_sel_hi")[:3]]
        halves = number_list(instruction, "op_sel")
        op_sel = [int(high and t == narrow) for high, t in zip(halves, types, strict=False)]
        modifiers = {**instruction.modifiers, "op_sel": str([*op_sel, int(half == "hi")])}
        op = VectorOp(f"{narrow if half else 'f32'} <- {' '.join(types)}", _fma_in_f32)
        return op.decode(dataclasses.replace(instruction, modifiers=modifiers))

    return Special(decode, ("op_sel", "op_sel_hi", "clamp"))


def _dot_of_either_sign(elements: str) -> Special:
    """`neg_lo` says which sources are signed."""

    def decode(instruction: Instruction) -> Execute:
        a, b = ("ui"[flag] + elements for flag in number_list(instruction, "neg_lo")[:2])
        return dot_product(a, b, "i32").decode(instruction)

    return Special(decode, ("neg_lo", "clamp"))


def _without_selectors(op: VectorOp) -> Special:
    return Special(op.decode, ["clamp"])


def _float_dot(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    total: Lanes = (a.astype(np.float64) * b).sum(axis=0) + c
    return total


def _as_bf16(op: VectorOp) -> VectorOp:
    return dataclasses.replace(op, signature=op.signature.replace("f16", "bf16"))


_SAME_NAME = (
    *("mul_lo_u16", "lshlrev_b16", "lshrrev_b16", "ashrrev_i16", "add_f32", "mul_f32", "fma_f32"),
    *(f"{name}_{t}" for name in ("mad", "min", "max", "min3", "max3") for t in ("u16", "i16")),
    *(f"{name}_f16" for name in ("minimum", "maximum", "minimum3", "maximum3")),
    *("min3_num_f16", "max3_num_f16"),
)
_ALSO_BF16 = ("add", "mul", "fma", "min_num", "max_num")
_INTEGER_DOTS = {"dot2": "16x2", "dot4": "8x4", "dot8": "4x8"}

TABLE: dict[str, Definition] = {
    **{f"v_pk_{name}": Packed(_SINGLE[f"v_{name}"]) for name in _SAME_NAME},
    **{f"v_pk_{name}_f16": Packed(_SINGLE[f"v_{name}_f16"]) for name in _ALSO_BF16},
    **{f"v_pk_{name}_bf16": Packed(_as_bf16(_SINGLE[f"v_{name}_f16"])) for name in _ALSO_BF16},
    **{
        f"v_pk_{name}_{t}": Packed(op)
        for t in ("u16", "i16")
        for name, op in {
            "add": _SINGLE[f"v_add_nc_{t}"],
            "sub": _SINGLE[f"v_sub_nc_{t}"],
            "add_min": add_then(np.minimum, t),
            "add_max": add_then(np.maximum, t),
        }.items()
    },
    "v_pk_fmac_f16": Special(_fmac),
    "v_pk_mov_b32": Special(_move, ("op_sel", "op_sel_hi")),
    "v_fma_mix_f32": _mixed("f16"),
    "v_fma_mix_f32_bf16": _mixed("bf16"),
    **{f"v_fma_mix{half}_{t}": _mixed(t, half) for half in ("lo", "hi") for t in ("f16", "bf16")},
    **{
        f"v_{name}_{sign}32_{sign}{elements.partition('x')[0]}": _without_selectors(
            dot_product(sign + elements, sign + elements, f"{sign}32")
        )
        for name, elements in _INTEGER_DOTS.items()
        for sign in "ui"
    },
    **{
        f"v_{name}c_i32_i{elements.partition('x')[0]}": dot_product(
            f"i{elements}", f"i{elements}", "i32", "old"
        )
        for name, elements in _INTEGER_DOTS.items()
    },
    "v_dot4_i32_iu8": _dot_of_either_sign("8x4"),
    "v_dot8_i32_iu4": _dot_of_either_sign("4x8"),
    **{
        f"v_dot2_f32_{t}": _without_selectors(VectorOp(f"f32 <- {t}x2 {t}x2 f32", _float_dot))
        for t in ("f16", "bf16")
    },
    **{
        f"v_dot2c_f32_{t}": VectorOp(f"f32 <- {t}x2 {t}x2 old", _float_dot) for t in ("f16", "bf16")
    },
}
