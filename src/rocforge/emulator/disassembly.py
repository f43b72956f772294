"""Turns machine code into instructions, by way of llvm-objdump's listing."""

import functools
import io
import re
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.gpu.chips import CHIPS, GFX1250

# "\ts_mov_b32 s0, 1      // 000000001900: BE800081"
_LISTING_LINE = re.compile(r"^\t(.+?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)", re.MULTILINE)
_UNDECODED_SCALED_WMMA = (".long 0xcc35", ".long 0xcc3a")
_UNDECODED_TENSOR = re.compile(r"\.long 0xd0[37]1[04]0")
# The listing guesses at banks in comments, such as "v1 /*v257*/". `isa.banks` knows them.
_COMMENT = re.compile(r" ?/\*.*?\*/")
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
        return cls(*_split(text), address, size, chip)

    @property
    def lanes(self) -> int:
        return CHIPS[self.chip].lanes

    def number(self, modifier: str) -> int:
        """The value of a numeric modifier. The listing leaves out those that are 0."""
        return int(self.modifiers.get(modifier, "0"), 0)


@functools.lru_cache(maxsize=1 << 14)
def _split(text: str) -> tuple[str, str, list[str], dict[str, str]]:
    text = _COMMENT.sub("", text)
    mnemonic, _, rest = text.partition(" ")
    operands: list[str] = []
    modifiers: dict[str, str] = {}
    expects_operand = not rest.startswith("scope:")
    for word, comma in _WORD.findall(rest):
        if expects_operand:
            operands.append(word)
        else:
            name, _, value = word.replace("(", ":").partition(":")
            modifiers[name] = value.rstrip(")")
        expects_operand = bool(comma)
    if mnemonic.startswith("buffer_") and operands[:1] in (["sc0"], ["sc1"]):
        modifiers[operands.pop()] = ""
    return text, mnemonic, operands, modifiers


def disassemble(
    code_object: bytes, objdump: Path, chip: str, span: range | None = None
) -> dict[int, Instruction]:
    """The instructions of a code object, or of a span of its addresses, by address."""
    code = bytearray(code_object)
    while True:
        instructions = _list(code, objdump, chip, span)
        if chip != GFX1250 or not _respell(code, instructions):
            return instructions


def _respell(code: bytearray, instructions: dict[int, Instruction]) -> bool:
    """Other compilers put 0 in unused fields, where LLVM 22 decodes nothing but its own choice."""
    before = bytes(code)
    for address, instruction in instructions.items():
        is_wmma = instruction.text.startswith(_UNDECODED_SCALED_WMMA)
        if not (is_wmma or _UNDECODED_TENSOR.match(instruction.text)):
            continue
        for offset in _offsets(before, address):
            first, second = struct.unpack_from("<II", code, offset)
            if is_wmma:
                second = second & ~(0x1FF << 18) | 0x100 << 18
            else:
                first, second = first | 0x00400001, second & 0xFFFFFF | 0x7C000000
            struct.pack_into("<II", code, offset, first, second)
    return code != before


def _offsets(code_object: bytes, address: int) -> list[int]:
    return list(ELFFile(io.BytesIO(code_object)).address_offsets(address, 8))


def _list(
    code_object: bytearray, objdump: Path, chip: str, span: range | None
) -> dict[int, Instruction]:
    flags = ["--disassemble", "--disassemble-zeroes"]
    if span:
        flags += [f"--start-address={span.start}", f"--stop-address={span.stop}"]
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
