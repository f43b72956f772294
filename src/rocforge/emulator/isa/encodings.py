"""How an encoding and its modifiers bring operands to an instruction, and take its results."""

import re

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import bits_of, data_type
from rocforge.emulator.isa.operands import (
    Read,
    Write,
    dword_reader,
    result_encoder,
    vector_reader,
    vector_writer,
)
from rocforge.emulator.isa.syntax import number_list, split_half, split_signs
from rocforge.emulator.isa.table import Execute, unsupported_modifier
from rocforge.emulator.wave import Lanes, Wave
from rocforge.gpu.chips import GFX950
from rocforge.gpu.faults import unsupported

SDWA_MODIFIERS = ("dst_sel", "dst_unused", "src0_sel", "src1_sel")

# On gfx950, these clear the high half when they write 16 bits. All others keep it.
_CLEARING = re.compile("_e32|_e64|_dpp|_legacy")

_SDWA_FIELDS = {  # offset and width
    "DWORD": (0, 32),
    **{f"WORD_{n}": (16 * n, 16) for n in range(2)},
    **{f"BYTE_{n}": (8 * n, 8) for n in range(4)},
}


class Encoding:
    """The plain encodings, which may negate a source or pick the half of a register."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction = instruction
        self._op_sel = number_list(instruction, "op_sel")

    def source(self, position: int, text: str, type_name: str) -> Read:
        bare, is_negated, is_absolute = split_signs(text)
        read = self._fetch(position, bare, type_name)
        if not (is_negated or is_absolute):
            return read
        if not data_type(type_name).is_float:
            raise unsupported(f"the operand {text} of an integer instruction")
        if not is_absolute:
            return lambda wave: -read(wave)
        return (lambda wave: -abs(read(wave))) if is_negated else (lambda wave: abs(read(wave)))

    def old(self, text: str, type_name: str) -> Read:
        """Reads the destination, for an instruction that adds to it."""
        return vector_reader(self._destination(text, type_name), type_name)

    def result(self, text: str, type_name: str) -> Write:
        return vector_writer(self._destination(text, type_name), type_name)

    def wrap(self, execute: Execute) -> Execute:
        return execute

    def _fetch(self, position: int, text: str, type_name: str) -> Read:
        return vector_reader(self._select(text, type_name, self._op_sel[position]), type_name)

    def _destination(self, text: str, type_name: str) -> str:
        if type_name == "mask":
            return text
        text = self._select(text, type_name, self._op_sel[-1])
        clears = self.instruction.chip == GFX950 and _CLEARING.search(self.instruction.mnemonic)
        if bits_of(type_name) == 16 and split_half(text)[1] is None and not clears:
            return f"{text}.l"
        return text

    def _select(self, text: str, type_name: str, is_high: int) -> str:
        if not is_high:
            return text
        if type_name == "mask" or bits_of(type_name) != 16:
            raise unsupported_modifier(self.instruction, "op_sel")
        return f"{split_half(text)[0]}.h"


class Sdwa(Encoding):
    """gfx950's sub-dword addressing: each operand is a byte, a word or all of its register."""

    def result(self, text: str, type_name: str) -> Write:
        if type_name == "mask":
            return vector_writer(text, type_name)
        offset, width = self._field("dst_sel")
        unused = self.instruction.modifiers.get("dst_unused", "UNUSED_PAD")
        others = np.uint32(~((1 << width) - 1 << offset) % 2**32)
        encode = result_encoder(type_name)
        read, write = vector_reader(text, "u32"), vector_writer(text, "u32")

        def write_field(wave: Wave, values: Lanes) -> None:
            dwords = _extract(encode(wave, values), 0, width, unused == "UNUSED_SEXT") << offset
            write(wave, dwords | read(wave) & others if unused == "UNUSED_PRESERVE" else dwords)

        return write_field

    def _fetch(self, position: int, text: str, type_name: str) -> Read:
        if type_name == "mask":
            return vector_reader(text, type_name)
        extended = re.fullmatch(r"sext\((.*)\)", text)
        read = dword_reader(extended[1] if extended else text, type_name)
        offset, width = self._field(f"src{position}_sel")
        decode = data_type(type_name).decode
        return lambda wave: decode(_extract(read(wave), offset, width, bool(extended)))

    def _field(self, modifier: str) -> tuple[int, int]:
        return _SDWA_FIELDS[self.instruction.modifiers.get(modifier, "DWORD")]


def _extract(dwords: Lanes, offset: int, width: int, is_signed: bool) -> Lanes:
    at_top = (dwords << 32 - width - offset).view(np.int32 if is_signed else np.uint32)
    return (at_top >> 32 - width).view(np.uint32)
