"""How the listing spells registers, constants and lists of modifier values."""

import functools
import re
import struct

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.datatypes import bits_of
from rocforge.emulator.native.interface import Layout, Slot

# The accumulation registers of gfx950 follow its VGPRs.
AGPR0 = Slot.VGPR0 + 256

_REGISTERS = re.compile(r"(s|v|a|ttmp)(?:(\d+)|\[(\d+):(\d+)])")
_VECTOR_FILES = {"v": int(Slot.VGPR0), "a": AGPR0}
_SCALAR_FILES = {"s": 0, "ttmp": int(Slot.TTMP0)}
_PAIRS = {"vcc": Slot.VCC, "exec": Slot.EXEC}
_NAMED_SGPRS = {
    **{name: range(slot, slot + 2) for name, slot in _PAIRS.items()},
    **{f"{name}_lo": range(slot, slot + 1) for name, slot in _PAIRS.items()},
    **{f"{name}_hi": range(slot + 1, slot + 2) for name, slot in _PAIRS.items()},
    "m0": range(Slot.M0, Slot.M0 + 1),
    "src_flat_scratch_base_lo": range(Slot.FLAT_SCRATCH_BASE, Slot.FLAT_SCRATCH_BASE + 2),
    "src_flat_scratch_base_hi": range(Slot.FLAT_SCRATCH_BASE + 1, Slot.FLAT_SCRATCH_BASE + 2),
}
_SHARED_BASE = Layout.SHARED_APERTURE << Layout.APERTURE_SHIFT
PRIVATE_BASE = Layout.PRIVATE_APERTURE << Layout.APERTURE_SHIFT
_APERTURES = {
    "src_shared_base": _SHARED_BASE,
    "src_shared_limit": _SHARED_BASE + 0xFFFFFFFF,
    "src_private_base": PRIVATE_BASE,
    "src_private_limit": PRIVATE_BASE + 0xFFFFFFFF,
}
_INTEGER = re.compile(r"(lit\(|lit64\()?(-?(?:0x[0-9a-f]+|\d+))\)?")
_FLOAT = re.compile(r"-?\d+\.\d+")
_NEGATED = re.compile(r"neg\((.*)\)|-(\D.*)")
_ABSOLUTE = re.compile(r"abs\((.*)\)|\|(.*)\|")


@functools.cache
def find_vgprs(text: str) -> range | None:
    """The slots of the registers."""
    return _find_registers(text, _VECTOR_FILES)


@functools.cache
def find_sgprs(text: str) -> range | None:
    return _NAMED_SGPRS.get(text) or _find_registers(text, _SCALAR_FILES)


def register_name(slot: int) -> str:
    if slot >= Slot.VGPR0:
        return f"v{slot - Slot.VGPR0}"
    if slot < Slot.VCC:
        return f"s{slot}"
    names = {each.start: name for name, each in _NAMED_SGPRS.items()} | {Slot.SCC: "SCC"}
    is_ttmp = Slot.TTMP0 <= slot < Slot.TTMP0 + 16
    return names.get(slot, f"ttmp{slot - Slot.TTMP0}" if is_ttmp else "an operand")


def is_inline_float(text: str) -> bool:
    return bool(_FLOAT.fullmatch(text))


def parse_constant(text: str, type_name: str) -> int | None:
    """The 32 or 64 bits that a constant supplies. Integers take float constants as bit patterns."""
    element = type_name.partition("x")[0]
    is_wide = bits_of(element) == 64
    if text == "null":
        return 0
    if text in _APERTURES:
        return _APERTURES[text] % (1 << (64 if is_wide else 32))
    if match := _INTEGER.fullmatch(text):
        value = int(match[2], 0)
        if element in ("f64", "raw64") and "0x" in text and match[1] != "lit64(" and value < 2**32:
            return value << 32  # a short literal is the upper half of a double
        return value % (1 << (64 if is_wide else 32))
    if not is_inline_float(text):
        return None
    layout = "<d" if is_wide else "<e" if element in ("f16", "b16") else "<f"
    return int.from_bytes(struct.pack(layout, float(text)), "little")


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


def _find_registers(text: str, files: dict[str, int]) -> range | None:
    match = _REGISTERS.fullmatch(text)
    if not match or match[1] not in files:
        return None
    base = files[match[1]]
    return range(base + int(match[2] or match[3]), base + int(match[2] or match[4]) + 1)
