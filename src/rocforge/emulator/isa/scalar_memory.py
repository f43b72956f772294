"""Loads from global memory into SGPRs."""

from collections.abc import Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import CACHE_POLICY, GLOBAL, read_resource
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.formats import DWORDS, WIDENING, Format
from rocforge.emulator.isa.operands import read, sgprs
from rocforge.emulator.isa.table import Table
from rocforge.emulator.native.interface import Code
from rocforge.gpu.faults import unsupported


@dataclass(frozen=True)
class ScalarLoad:
    format: Format
    is_from_buffer: bool
    modifiers: Collection[str] = ("offset", "scale_offset", *CACHE_POLICY)

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        destination, base, offset = instruction.operands
        access = GLOBAL.begin(instruction, e, self.format, is_load=True)
        if offset[0] in "-0123456789":
            access.offset, offset = int(offset, 0), "null"
        start = read(e, offset, "u32").to("u64") * access.scale
        if self.is_from_buffer:
            buffer = read_resource(instruction, e, base)
            fault = unsupported("a scalar load from a buffer resource with a stride")
            e.notice(fault, when=buffer.stride)
            access.base, access.limit = (
                e.place(buffer.base + start),
                e.place(buffer.records - start),
            )
            access.has_limit = True
        else:
            access.base = e.place(read(e, base, "u64") + start)
        access.result = e.writing(sgprs(destination).start, self.format.count)
        e.operate(Code.SCALAR_LOAD, access)


_FORMATS = {**WIDENING, **DWORDS, "b256": Format(32), "b512": Format(64)}

TABLE: Table = {
    f"{verb}_{name}": ScalarLoad(format, verb == "s_buffer_load")
    for verb in ("s_load", "s_buffer_load")
    for name, format in _FORMATS.items()
}
