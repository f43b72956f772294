"""Loads in which each lane reads from its own address, and the lanes then trade elements."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import GLOBAL, LDS, Addressing
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.formats import Format
from rocforge.emulator.isa.operands import vgprs
from rocforge.emulator.isa.table import Table
from rocforge.emulator.native.interface import Code
from rocforge.gpu.faults import Fault, FaultKind, unsupported


@dataclass(frozen=True)
class TransposingLoad:
    """Element n of a lane's result is element `lane % count` of what `source(lane, n)` read."""

    space: Addressing
    count: int
    bits: int
    source: Callable[[int, int], int]

    @property
    def modifiers(self) -> Collection[str]:
        return self.space.modifiers

    @property
    def _unit(self) -> int:
        """Elements that are not whole bytes are moved two bits at a time."""
        return 2 if self.bits % 8 else self.bits

    @functools.cached_property
    def _order(self) -> tuple[int, ...]:
        units = self.bits // self._unit
        return tuple(
            (self.source(lane, n) * self.count + lane % self.count) * units + part
            for lane in range(64)
            for n in range(self.count)
            for part in range(units)
        )

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        format, (result, *address) = Format(self.count * self.bits // 8), instruction.operands
        access = self.space.access(instruction, e, address, format, is_load=True)
        access.order, access.unit = e.constants.table(self._order, "H"), self._unit
        access.result = e.writing(vgprs(result).start, format.count)
        if self.space is LDS and e.lanes == 32:
            access.all_lanes = True
            message = f"{instruction.mnemonic} runs with inactive lanes, and loads them too"
            hint = "keep the branch that skips it, and use whole waves"
            e.notice(Fault(FaultKind.ERRATUM, message, hint), is_warning=True, when=e.exec != -1)
        else:
            fault = unsupported(f"{instruction.mnemonic} with only some lanes active")
            e.notice(fault, when=(e.exec != 0) & (e.exec != -1))
        e.operate(Code.LOAD, access)


def _in_eights(lane: int, n: int) -> int:
    return lane // 8 * 8 + n


def _in_sixteens(lane: int, n: int) -> int:
    return lane // 16 * 16 + n


TABLE: Table = {
    "ds_load_tr16_b128": TransposingLoad(LDS, 8, 16, _in_eights),
    "ds_load_tr8_b64": TransposingLoad(
        LDS, 8, 8, lambda lane, n: lane // 16 * 16 + lane // 8 % 2 * 4 + n % 4 + n // 4 * 8
    ),
    "ds_load_tr4_b64": TransposingLoad(
        LDS, 16, 4, lambda lane, n: lane // 16 * 8 + n % 8 + n // 8 * 16
    ),
    "ds_load_tr6_b96": TransposingLoad(
        LDS, 16, 6, lambda lane, n: lane // 16 * 4 + n % 4 + n // 4 * 8
    ),
    "global_load_tr16_b128": TransposingLoad(GLOBAL, 8, 16, _in_eights),
    "global_load_tr8_b64": TransposingLoad(GLOBAL, 8, 8, _in_eights),
    # gfx950
    "ds_read_b64_tr_b16": TransposingLoad(
        LDS, 4, 16, lambda lane, n: lane // 16 * 16 + 4 * n + lane % 16 // 4
    ),
    "ds_read_b64_tr_b8": TransposingLoad(
        LDS, 8, 8, lambda lane, n: lane // 16 * 16 + 2 * n + lane % 16 // 8
    ),
    "ds_read_b64_tr_b4": TransposingLoad(LDS, 16, 4, _in_sixteens),
    "ds_read_b96_tr_b6": TransposingLoad(LDS, 16, 6, _in_sixteens),
}
