"""Turns machine code into instructions, by way of llvm-objdump's listing."""

import io
import re
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.emulator.flat import APERTURE_OPERANDS
from rocforge.gpu.chips import CHIPS, GFX1250

# "\ts_mov_b32 s0, 1      // 000000001900: BE800081"
_LISTING_LINE = re.compile(r"^\t(.+?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)", re.MULTILINE)
_UNDECODED_SCALED_WMMA = (".long 0xcc35", ".long 0xcc3a")
# Under s_set_vgpr_msb, the register that is meant follows the one that is encoded: "v1 /*v257*/"
_HIGH_VGPR = re.compile(r"v[\d:\[\].lh]+ ?/\*(v[^*]+)\*/")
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
        text = _HIGH_VGPR.sub(r"\1", text)
        mnemonic, _, rest = text.partition(" ")
        operands: list[str] = []
        modifiers: dict[str, str] = {}
        expects_operand = True
        for word, comma in _WORD.findall(rest):
            if expects_operand:
                operands.append(hex(APERTURE_OPERANDS[word]) if word in APERTURE_OPERANDS else word)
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
    code = bytearray(code_object)
    while True:
        instructions = _list(code, objdump, chip)
        if chip != GFX1250 or not _respell_scaled_wmma(code, instructions):
            return instructions


def _respell_scaled_wmma(code: bytearray, instructions: dict[int, Instruction]) -> bool:
    """Later compilers put 0 in an unused source field, where LLVM 22 decodes nothing but v0."""
    before = bytes(code)
    for address, instruction in instructions.items():
        if instruction.text.startswith(_UNDECODED_SCALED_WMMA):
            for offset in ELFFile(io.BytesIO(before)).address_offsets(address + 4, 4):
                (sources,) = struct.unpack_from("<I", code, offset)
                struct.pack_into("<I", code, offset, sources & ~(0x1FF << 18) | 0x100 << 18)
    return code != before


def _list(code_object: bytearray, objdump: Path, chip: str) -> dict[int, Instruction]:
    flags = ["--disassemble", "--disassemble-zeroes"]
    if chip == GFX1250:  # later compilers address halves of VGPRs, which LLVM 22 decodes on request
        flags.append("--mattr=+real-true16")
    with tempfile.NamedTemporaryFile(suffix=".hsaco") as file:
        file.write(code_object)
        file.flush()
        result = process.run([objdump, *flags, file.name], check=False)
    if result.exit_code:
        reason = result.stderr.strip().partition("\n")[0]
        raise UsageError(f"llvm-objdump cannot read the code object: {reason}", "compile it again")
    return {
        int(address, 16): Instruction.parse(text, int(address, 16), 4 * len(dwords.split()), chip)
        for text, address, dwords in _LISTING_LINE.findall(result.stdout)
    }
