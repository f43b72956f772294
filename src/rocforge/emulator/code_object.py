"""Reads a kernel's metadata and descriptor from a code object for any AMD GPU."""

import contextlib
import io
import operator
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgpack
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection, SymbolTableSection

from rocforge.errors import UsageError, suggest

# LDS bytes, scratch bytes, entry offset, rsrc1, rsrc2, code properties and kernarg preload.
_DESCRIPTOR = struct.Struct("<II8xq24xIIHH4x")
# The chip ends the target, but for features: amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-
_CHIP_IN_TARGET = re.compile(r"-(gfx[0-9a-z-]+)(?:[:+]|$)")
_BUNDLES = (b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")
_MAX_KERNARG_BYTES = 1 << 20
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
    """`required_block` and `cluster` are empty unless the kernel was compiled for one size."""

    name: str
    chip: str
    parameters: list[Parameter]
    kernarg_bytes: int
    max_block_threads: int
    required_block: tuple[int, ...]
    cluster: tuple[int, ...]
    has_dynamic_stack: bool
    entry: int
    lds_bytes: int
    scratch_bytes: int
    rsrc1: int
    rsrc2: int
    properties: int
    preload: int


@contextlib.contextmanager
def open_elf(code_object: bytes) -> Iterator[ELFFile]:
    """Whatever goes wrong while the file is being parsed becomes a `UsageError`."""
    if code_object.startswith(_BUNDLES):
        raise UsageError(
            "the file is an offload bundle, not a code object",
            "compile with --no-gpu-bundle-output, or extract it with clang-offload-bundler",
        )
    try:
        yield ELFFile(io.BytesIO(code_object))
    except UsageError:
        raise
    except Exception as error:  # on damaged input, the parsers raise errors of any type
        raise UsageError(f"the code object is damaged or not ELF: {error}", _RECOMPILE) from error


def read_kernel(code_object: bytes, name: str) -> Kernel:
    with open_elf(code_object) as elf:
        if elf["e_machine"] != "EM_AMDGPU" or elf["e_type"] != "ET_DYN":
            raise UsageError("the file is not a linked AMDGPU code object", _RECOMPILE)
        if elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"] > len(code_object):
            raise ValueError("it is truncated")
        return _read_kernel(elf, name)


def _read_kernel(elf: ELFFile, name: str) -> Kernel:
    metadata = _read_metadata(elf)
    chip = _CHIP_IN_TARGET.search(metadata.get("amdhsa.target", ""))
    if not chip:
        raise UsageError("the code object does not say which chip it is for", _RECOMPILE)
    kernels = {kernel[".name"]: kernel for kernel in metadata["amdhsa.kernels"]}
    if name not in kernels:
        hint = suggest(name, kernels) if kernels else "it has no kernels at all"
        raise UsageError(f"the code object has no kernel named {name}", hint)

    kernel = kernels[name]
    address, descriptor = _read_symbol(elf, kernel[".symbol"], _DESCRIPTOR.size)
    lds, scratch, entry, rsrc1, rsrc2, properties, preload = _DESCRIPTOR.unpack(descriptor)
    return Kernel(
        name=name,
        chip=chip[1],
        parameters=_read_parameters(kernel),
        kernarg_bytes=operator.index(kernel[".kernarg_segment_size"]),
        max_block_threads=operator.index(kernel[".max_flat_workgroup_size"]),
        required_block=_read_sizes(kernel, ".reqd_workgroup_size"),
        cluster=_read_sizes(kernel, ".cluster_dims"),
        has_dynamic_stack=bool(kernel.get(".uses_dynamic_stack")),
        entry=address + entry,
        lds_bytes=lds,
        scratch_bytes=scratch,
        rsrc1=rsrc1,
        rsrc2=rsrc2,
        properties=properties,
        preload=preload,
    )


def _read_parameters(kernel: Any) -> list[Parameter]:
    parameters = [
        Parameter(str(arg[".value_kind"]), *map(operator.index, (arg[".offset"], arg[".size"])))
        for arg in kernel.get(".args", [])
    ]
    segment = kernel[".kernarg_segment_size"]
    fit = all(0 <= each.offset <= each.offset + each.size <= segment for each in parameters)
    if not (fit and 0 <= segment <= _MAX_KERNARG_BYTES):
        raise ValueError("the arguments do not fit their segment")
    return parameters


def _read_sizes(kernel: Any, key: str) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, kernel.get(key, ())))
    if not any(sizes):
        return ()
    if len(sizes) != 3 or min(sizes) < 1:
        raise ValueError(f"{key} is {sizes}")
    return sizes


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
