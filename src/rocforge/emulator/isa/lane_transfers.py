"""Copies between global memory and LDS in which each lane moves a few bytes, asynchronously."""

from collections.abc import Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import GLOBAL, LDS, Addressing
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.formats import DWORDS, Format
from rocforge.emulator.isa.operands import read, vgprs
from rocforge.emulator.isa.table import Special, Table
from rocforge.emulator.native.interface import Code, Counter, Mark, Scalar, Slot


@dataclass(frozen=True)
class AsyncCopy:
    """Each lane has an address in both memories, and the offset is added to both."""

    size: int
    is_load: bool
    modifiers: Collection[str] = GLOBAL.modifiers

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        operands = instruction.operands
        in_lds, *in_global = operands if self.is_load else (operands[1], *operands[::2])
        if instruction.mnemonic.startswith("cluster_"):
            e.operate(Code.MULTICAST, Scalar(slot=Slot.M0))
        access = GLOBAL.access(instruction, e, in_global, Format(self.size), self.is_load)
        access.counter = Counter.ASYNC_LOAD if self.is_load else Counter.ASYNC_STORE
        access.marks |= 0 if self.is_load else Mark.WRITES.value
        access.lds_address = e.place(read(e, in_lds, "u32") + access.offset)
        access.lds_size = self.size
        e.operate(Code.COPY, access)


@dataclass(frozen=True)
class DirectLoad:
    """The form of gfx950: the lanes write one after another, from M0 on, and at least a dword."""

    space: Addressing
    format: Format

    @property
    def modifiers(self) -> Collection[str]:
        return (*self.space.modifiers, "lds")

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        access = self.space.access(instruction, e, instruction.operands, self.format, is_load=True)
        step = 4 if self.format.size <= 4 else 16
        start = (read(e, "m0", "u32") & 0x3FFFC) + instruction.number("offset")
        access.lds_address, access.lds_size = e.place(step * e.lane + start), max(access.size, 4)
        e.operate(Code.COPY, access)


def _arrive_later(instruction: Instruction, e: Emitter) -> None:
    """Each active lane arrives once, when the wave's earlier asynchronous loads have finished."""
    access = LDS.access(instruction, e, instruction.operands, DWORDS["b64"], is_load=True)
    access.counter = Counter.ASYNC_LOAD
    e.operate(Code.ARRIVE, access)


def _arrive_now(instruction: Instruction, e: Emitter) -> None:
    result, address, count = instruction.operands
    access = LDS.access(instruction, e, [address], DWORDS["b64"], is_load=True)
    access.returns, access.result = True, e.writing(vgprs(result).start, 2)
    access.data = e.reading(vgprs(count).start)
    e.operate(Code.ARRIVE, access)


_VERBS = {
    "global_load_async_to": True,
    "cluster_load_async_to": True,
    "global_store_async_from": False,
}

TABLE: Table = {
    **{
        f"{verb}_lds_b{8 * size}": AsyncCopy(size, is_load)
        for verb, is_load in _VERBS.items()
        for size in (1, 4, 8, 16)
    },
    "ds_atomic_async_barrier_arrive_b64": Special(_arrive_later, LDS.modifiers),
    "ds_atomic_barrier_arrive_rtn_b64": Special(_arrive_now, LDS.modifiers),
}
