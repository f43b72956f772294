"""VOP3P: two operations in one instruction, multiply-adds of mixed widths, and dot products."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import vector_bits, vector_float, vector_integer
from rocforge.emulator.isa.datatypes import bits_of, data_type
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.encodings import Encoding
from rocforge.emulator.isa.operands import check_bf16_constant, mask_of, read, write
from rocforge.emulator.isa.rounding import fma
from rocforge.emulator.isa.syntax import find_vgprs, is_inline_float, number_list
from rocforge.emulator.isa.table import Definition, Special, parse_signature, unsupported_modifier
from rocforge.emulator.isa.values import Value, maximum, minimum, total
from rocforge.emulator.isa.vector_integer import add_then, dot_product
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.gpu.chips import GFX1250
from rocforge.gpu.faults import Fault, FaultKind

_SINGLE = {**vector_integer.TABLE, **vector_bits.TABLE, **vector_float.TABLE}
_SELECTORS = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")


def _read_pair(instruction: Instruction, e: Emitter, position: int, t: str) -> list[Value]:
    """Reads what the low operation and the high one take from a source, in that order."""
    text = instruction.operands[position + 1]
    low = number_list(instruction, "op_sel")[position]
    high = number_list(instruction, "op_sel_hi", default=1)[position]
    check_bf16_constant(e, text, t, low or high)
    if bits_of(t) == 32 and instruction.chip == GFX1250 and not find_vgprs(text):
        low = high = 0  # only one dword is read from a scalar source
    pair = read(e, text, f"{t}x2")
    negated = [number_list(instruction, name)[position] for name in ("neg_lo", "neg_hi")]
    if any(negated) and not data_type(t).element.is_float:
        raise unsupported_modifier(instruction, "neg_lo" if negated[0] else "neg_hi")
    return [-pair[n] if flag else pair[n] for n, flag in zip((low, high), negated, strict=True)]


@dataclass(frozen=True)
class Packed:
    """`op`, done on both halves of a register, or on both registers of a pair."""

    op: VectorOp

    @property
    def modifiers(self) -> Collection[str]:
        return (*_SELECTORS, *{"clamp"}.intersection(self.op.modifiers))

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        (result,), sources = parse_signature(self.op.signature)
        pairs = [_read_pair(instruction, e, *source) for source in enumerate(sources)]
        results = list(map(self.op.bind(instruction), *pairs))
        write(e, instruction.operands[0], f"{result}x2", results)


def _fmac(instruction: Instruction, e: Emitter) -> None:
    """It has no selectors, and gfx1250 makes up for that by repeating an inline constant."""
    destination, a, b = instruction.operands
    repeats = is_inline_float(a) and instruction.chip == GFX1250
    modifiers = {"op_sel_hi": f"[{int(not repeats)},1,1]"}
    operands = [destination, a, b, destination]
    as_fma = dataclasses.replace(instruction, operands=operands, modifiers=modifiers)
    TABLE["v_pk_fma_f16"].translate(as_fma, e)


def _move(instruction: Instruction, e: Emitter) -> None:
    destination, *sources = instruction.operands
    first, second = (read(e, text, "u32x2") for text in sources)
    low, high, *_ = number_list(instruction, "op_sel")
    write(e, destination, "u32x2", [first[low], second[high]])


def _mixed(narrow: str, half: str = "") -> Special:
    """`op_sel_hi` says which sources are narrow. So is the result, if it goes to a `half`."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        types = [narrow if flag else "f32" for flag in number_list(instruction, "op_sel_hi")[:3]]
        halves = number_list(instruction, "op_sel")
        op_sel = [int(high and t == narrow) for high, t in zip(halves, types, strict=False)]
        modifiers = {**instruction.modifiers, "op_sel": str([*op_sel, int(half == "hi")])}
        plain = dataclasses.replace(instruction, modifiers=modifiers)
        if half and instruction.chip == GFX1250 and instruction.operands[3] == "0":
            _check_sign_of_zero(plain, e, types)
        VectorOp(f"{narrow if half else 'f32'} <- {' '.join(types)}", fma).translate(plain, e)

    return Special(translate, ("op_sel", "op_sel_hi", "clamp"))


def _check_sign_of_zero(instruction: Instruction, e: Emitter, types: list[str]) -> None:
    """LLVM 22 writes a product as x * y + 0. The code may also mean that, so this only warns."""
    if "clamp" in instruction.modifiers:
        return
    encoding = Encoding(instruction, e)
    a, b = (encoding.source(n, instruction.operands[n + 1], types[n]) for n in (0, 1))
    loses_sign = mask_of(e, (a.to("f64") * b).bits == 1 << 63, e.exec)
    message = f"{instruction.mnemonic} adds +0 to a product of -0, which then loses its sign"
    e.notice(Fault(FaultKind.ERRATUM, message, "for a plain product, add neg(0)"), True, loses_sign)


def _dot_of_either_sign(elements: str) -> Special:
    """`neg_lo` says which sources are signed."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        a, b = ("ui"[flag] + elements for flag in number_list(instruction, "neg_lo")[:2])
        dot_product(a, b, "i32").translate(instruction, e)

    return Special(translate, ("neg_lo", "clamp"))


def _without_selectors(op: VectorOp) -> Special:
    return Special(op.translate, ["clamp"])


def _float_dot(a: list[Value], b: list[Value], c: Value) -> Value:
    return total(x.to("f64") * y for x, y in zip(a, b, strict=True)) + c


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
            "add_min": add_then(minimum, t),
            "add_max": add_then(maximum, t),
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
