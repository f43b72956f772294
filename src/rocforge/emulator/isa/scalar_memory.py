"""Loads from global memory into SGPRs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import CACHE_POLICY
from rocforge.emulator.isa.formats import DWORDS, WIDENING, Format, dwords
from rocforge.emulator.isa.operands import scalar_reader, sgprs
from rocforge.emulator.isa.resource import resource_reader
from rocforge.emulator.isa.table import Execute, Table
from rocforge.emulator.storage import JUNK_BYTE, Bytes
from rocforge.emulator.wave import Wave
from rocforge.gpu.faults import unsupported

# Reads some bytes at an offset from the instruction's base.
_Fetch = Callable[[Wave, int], Bytes]


@dataclass(frozen=True)
class ScalarLoad:
    format: Format
    fetcher: Callable[[Instruction, int], _Fetch]
    modifiers: Collection[str] = ("offset", "scale_offset", *CACHE_POLICY)

    def decode(self, instruction: Instruction) -> Execute:
        destination, _, offset = instruction.operands
        registers, dtype = sgprs(destination), self.format.dtype
        fetch = self.fetcher(instruction, self.format.size)
        immediate = instruction.number("offset")
        if offset[0] in "-0123456789":
            immediate, offset = int(offset, 0), "null"
        read_offset = scalar_reader(offset, "u32")
        scale = self.format.size if "scale_offset" in instruction.modifiers else 1

        def execute(wave: Wave) -> None:
            data = fetch(wave, read_offset(wave) * scale + immediate)
            wave.sgpr[registers] = data.view(dtype).astype(np.uint32).tolist()

        return execute


def _from_address(instruction: Instruction, size: int) -> _Fetch:
    read_base = scalar_reader(instruction.operands[1], "u64")

    def fetch(wave: Wave, offset: int) -> Bytes:
        address = (read_base(wave) + offset) % 2**64
        _check_alignment(address, size)
        # LLVM widens a load up to its alignment, which cannot cross a page but can a buffer's end.
        data = wave.workgroup.memory.view(address, size, may_be_short=address % size == 0)
        if len(data) < size:
            return np.pad(data, (0, size - len(data)), constant_values=JUNK_BYTE)
        return data

    return fetch


def _from_buffer(instruction: Instruction, size: int) -> _Fetch:
    read_resource = resource_reader(instruction.operands[1], instruction.chip)

    def fetch(wave: Wave, offset: int) -> Bytes:
        resource = read_resource(wave)
        _check_alignment(resource.base + offset, size)
        if resource.stride:
            raise unsupported("a scalar load from a buffer resource with a stride")
        return resource.load(np.array([offset]), size).ravel()

    return fetch


def _check_alignment(address: int, size: int) -> None:
    if address % min(size, 4):
        raise unsupported(f"a scalar load from the unaligned address {address:#x}")


_FORMATS = {**WIDENING, **DWORDS, "b256": dwords(32), "b512": dwords(64)}

TABLE: Table = {
    f"{verb}_{name}": ScalarLoad(format, fetcher)
    for verb, fetcher in {"s_load": _from_address, "s_buffer_load": _from_buffer}.items()
    for name, format in _FORMATS.items()
}
