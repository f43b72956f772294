"""Minifloats that share a scale: conversions of eight at a time, and WMMA on blocks of them."""

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import bits_of
from rocforge.emulator.isa.matrix import REUSE_HINTS, addend_reader, multiply_tiles
from rocforge.emulator.isa.operands import Read, vector_reader, vector_writer
from rocforge.emulator.isa.syntax import find_vgprs
from rocforge.emulator.isa.table import Definition, Execute, Special
from rocforge.emulator.isa.vector_op import VectorOp
from rocforge.emulator.wave import Lanes, Wave
from rocforge.gpu.faults import unsupported

_DEPTH = 128
_MINIFLOATS = ("fp8", "bf8", "fp4")
_WIDE = ("f16", "bf16", "f32")

# The spellings of a matrix's modifiers. The listing leaves out the first of each.
_CHOICES = {
    "fmt": {"": "fp8", "MATRIX_FMT_BF8": "bf8", "MATRIX_FMT_FP4": "fp4"},
    "scale_fmt": {"": "e8m0", "MATRIX_SCALE_FMT_E4M3": "fp8"},
    "scale": {"": "first", "MATRIX_SCALE_ROW1": "second"},
}


def _widen(narrow: str, wide: str) -> Special:
    """Both halves of the wave take their scales from the first, but maybe not the same byte."""
    lane = np.arange(32)
    second_byte_by_selector = {0: 1} if narrow == "fp4" else {0: 0, 8: 1}

    def decode(instruction: Instruction) -> Execute:
        selector = instruction.number("scale_sel")
        if selector not in second_byte_by_selector:
            raise unsupported(f"scale_sel:{selector} in {instruction.mnemonic}")
        picks = lane // 16 * second_byte_by_selector[selector], lane % 16
        op = VectorOp(f"{wide}x8 <- {narrow}x8 e8m0x4", lambda a, scales: a * scales[picks])
        return op.decode(instruction)

    return Special(decode, ["scale_sel"])


def _narrow(narrow: str, wide: str) -> VectorOp:
    """Of the scale, which is an f32, only the exponent counts."""
    return VectorOp(f"{narrow}x8 <- {wide}x8 scale32", lambda values, scale: values / scale)


def _choice(instruction: Instruction, matrix: str, field: str) -> str:
    spelling = instruction.modifiers.get(f"matrix_{matrix}_{field}", "")
    if spelling not in _CHOICES[field]:
        raise unsupported(f"{spelling} in {instruction.mnemonic}")
    return _CHOICES[field][spelling]


def _factor_reader(instruction: Instruction, matrix: str, text: str) -> Read:
    """Reads A or B, indexed by k and then by row or column.

    The halves of the wave take turns along K, four registers at a time.
    """
    t = _choice(instruction, matrix, "fmt")
    read, run = vector_reader(text, f"{t}x{_DEPTH // 2}"), 4 * 32 // bits_of(t)
    return lambda wave: read(wave).reshape(-1, run, 2, 16).swapaxes(1, 2).reshape(_DEPTH, 16)


def _scaled_reader(instruction: Instruction, matrix: str, block: int) -> Read:
    position = "ab".index(matrix)
    read = _factor_reader(instruction, matrix, instruction.operands[1 + position])
    if not block:
        return read
    text, t = instruction.operands[4 + position], _choice(instruction, matrix, "scale_fmt")
    if not find_vgprs(text):
        raise unsupported(f"the scale {text}, which is not in a VGPR")
    read_scales = vector_reader(text, f"{t}x{_DEPTH // block}")
    first = 16 * (_choice(instruction, matrix, "scale") == "second")

    def read_scaled(wave: Wave) -> Lanes:
        scales = read_scales(wave)[:, first : first + 16].astype(np.float64)
        scaled: Lanes = read(wave) * scales.repeat(block, axis=0)
        return scaled

    return read_scaled


def _wmma(block: int = 0) -> Special:
    """A and B each have their own format, and a scale for every `block` elements along K."""

    def decode(instruction: Instruction) -> Execute:
        read_a, read_b = (_scaled_reader(instruction, matrix, block) for matrix in "ab")
        read_c = addend_reader(instruction, "f32")
        write = vector_writer(instruction.operands[0], "f32x8")
        return lambda wave: write(wave, multiply_tiles(read_a(wave), read_b(wave)) + read_c(wave))

    fields = [f"matrix_{matrix}_{field}" for matrix in "ab" for field in _CHOICES]
    return Special(decode, (*fields, *REUSE_HINTS, "neg_lo", "neg_hi"))


TABLE: dict[str, Definition] = {
    **{f"v_cvt_scale_pk8_{w}_{n}": _widen(n, w) for n in _MINIFLOATS for w in _WIDE},
    **{f"v_cvt_scalef32_pk8_{n}_{w}": _narrow(n, w) for n in _MINIFLOATS for w in _WIDE},
    "v_wmma_f32_16x16x128_f8f6f4": _wmma(),
    "v_wmma_scale_f32_16x16x128_f8f6f4": _wmma(block=32),
    "v_wmma_scale16_f32_16x16x128_f8f6f4": _wmma(block=16),
}
