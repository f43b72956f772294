"""Checks the `s_wait_alu` that expert scheduling mode needs. Triton turns that mode on.

In it, hardware no longer orders a memory instruction's use of VGPRs against other instructions.
`va_vdst` counts the VALU instructions that have not finished, and `vm_vsrc` the memory instructions
that have not read their sources. Only LLVM describes this, so these are warnings.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.hazards import VECTOR_MEMORY, Finding
from rocforge.emulator.isa.emitter import Translation
from rocforge.emulator.isa.syntax import register_name
from rocforge.emulator.native.interface import Slot
from rocforge.gpu.faults import Fault, FaultKind

# Instructions keep their order within a unit. Each has a counter, which can hold only so many.
_COUNTERS = {"valu": "va_vdst", "ds": "vm_vsrc", "vector": "vm_vsrc"}
_MOST = {"va_vdst": 15, "vm_vsrc": 7}
_FIELD = re.compile(r"depctr_(va_vdst|vm_vsrc)\((\d+)\)")
_VGPR0 = int(Slot.VGPR0)


class _Use(NamedTuple):
    """An instruction, and its place in its unit's sequence."""

    address: int
    unit: str
    number: int


class Dependencies:
    """What the instructions so far may still be doing to VGPRs."""

    def __init__(self) -> None:
        self._issued: Counter[str] = Counter()
        self._done: Counter[str] = Counter()
        self._valu_writes: dict[int, _Use] = {}
        self._valu_reads: dict[int, _Use] = {}
        self._memory_reads: dict[int, _Use] = {}
        self._accesses: dict[str, tuple[_Use, ...]] = {}  # by the counter of their completion

    def check(self, instruction: Instruction, translation: Translation) -> list[Finding]:
        name = instruction.mnemonic
        if name.startswith("s_wait_"):
            self._wait(instruction)
        if not (unit := _unit_of(name)):
            return []
        reads, writes = (
            [slot for slot in slots if slot >= _VGPR0]
            for slots in (translation.reads, translation.writes)
        )
        is_valu = unit == "valu"
        conflicts = [("overwrites", "read", self._memory_reads, writes)]
        if not is_valu:
            conflicts += [
                ("reads", "written", self._valu_writes, reads),
                ("overwrites", "written", self._valu_writes, writes),
                ("overwrites", "read", self._valu_reads, writes),
            ]
        findings = [found for each in conflicts for found in self._first(name, unit, *each)]
        self._issued[unit] += 1
        self._finish(unit, self._issued[unit] - _MOST[_COUNTERS[unit]])
        use = _Use(instruction.address, unit, self._issued[unit])
        if is_valu:
            self._valu_reads.update(dict.fromkeys(reads, use))
            self._valu_writes.update(dict.fromkeys(writes, use))
        else:
            self._memory_reads.update(dict.fromkeys(reads, use))
            for counter in _completions_of(name, bool(writes)):
                self._accesses[counter] = (*self._accesses.get(counter, ())[-63:], use)
        return findings

    def check_beyond(self, code: Iterable[tuple[Instruction, Translation]]) -> dict[int, Finding]:
        """By address, where the code after a branch meets what is still under way here."""
        later, found, seen = self._copy(), {}, set()
        for instruction, translation in code:
            if not self._issued - later._done:
                break
            for finding in later.check(instruction, translation):
                if finding.earlier not in seen:
                    found[instruction.address] = finding
            seen.add(instruction.address)
        return found

    def _copy(self) -> "Dependencies":
        other = Dependencies()
        for name, table in vars(self).items():
            vars(other)[name] = table.copy()
        return other

    def _first(
        self, name: str, unit: str, verb: str, done: str, uses: dict[int, _Use], slots: list[int]
    ) -> Iterator[Finding]:
        for slot in sorted(uses.keys() & slots):
            use = uses[slot]
            if use.unit != unit and use.number > self._done[use.unit]:
                self._finish(use.unit, use.number)  # once is enough
                message = (
                    f"{name} {verb} {register_name(slot)}, which an earlier instruction may not "
                    f"have {done} yet in expert scheduling mode"
                )
                hint = f"put s_wait_alu depctr_{_COUNTERS[use.unit]}(0) before it"
                yield Finding(Fault(FaultKind.HAZARD, message, hint), True, use.address)
                return

    def _wait(self, instruction: Instruction) -> None:
        name = instruction.mnemonic.removeprefix("s_wait_")
        if name in ("alu", "idle"):
            fields = dict(_FIELD.findall(instruction.text))
            for unit, counter in _COUNTERS.items():
                if name == "idle" or counter in fields:
                    self._finish(unit, self._issued[unit] - int(fields.get(counter, 0)))
            return
        # An access that has finished, or cannot be replayed, has read its sources.
        counts = int(instruction.operands[0], 0)
        for position, counter in enumerate(reversed(name.split("_"))):
            keep, accesses = counts >> 8 * position & 0x3F, self._accesses.get(counter, ())
            if len(accesses) > keep:
                self._finish(accesses[-1 - keep].unit, accesses[-1 - keep].number)

    def _finish(self, unit: str, number: int) -> None:
        if number > self._done[unit]:
            self._done[unit] = number


def _unit_of(name: str) -> str | None:
    if name.startswith("v_"):
        return "valu"
    if name.startswith("ds_"):
        return "ds"
    return "vector" if name.startswith(VECTOR_MEMORY) else None


def _completions_of(name: str, has_result: bool) -> list[str]:
    if name.startswith("ds_"):
        return ["asynccnt" if "async" in name else "dscnt"]
    if "prefetch" in name:
        return []
    is_load = has_result or name == "global_inv"
    return ["xcnt", "asynccnt" if "async" in name else "loadcnt" if is_load else "storecnt"]
