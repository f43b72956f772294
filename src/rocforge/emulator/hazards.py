"""The rules on how far apart gfx1250 instructions must be, and the errata of that kind.

They need no values, so they are checked once, as code is translated. `History` is what the
instructions before leave behind, and code is translated anew for each history that reaches it.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa import dual
from rocforge.emulator.isa.banks import BANKS, with_banks
from rocforge.emulator.isa.emitter import Translation
from rocforge.emulator.isa.hardware_registers import sets_mode
from rocforge.emulator.isa.syntax import find_vgprs, register_name, split_half, split_signs
from rocforge.emulator.native.interface import Slot
from rocforge.gpu.faults import Fault, FaultKind

_TRANSCENDENTAL = re.compile(r"v_(s_)?(exp|log|rcp|rsq|sqrt|sin|cos|tanh)_")
_LDS_COPY = re.compile(r"\w+_(to|from)_lds")
VECTOR_MEMORY = ("global_", "flat_", "buffer_", "scratch_", "cluster_")
SCALAR_MEMORY = ("s_load", "s_buffer_load")
_ODD_VGPRS = re.compile(r"\bv\[\d*[13579]:\d+]")
_ARRIVAL, _SOURCES_READ = "ds_atomic_async_barrier_arrive_b64", "depctr_vm_vsrc(0)"
_SCRATCH_SGPRS, _WRITES_AFTER_SCRATCH_SGPRS = {102, 103}, 10
_SCRATCH_BASE = {Slot.FLAT_SCRATCH_BASE, Slot.FLAT_SCRATCH_BASE + 1}


class Finding(NamedTuple):
    """`earlier` is the address of the other instruction."""

    fault: Fault
    is_warning: bool = False
    earlier: int | None = None


class _Running(NamedTuple):
    """A WMMA or a transcendental, which goes on beside the next `distance` VALU instructions.

    A WMMA's registers are slots, and a transcendental's are halves of slots.
    """

    address: int
    name: str
    distance: int
    results: frozenset[int]
    sources: frozenset[int]
    addend: frozenset[int] = frozenset()
    age: int = 0
    copies: int = 0  # to or from LDS since, which LLVM takes for VALU instructions


class History(NamedTuple):
    running: tuple[_Running, ...] = ()
    has_used_valu: bool = False
    has_used_memory: bool = False
    nops: int = 0  # directly before, up to 2
    last: str = ""  # the class of the instruction before, if a rule asks for it
    last_valu_set_exec: bool = False
    clause: int = 0  # the instructions that are left of it
    scratch_sgpr_writes: int = 0  # those that must still follow one of s102 or s103


def check(
    history: History, instruction: Instruction, translation: Translation, mode: int, vgprs: int
) -> tuple[list[Finding], History]:
    name = instruction.mnemonic
    findings = [*_neighbours(history, instruction, translation, mode), *_alignment(instruction)]
    running, nops, sets_exec = history.running, 0, history.last_valu_set_exec
    if is_valu := name.startswith("v_"):
        findings += _valu(history, instruction, translation, mode)
        if "_f64" in instruction.text and name.startswith("v_dual_"):
            findings += _dual_f64(instruction, mode, vgprs)
        running = (*_aged(running), *_started(instruction, translation, mode))
        nops, sets_exec = min(history.nops + 1, 2) * (name == "v_nop"), name.startswith("v_cmpx")
    elif _LDS_COPY.match(name):
        running = tuple(r._replace(copies=min(r.copies, r.distance) + 1) for r in running)
    last = "mode" if sets_mode(instruction) else "arrival" if name == _ARRIVAL else ""
    last = "look-up" if name.startswith("v_perm_pk16") else last
    is_wait_for_sources = _SOURCES_READ in instruction.text
    return findings, History(
        running,
        history.has_used_valu or is_valu,
        history.has_used_memory or name.startswith(VECTOR_MEMORY),
        nops,
        "sources read" if is_wait_for_sources else last,
        sets_exec,
        int(instruction.operands[0], 0) % 64 + 1
        if name == "s_clause"
        else max(history.clause - 1, 0),
        _scratch_sgpr_writes(history.scratch_sgpr_writes, instruction, translation),
    )


def _hazard(
    message: str, hint: str, is_warning: bool = False, earlier: int | None = None
) -> Finding:
    return Finding(Fault(FaultKind.HAZARD, message, hint), is_warning, earlier)


def _erratum(message: str, hint: str, is_warning: bool = False) -> Finding:
    return Finding(Fault(FaultKind.ERRATUM, message, hint), is_warning)


def _neighbours(
    history: History, instruction: Instruction, translation: Translation, mode: int
) -> Iterator[Finding]:
    name = instruction.mnemonic
    if history.last == "mode" and name == "s_set_vgpr_msb" and (mode ^ translation.mode) & BANKS:
        message = "s_set_vgpr_msb may be lost directly after an s_setreg to MODE"
        yield _hazard(message, "put an s_nop between them")
    # Before a wave's first VALU instruction there is nothing for the two to drain.
    if history.nops < 2 and history.has_used_valu and sets_mode(instruction):
        message = "an s_setreg to MODE does not directly follow two v_nop"
        yield _erratum(message, "put them before it; early silicon needs that", True)
    if history.last == "look-up" and not _is_plain_valu(name):
        message = f"v_perm_pk16 is followed by {name}, which is not known to be safe there"
        yield _erratum(message, "put a v_nop directly after it", True)
    lacks_wait_after = history.last == "arrival" and _SOURCES_READ not in instruction.text
    if lacks_wait_after or (name == _ARRIVAL and history.last != "sources read"):
        message = f"{_ARRIVAL} lacks a wait on one side"
        yield _hazard(message, f"put s_wait_alu {_SOURCES_READ} before and after it", True)
    if history.scratch_sgpr_writes and translation.reads & _SCRATCH_BASE:
        message = "the flat scratch base is read too soon after a write of s102 or s103"
        yield _hazard(message, "put s_wait_alu for sa_sdst(0) and va_sdst(0) before it", True)
    if not history.clause:
        return
    if name.startswith(VECTOR_MEMORY) and not history.has_used_memory:
        message = "the wave's first vector memory instruction is inside a clause"
        yield _erratum(message, "open the kernel with a global_prefetch_b8", True)
    is_scalar = name.startswith("s_") and not name.startswith(SCALAR_MEMORY)
    is_arithmetic = bool(translation.writes or translation.exit) or "barrier" in name
    if name.startswith("tensor_") or (is_scalar and is_arithmetic):
        yield _hazard(f"{name} is inside an s_clause", "end the clause before it", True)


def _is_plain_valu(name: str) -> bool:
    takes_long = _TRANSCENDENTAL.match(name) or re.search("mma|_f64|perm_pk16", name)
    return name.startswith("v_") and not takes_long


def _alignment(instruction: Instruction) -> Iterator[Finding]:
    odd = _ODD_VGPRS.findall(instruction.text)
    if "_tr6_" in instruction.mnemonic and odd[:1] == instruction.operands[:1]:
        del odd[0]  # only the result of these may start anywhere
    if odd:
        message = f"the operand {odd[0]} starts at an odd VGPR"
        hint = "start an operand of 64 bits or more at an even one"
        yield Finding(Fault(FaultKind.MISALIGNED, message, hint))


def _valu(
    history: History, instruction: Instruction, translation: Translation, mode: int
) -> Iterator[Finding]:
    name = instruction.mnemonic
    if not history.has_used_valu and name != "v_nop":
        message = "the wave's first VALU instruction is not v_nop"
        yield _erratum(message, "open the kernel with gfx1250's entry sequence", True)
    if history.last_valu_set_exec and name.startswith("v_permlane"):
        yield _hazard(f"{name} directly follows a v_cmpx", "put a v_nop between them")
    for each in history.running:
        is_matrix, needed = "mma" in each.name, each.distance
        if is_matrix and translation.matrix:
            conflicts = [("reads", "result", each.results & translation.matrix.factors)]
            needed += 1
        elif is_matrix:
            conflicts = [
                ("reads", "result", each.results & translation.reads),
                ("overwrites", "result", each.results & translation.writes),
                ("overwrites", "source", each.sources & translation.writes),
                ("overwrites", "matrix C", each.addend & translation.writes),
            ]
        elif not _TRANSCENDENTAL.match(name):
            reads, writes = _halves(instruction, translation, mode)
            conflicts = [
                ("reads", "result", frozenset(half // 2 for half in each.results & reads)),
                ("overwrites", "source", frozenset(half // 2 for half in each.sources & writes)),
            ]
        else:
            continue
        found = [conflict for conflict in conflicts if conflict[2]]
        if not found or each.age >= needed:
            continue
        verb, role, slots = found[0]
        message = (
            f"{name} {verb} {register_name(min(slots))}, the {role} of {each.name}, after "
            f"{each.age} of the {needed} VALU instructions that must lie between them"
        )
        # Only there has an overwritten C been seen to give wrong results.
        is_doubtful = role == "matrix C" and "bf16f32" not in each.name
        # LLVM pads a transcendental of 64 bits, but the guide tracks it as an ordinary instruction.
        is_doubtful |= "_f64" in each.name
        # AMD's compiler counts these and its guide does not, and no harm has been published.
        if each.age + each.copies >= needed:
            is_doubtful, message = True, f"{message}, unless copies to or from LDS count"
        yield _hazard(
            message, f"put {needed - each.age} v_nop before it", is_doubtful, each.address
        )


def _aged(running: tuple[_Running, ...]) -> Iterator[_Running]:
    for each in running:
        if each.age + 1 < each.distance + ("mma" in each.name):
            yield each._replace(age=each.age + 1)


def _started(instruction: Instruction, translation: Translation, mode: int) -> Iterator[_Running]:
    address, name = instruction.address, instruction.mnemonic
    if matrix := translation.matrix:
        results = frozenset(translation.writes)
        yield _Running(address, name, matrix.distance, results, matrix.factors, matrix.addend)
    elif _TRANSCENDENTAL.match(name):
        sources, results = _halves(instruction, translation, mode)
        yield _Running(address, name, 1, results, sources)


def _halves(
    instruction: Instruction, translation: Translation, mode: int
) -> tuple[frozenset[int], frozenset[int]]:
    """What it reads and what it writes, where half h of slot s is 2 * s + h."""

    def whole(slots: Iterable[int]) -> set[int]:
        return {2 * slot + half for slot in slots for half in (0, 1)}

    def named(texts: list[str]) -> set[int]:
        operands = (split_half(split_signs(text)[0]) for text in texts)
        return {
            2 * slot + each
            for text, half in operands
            for slot in find_vgprs(text) or ()
            for each in ((0, 1) if half is None else (half,))
        }

    reads, writes = whole(translation.reads - {Slot.EXEC}), whole(translation.writes)
    if ".l" in instruction.text or ".h" in instruction.text:
        operands = with_banks(instruction, mode).operands
        sources = operands if re.search("fmac|cmpx|swap", instruction.mnemonic) else operands[1:]
        reads = {half for half in reads if half < 2 * Slot.VGPR0} | named(sources)
        if "swap" not in instruction.mnemonic:
            writes &= named(operands[:1])
    return frozenset(reads), frozenset(writes)


def _dual_f64(instruction: Instruction, mode: int, vgprs: int) -> Iterator[Finding]:
    first, second = dual.halves(instruction, mode)
    if "_f64" not in first.mnemonic:
        return
    reads = {
        slot for text in second.operands[1:] for slot in find_vgprs(split_signs(text)[0]) or ()
    }
    hint = "issue the two halves as instructions of their own"
    if reads.intersection(find_vgprs(first.operands[0]) or ()):
        yield _erratum("the second half of a v_dual reads the result of an f64 first half", hint)
    elif Slot.VGPR0 + vgprs - 1 in reads:
        message = "beside an f64 half, the second half of a v_dual reads the wave's last VGPR"
        yield _erratum(message, hint, True)


def _scratch_sgpr_writes(left: int, instruction: Instruction, translation: Translation) -> int:
    if instruction.mnemonic.startswith(SCALAR_MEMORY):
        return left
    if translation.writes & _SCRATCH_SGPRS:
        return _WRITES_AFTER_SCRATCH_SGPRS
    if not left or ("sa_sdst(0)" in instruction.text and "va_sdst(0)" in instruction.text):
        return 0
    return left - any(slot < Slot.SCC for slot in translation.writes)
