"""How an encoding and its modifiers bring operands to an instruction, and take its results."""

import re
from typing import Any

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import operands
from rocforge.emulator.isa.datatypes import bits_of, data_type
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.syntax import find_vgprs, number_list, split_half, split_signs
from rocforge.emulator.isa.table import unsupported_modifier
from rocforge.emulator.isa.values import Value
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

    def __init__(self, instruction: Instruction, e: Emitter) -> None:
        self.instruction, self.e = instruction, e
        self._op_sel = number_list(instruction, "op_sel")

    def source(self, position: int, text: str, type_name: str) -> Any:
        if type_name == "mask":
            return operands.read(self.e, text, type_name)
        bare, is_negated, is_absolute = split_signs(text)
        kind, words = data_type(type_name), self._fetch(position, bare, type_name)
        if is_negated or is_absolute:
            if not kind.element.has_sign_bit or kind.count:
                raise unsupported(f"the operand {text} of an integer instruction")
            sign = 1 << kind.bits - 1
            words = [(words[0] & ~(sign * is_absolute)) ^ sign * is_negated]
        return kind.decode(words, self.e.mode)

    def old(self, text: str, type_name: str) -> Any:
        """Reads the destination, for an instruction that adds to it."""
        return operands.read(self.e, self._destination(text, type_name), type_name)

    def write_mask(self, text: str, flags: Value) -> None:
        operands.write(self.e, text, "mask", flags)

    def write(self, text: str, type_name: str, words: list[Value]) -> None:
        operands.write_words(self.e, self._destination(text, type_name), words)

    def _fetch(self, position: int, text: str, type_name: str) -> list[Value]:
        is_high = self._op_sel[position]
        operands.check_bf16_constant(self.e, text, type_name, is_high)
        return operands.read_words(self.e, self._select(text, type_name, is_high), type_name)

    def _destination(self, text: str, type_name: str) -> str:
        if bits_of(type_name) != 16 and "byte_sel" in self.instruction.modifiers:
            return text
        text = self._select(text, type_name, self._op_sel[-1])
        clears = self.instruction.chip == GFX950 and _CLEARING.search(self.instruction.mnemonic)
        if bits_of(type_name) == 16 and find_vgprs(text) and not clears:
            return f"{text}.l"
        return text

    def _select(self, text: str, type_name: str, is_high: int) -> str:
        if not is_high:
            return text
        if bits_of(type_name) != 16:
            raise unsupported_modifier(self.instruction, "op_sel")
        return f"{split_half(text)[0]}.h"


class Sdwa(Encoding):
    """gfx950's sub-dword addressing: each operand is a byte, a word or all of its register."""

    def write(self, text: str, type_name: str, words: list[Value]) -> None:
        offset, width = self._field("dst_sel")
        unused = self.instruction.modifiers.get("dst_unused", "UNUSED_PAD")
        word = _extract(words[0], 0, width, unused == "UNUSED_SEXT") << offset
        if unused == "UNUSED_PRESERVE":
            word |= operands.read(self.e, text, "u32") & ~((1 << width) - 1 << offset)
        operands.write_words(self.e, text, [word])

    def _fetch(self, position: int, text: str, type_name: str) -> list[Value]:
        extended = re.fullmatch(r"sext\((.*)\)", text)
        word = operands.read_words(self.e, extended[1] if extended else text, type_name)[0]
        return [_extract(word, *self._field(f"src{position}_sel"), bool(extended))]

    def _field(self, modifier: str) -> tuple[int, int]:
        return _SDWA_FIELDS[self.instruction.modifiers.get(modifier, "DWORD")]


def _extract(word: Value, offset: int, width: int, is_signed: bool) -> Value:
    at_top = (word << 32 - width - offset).view("i32" if is_signed else "u32")
    return (at_top >> 32 - width).bits
