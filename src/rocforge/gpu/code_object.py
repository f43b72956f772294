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

from rocforge.core.errors import UsageError, suggest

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
    type_name: str = ""  # in the kernel's source, where the metadata has it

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


class CodeObject:
    """A linked code object, parsed once."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(_BUNDLES):
            raise UsageError(
                "the file is an offload bundle, not a code object",
                "compile with --no-gpu-bundle-output, or extract it with clang-offload-bundler",
            )
        self.data = data
        self._kernels: dict[str, Kernel] = {}
        with parsing():
            self.elf = elf = ELFFile(io.BytesIO(data))
            if elf["e_machine"] != "EM_AMDGPU" or elf["e_type"] != "ET_DYN":
                raise UsageError("the file is not a linked AMDGPU code object", _RECOMPILE)
            if elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"] > len(data):
                raise ValueError("it is truncated")
            metadata = _read_metadata(elf)
            chip = _CHIP_IN_TARGET.search(metadata.get("amdhsa.target", ""))
            if not chip:
                raise UsageError("the code object does not say which chip it is for", _RECOMPILE)
            self.chip: str = chip[1]
            self._described = {kernel[".name"]: kernel for kernel in metadata["amdhsa.kernels"]}
            self._tables = [s for s in elf.iter_sections() if isinstance(s, SymbolTableSection)]

    def kernel(self, name: str) -> Kernel:
        if name not in self._described:
            hint = suggest(name, self._described) if self._described else "it has no kernels at all"
            raise UsageError(f"the code object has no kernel named {name}", hint)
        if name not in self._kernels:
            with parsing():
                self._kernels[name] = self._read_kernel(name, self._described[name])
        return self._kernels[name]

    def symbol(self, name: str, size: int | None = None) -> tuple[int, bytes] | None:
        """The address of a symbol and the bytes there: `size` of them, or else all of its own."""
        with parsing():
            for table in self._tables:
                if symbols := table.get_symbol_by_name(name):
                    address, section = symbols[0]["st_value"], symbols[0]["st_shndx"]
                    holder = self.elf.get_section(section)
                    data = holder.data()[address - holder["sh_addr"] :]
                    return address, data[: symbols[0]["st_size"] if size is None else size]
        return None

    def _read_kernel(self, name: str, kernel: Any) -> Kernel:
        if not (found := self.symbol(kernel[".symbol"], _DESCRIPTOR.size)):
            raise UsageError(f"the code object has no symbol {kernel['.symbol']}", _RECOMPILE)
        address, descriptor = found
        lds, scratch, entry, rsrc1, rsrc2, properties, preload = _DESCRIPTOR.unpack(descriptor)
        return Kernel(
            name=name,
            chip=self.chip,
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


@contextlib.contextmanager
def parsing() -> Iterator[None]:
    """Turns whatever goes wrong while a code object is being parsed into a `UsageError`."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # on damaged input, the parsers raise errors of any type
        raise UsageError(f"the code object is damaged or not ELF: {error}", _RECOMPILE) from error


def _read_parameters(kernel: Any) -> list[Parameter]:
    parameters = [
        Parameter(
            kind=str(arg[".value_kind"]),
            offset=operator.index(arg[".offset"]),
            size=operator.index(arg[".size"]),
            type_name=_read_type_name(arg),
        )
        for arg in kernel.get(".args", [])
    ]
    segment = kernel[".kernarg_segment_size"]
    fit = all(0 <= each.offset <= each.offset + each.size <= segment for each in parameters)
    if not (fit and 0 <= segment <= _MAX_KERNARG_BYTES):
        raise ValueError("the arguments do not fit their segment")
    return parameters


def _read_type_name(arg: Any) -> str:
    # Assembly may still have `.value_type`, which for a pointer is the type that it points to.
    of_value = arg.get(".value_type", "") if arg[".value_kind"] == "by_value" else ""
    return str(arg.get(".type_name", of_value))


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
