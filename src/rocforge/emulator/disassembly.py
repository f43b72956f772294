"""Turns machine code into instructions, by way of llvm-objdump's listing."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rocforge import process
from rocforge.emulator.chips import CHIPS, GFX1250

# "\ts_mov_b32 s0, 1      // 000000001900: BE800081"
_LISTING_LINE = re.compile(r"^\t(.+?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)", re.MULTILINE)
# A word, and the comma after it. Brackets may hold spaces and commas.
_WORD = re.compile(r"((?:[^\s,(\[]|\([^)]*\)|\[[^]]*])+)(,?)")


@dataclass(frozen=True)
class Instruction:
    """For `ds_load_b32 v0, v1 offset:4`: operands `v0` and `v1`, modifiers `{"offset": "4"}`."""

    text: str
    mnemonic: str
    operands: list[str]
    modifiers: dict[str, str]
    address: int
    size: int
    chip: str = GFX1250

    @classmethod
    def parse(
        cls, text: str, address: int = 0, size: int = 4, chip: str = GFX1250
    ) -> "Instruction":
        mnemonic, _, rest = text.partition(" ")
        operands: list[str] = []
        modifiers: dict[str, str] = {}
        expects_operand = True
        for word, comma in _WORD.findall(rest):
            if expects_operand:
                operands.append(word)
            else:
                name, _, value = word.replace("(", ":").partition(":")
                modifiers[name] = value.rstrip(")")
            expects_operand = bool(comma)
        return cls(text, mnemonic, operands, modifiers, address, size, chip)

    @property
    def lanes(self) -> int:
        return CHIPS[self.chip].lanes

    def number(self, modifier: str) -> int:
        """The value of a numeric modifier. The listing leaves out those that are 0."""
        return int(self.modifiers.get(modifier, "0"), 0)


def disassemble(code_object: bytes, objdump: Path, chip: str) -> dict[int, Instruction]:
    """Every instruction of a code object, by address."""
    with tempfile.NamedTemporaryFile(suffix=".hsaco") as file:
        file.write(code_object)
        file.flush()
        listing = process.run([objdump, "--disassemble", file.name]).stdout
    return {
        int(address, 16): Instruction.parse(text, int(address, 16), 4 * len(dwords.split()), chip)
        for text, address, dwords in _LISTING_LINE.findall(listing)
    }
