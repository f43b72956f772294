"""Reads a kernel's metadata and descriptor from an AMDGPU code object."""

import io
import struct
from dataclasses import dataclass
from typing import Any

import msgpack
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection, SymbolTableSection

from rocforge.errors import UsageError, suggest

CHIP = "gfx1250"

# LDS bytes, scratch bytes, entry offset, rsrc2, code properties and kernarg preload.
_DESCRIPTOR = struct.Struct("<II8xq28xIHH4x")
_RECOMPILE = "pass a linked code object (.hsaco) of version 5 or 6"


@dataclass(frozen=True)
class Parameter:
    """A slot in the kernarg segment. `kind` is the metadata's `.value_kind`."""

    kind: str
    offset: int
    size: int

    @property
    def is_hidden(self) -> bool:
        return self.kind.startswith("hidden_")


@dataclass(frozen=True)
class Kernel:
    name: str
    parameters: list[Parameter]
    kernarg_bytes: int
    max_block_threads: int
    required_block: tuple[int, ...]
    entry: int
    lds_bytes: int
    scratch_bytes: int
    rsrc2: int
    properties: int
    preload: int


def read_kernel(code_object: bytes, name: str) -> Kernel:
    try:
        return _read_kernel(ELFFile(io.BytesIO(code_object)), name)
    except (ELFError, KeyError, ValueError, struct.error) as error:
        raise UsageError(f"the code object is damaged or not ELF: {error}", _RECOMPILE) from error


def _read_kernel(elf: ELFFile, name: str) -> Kernel:
    if elf["e_machine"] != "EM_AMDGPU" or elf["e_type"] != "ET_DYN":
        raise UsageError("the file is not a linked AMDGPU code object", _RECOMPILE)
    metadata = _read_metadata(elf)
    target = metadata["amdhsa.target"]
    if CHIP not in target.replace(":", "-").split("-"):
        raise UsageError(f"the code object is for {target}", f"compile it for {CHIP}")
    kernels = {kernel[".name"]: kernel for kernel in metadata["amdhsa.kernels"]}
    if name not in kernels:
        raise UsageError(f"the code object has no kernel named {name}", suggest(name, kernels))

    kernel = kernels[name]
    address, descriptor = _read_symbol(elf, kernel[".symbol"], _DESCRIPTOR.size)
    lds_bytes, scratch_bytes, entry, rsrc2, properties, preload = _DESCRIPTOR.unpack(descriptor)
    return Kernel(
        name=name,
        parameters=[
            Parameter(arg[".value_kind"], arg[".offset"], arg[".size"])
            for arg in kernel.get(".args", [])
        ],
        kernarg_bytes=kernel[".kernarg_segment_size"],
        max_block_threads=kernel[".max_flat_workgroup_size"],
        required_block=tuple(kernel.get(".reqd_workgroup_size", ())),
        entry=address + entry,
        lds_bytes=lds_bytes,
        scratch_bytes=scratch_bytes,
        rsrc2=rsrc2,
        properties=properties,
        preload=preload,
    )


def _read_metadata(elf: ELFFile) -> Any:
    for section in elf.iter_sections():
        if isinstance(section, NoteSection):
            for note in section.iter_notes():
                if note["n_name"] == "AMDGPU":
                    return msgpack.unpackb(note["n_descdata"])
    raise UsageError("the code object has no AMDGPU metadata", _RECOMPILE)


def _read_symbol(elf: ELFFile, name: str, size: int) -> tuple[int, bytes]:
    """The address of a symbol, and the bytes there."""
    for table in elf.iter_sections():
        if isinstance(table, SymbolTableSection) and (symbols := table.get_symbol_by_name(name)):
            address = symbols[0]["st_value"]
            section = elf.get_section(symbols[0]["st_shndx"])
            return address, section.data()[address - section["sh_addr"] :][:size]
    raise UsageError(f"the code object has no symbol {name}", _RECOMPILE)
