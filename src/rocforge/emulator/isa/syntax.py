"""How the listing spells registers, constants and lists of modifier values."""

import re
import struct

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import bits_of
from rocforge.emulator.wave import AGPR0, EXEC, M0, TTMP0, VCC

_REGISTERS = re.compile(r"(s|v|a|ttmp)(?:(\d+)|\[(\d+):(\d+)])")
_VECTOR_FILES = {"v": 0, "a": AGPR0}
_SCALAR_FILES = {"s": 0, "ttmp": TTMP0}
_NAMED_SGPRS = {
    "vcc_lo": slice(VCC, VCC + 1),
    "vcc_hi": slice(VCC + 1, VCC + 2),
    "vcc": slice(VCC, VCC + 2),
    "m0": slice(M0, M0 + 1),
    "exec_lo": slice(EXEC, EXEC + 1),
    "exec_hi": slice(EXEC + 1, EXEC + 2),
    "exec": slice(EXEC, EXEC + 2),
}
_INTEGER = re.compile(r"(lit\(|lit64\()?(-?(?:0x[0-9a-f]+|\d+))\)?")
_FLOAT = re.compile(r"-?\d+\.\d+")
_NEGATED = re.compile(r"neg\((.*)\)|-(\D.*)")
_ABSOLUTE = re.compile(r"abs\((.*)\)|\|(.*)\|")


def find_vgprs(text: str) -> slice | None:
    return _find_registers(text, _VECTOR_FILES)


def find_sgprs(text: str) -> slice | None:
    return _NAMED_SGPRS.get(text) or _find_registers(text, _SCALAR_FILES)


def is_inline_float(text: str) -> bool:
    return bool(_FLOAT.fullmatch(text))


def parse_constant(text: str, type_name: str) -> int | None:
    """The 32 or 64 bits that a constant supplies. Integers take float constants as bit patterns."""
    element = type_name.partition("x")[0]
    is_wide = bits_of(element) == 64
    if text == "null":
        return 0
    if match := _INTEGER.fullmatch(text):
        value = int(match[2], 0)
        if element == "f64" and "0x" in text and match[1] != "lit64(" and value < 2**32:
            return value << 32  # a short literal is the upper half of a double
        return value % (1 << (64 if is_wide else 32))
    if not is_inline_float(text):
        return None
    layout = "<d" if is_wide else "<e" if element == "f16" else "<f"
    bits = int.from_bytes(struct.pack(layout, float(text)), "little")
    # LLVM 22 looks for a bf16 constant in the low half, and later versions in the high one.
    return (bits >> 16) * 0x10001 if element == "bf16" else bits


def split_signs(text: str) -> tuple[str, bool, bool]:
    """The bare operand in, say, `-|v1|`; whether it is negated; and whether it is made absolute."""
    if negated := _NEGATED.fullmatch(text):
        text = negated[1] or negated[2]
    if absolute := _ABSOLUTE.fullmatch(text):
        text = absolute[1] or absolute[2]
    return text, bool(negated), bool(absolute)


def split_half(text: str) -> tuple[str, int | None]:
    """For `v1.h`, `v1` and 1. The low half is 0."""
    return (text[:-2], "lh".index(text[-1])) if text.endswith((".l", ".h")) else (text, None)


def number_list(instruction: Instruction, modifier: str, default: int = 0) -> list[int]:
    """The values in, say, `op_sel:[0,1]`. If it is absent, `default` for every operand."""
    if modifier not in instruction.modifiers:
        return [default] * len(instruction.operands)
    return [int(number) for number in instruction.modifiers[modifier].strip("[]").split(",")]


def _find_registers(text: str, files: dict[str, int]) -> slice | None:
    match = _REGISTERS.fullmatch(text)
    if not match or match[1] not in files:
        return None
    base = files[match[1]]
    return slice(base + int(match[2] or match[3]), base + int(match[2] or match[4]) + 1)
