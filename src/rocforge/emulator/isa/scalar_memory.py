"""Loads from global memory into SGPRs."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.faults import unsupported
from rocforge.emulator.isa.formats import LOADS, Format
from rocforge.emulator.isa.operands import scalar_reader, sgprs
from rocforge.emulator.isa.table import CACHE_MODIFIERS, Execute, Table
from rocforge.emulator.wave import Wave


@dataclass(frozen=True)
class ScalarLoad:
    format: Format
    modifiers: Collection[str] = ("offset", "scale_offset", *CACHE_MODIFIERS)

    def decode(self, instruction: Instruction) -> Execute:
        destination, base, offset = instruction.operands
        registers, size = sgprs(destination), self.format.size
        read_base = scalar_reader(base, "u64")
        immediate = instruction.number("offset")
        if offset[0] in "-0123456789":
            immediate, offset = int(offset, 0), "null"
        read_offset = scalar_reader(offset, "u32")
        scale = size if "scale_offset" in instruction.modifiers else 1

        def execute(wave: Wave) -> None:
            address = read_base(wave) + read_offset(wave) * scale + immediate
            if address % min(size, 4):
                raise unsupported(f"a scalar load from the unaligned address {address:#x}")
            data = wave.workgroup.memory.view(address, size)
            wave.sgpr[registers] = self.format.to_dwords(data[np.newaxis])[0].tolist()

        return execute


_FORMATS = {**LOADS, "b256": Format("u4", 8), "b512": Format("u4", 16)}

TABLE: Table = {f"s_load_{name}": ScalarLoad(format) for name, format in _FORMATS.items()}
