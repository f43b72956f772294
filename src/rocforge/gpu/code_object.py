"""Reads a kernel's metadata and descriptor from a code object for any AMD GPU."""

import contextlib
import io
import operator
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgpack
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection, SymbolTableSection

from rocforge.core.errors import UsageError, suggest
from rocforge.gpu import bundles
from rocforge.gpu.chips import GFX950, GFX1250

# LDS bytes, scratch bytes, entry offset, rsrc3, rsrc1, rsrc2, code properties and kernarg preload.
_DESCRIPTOR = struct.Struct("<II8xq20xIIIHH4x")
# The chip ends the target, but for features: amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-
_CHIP_IN_TARGET = re.compile(r"-(gfx[0-9a-z-]+)(?:[:+]|$)")
# By the low byte of the ELF header's flags, for metadata that names no target.
_CHIPS_BY_MACHINE = {0x49: GFX1250, 0x4F: GFX950}
_ANY_CLUSTER = (1024, 1024, 1024)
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
    rsrc3: int
    properties: int
    preload: int


class CodeObject:
    """A linked code object, parsed once. Of an offload bundle, that for the first chip it has."""

    def __init__(self, data: bytes, chips: Sequence[str] = (GFX1250, GFX950)) -> None:
        with parsing():
            data = bundles.extract(data, chips)
        self.data = data
        self._kernels: dict[str, Kernel] = {}
        with parsing():
            self.elf = elf = ELFFile(io.BytesIO(data))
            if elf["e_machine"] != "EM_AMDGPU" or elf["e_type"] != "ET_DYN":
                raise UsageError("the file is not a linked AMDGPU code object", _RECOMPILE)
            if elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"] > len(data):
                raise ValueError("it is truncated")
            metadata = _read_metadata(elf)
            target = _CHIP_IN_TARGET.search(metadata.get("amdhsa.target", ""))
            chip = target[1] if target else _CHIPS_BY_MACHINE.get(elf["e_flags"] & 0xFF)
            if not chip:
                raise UsageError("the code object does not say which chip it is for", _RECOMPILE)
            self.chip: str = chip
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

    def variables(self) -> dict[str, slice]:
        """The addresses of each global variable and constant."""
        with parsing():
            return {
                s.name: slice(s["st_value"], s["st_value"] + s["st_size"])
                for table in self._tables
                for s in table.iter_symbols()
                if s["st_info"]["type"] == "STT_OBJECT" and s["st_shndx"] != "SHN_UNDEF"
            }

    def code_ranges(self) -> list[range]:
        """The addresses of the sections that hold machine code."""
        with parsing():
            code = [s for s in self.elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]
            return [range(s["sh_addr"], s["sh_addr"] + s["sh_size"]) for s in code]

    def image_bytes(self) -> int:
        """The size of the one piece of memory into which its segments are loaded."""
        with parsing():
            return max(
                each["p_vaddr"] + each["p_memsz"] for each in self.elf.iter_segments("PT_LOAD")
            )

    def function_starts(self) -> list[int]:
        with parsing():
            symbols = [symbol for table in self._tables for symbol in table.iter_symbols()]
            return sorted({s["st_value"] for s in symbols if s["st_info"]["type"] == "STT_FUNC"})

    def _read_kernel(self, name: str, kernel: Any) -> Kernel:
        if not (found := self.symbol(kernel[".symbol"], _DESCRIPTOR.size)):
            raise UsageError(f"the code object has no symbol {kernel['.symbol']}", _RECOMPILE)
        address, descriptor = found
        lds, scratch, entry, *resources, properties, preload = _DESCRIPTOR.unpack(descriptor)
        rsrc3, rsrc1, rsrc2 = resources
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
            rsrc3=rsrc3,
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
    if not any(sizes) or sizes == _ANY_CLUSTER:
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
