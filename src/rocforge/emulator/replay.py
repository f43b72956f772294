"""Checks that an access keeps its sources until xcnt says that it will not be replayed.

A replay follows only a page fault, so these are warnings. Every branch drains xcnt, and so one
block of code is all that has to be looked at.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.hazards import SCALAR_MEMORY, VECTOR_MEMORY, Finding
from rocforge.emulator.isa.emitter import Translation
from rocforge.emulator.isa.syntax import register_name
from rocforge.emulator.native.interface import Slot
from rocforge.gpu.faults import Fault, WarningKind

_REPLAYS_GROUPS = 1 << 25  # in MODE
_DRAINS = re.compile(r"s_(barrier|sendmsg|[gs]etreg|set_vgpr_msb|wait_idle|get_barrier)")
_WAIT = re.compile(r"s_wait_(xcnt|loadcnt|storecnt|asynccnt|kmcnt)")


class _Access(NamedTuple):
    address: int
    counter: str
    sources: set[int]


class Replays:
    def __init__(self) -> None:
        self._pending: list[_Access] = []

    def check(self, instruction: Instruction, translation: Translation) -> Iterator[Finding]:
        name = instruction.mnemonic
        if not translation.mode & _REPLAYS_GROUPS:
            return
        is_vector, is_scalar = name.startswith(VECTOR_MEMORY), name.startswith(SCALAR_MEMORY)
        if self._pending:
            was_scalar = self._pending[0].counter == "kmcnt"
            if _DRAINS.match(name) or (is_vector if was_scalar else is_scalar):
                self._pending = []
            elif wait := _WAIT.match(name):
                count = int(instruction.operands[0], 0)
                self._wait(wait[1], count >> 8 if name.endswith("_dscnt") else count)
            elif not is_vector:
                yield from self._overwrites(translation.writes)
            elif overwritten := [
                n for n, each in enumerate(self._pending) if each.sources & translation.writes
            ]:  # a load may do that, as it then follows their translation
                del self._pending[: overwritten[-1] + 1]
            elif name.startswith(("global_atomic", "flat_atomic")):
                message = "an atomic is issued while an earlier access may be replayed with it"
                fault = Fault(WarningKind.REPLAY, message, "put s_wait_xcnt 0 before it")
                yield Finding(fault, True, self._pending[-1].address)
        if is_scalar or (is_vector and translation.operations and "_inv" not in name):
            counter = "kmcnt" if is_scalar else "loadcnt" if translation.writes else "storecnt"
            sources = {s for s in translation.reads if s < Slot.SCC or s >= Slot.VGPR0}
            sources |= {Slot.EXEC} if is_vector and sources else set()
            counter = "asynccnt" if "async" in name else counter
            self._pending.append(_Access(instruction.address, counter, sources))

    def _wait(self, counter: str, keep: int) -> None:
        """Vector accesses are translated in order, so a finished one vouches for all before it."""
        if keep and self._pending[0].counter == "kmcnt":
            return
        counted = [n for n, each in enumerate(self._pending) if counter in ("xcnt", each.counter)]
        if len(counted) > keep:
            del self._pending[: counted[-1 - keep] + 1]

    def _overwrites(self, writes: set[int]) -> Iterator[Finding]:
        for access in self._pending:
            if lost := access.sources & writes:
                name = register_name(min(lost))
                message = f"{name} is overwritten while an access that used it may be replayed"
                fault = Fault(WarningKind.REPLAY, message, "put s_wait_xcnt 0 before it")
                yield Finding(fault, True, access.address)
                self._pending.remove(access)  # once is enough
                return
