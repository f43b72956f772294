"""Maps a code object into global memory, where a kernel finds its constant tables and globals."""

import numpy as np
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from rocforge.core.errors import UsageError
from rocforge.emulator.memory import Bytes, GlobalMemory
from rocforge.gpu.code_object import CodeObject, parsing

_MAX_IMAGE_BYTES = 1 << 32
_R_AMDGPU_RELATIVE64 = 13
# For R_AMDGPU_ABS32_LO, ABS32_HI, ABS64 and ABS32: the bytes of the address that are written.
_ABSOLUTE = {1: slice(0, 4), 2: slice(4, 8), 3: slice(0, 8), 6: slice(0, 4)}


def load_image(code_object: CodeObject, memory: GlobalMemory, address: int | None = None) -> int:
    """Maps the segments, and returns what to add to an address in the file."""
    elf = code_object.elf
    with parsing():
        size = code_object.image_bytes()
        if size > _MAX_IMAGE_BYTES:
            raise ValueError(f"its segments take {size} bytes")
        image = np.zeros(size, np.uint8)
        for segment in elf.iter_segments("PT_LOAD"):
            _write(image, segment["p_vaddr"], segment.data())
        base = memory.allocate("the code object", image, address=address)
        for section in elf.iter_sections():
            # The other sections of relocations are the linker's, and have been applied.
            if isinstance(section, RelocationSection) and section.name == ".rela.dyn":
                _relocate(elf, section, image, base)
        return base


def _relocate(elf: ELFFile, section: RelocationSection, image: Bytes, base: int) -> None:
    symbols = elf.get_section(section["sh_link"])
    for relocation in section.iter_relocations():
        kind, value = relocation["r_info_type"], base + relocation["r_addend"]
        if kind in _ABSOLUTE and isinstance(symbols, SymbolTableSection):
            symbol = symbols.get_symbol(relocation["r_info_sym"])
            if symbol["st_shndx"] != "SHN_UNDEF":
                value += symbol["st_value"]
            elif symbol["st_info"]["bind"] == "STB_WEAK":
                value -= base
            else:
                raise UsageError(
                    f"the code object uses {symbol.name}, but does not define it",
                    "link the library that has it, such as ROCm's device libraries",
                )
        elif kind != _R_AMDGPU_RELATIVE64:
            raise ValueError(f"it has a dynamic relocation of type {kind}")
        data = value.to_bytes(8, "little", signed=True)[_ABSOLUTE.get(kind, slice(8))]
        _write(image, relocation["r_offset"], data)


def _write(image: Bytes, offset: int, data: bytes) -> None:
    image[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
