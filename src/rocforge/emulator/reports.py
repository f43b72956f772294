"""Puts what the core reports into words."""

import dataclasses
import struct

from rocforge.emulator.abi import EntryState
from rocforge.emulator.drawing import draw_tile
from rocforge.emulator.isa.syntax import register_name
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.native.interface import Counter, Event, Mark, Place, Report, Use
from rocforge.emulator.program import Program
from rocforge.gpu.descriptor import Descriptor
from rocforge.gpu.descriptor_bits import decode_descriptor
from rocforge.gpu.faults import Fault, FaultKind, Site, WarningKind, unsupported

_WAITS = {
    Counter.LOAD: "s_wait_loadcnt",
    Counter.STORE: "s_wait_storecnt",
    Counter.DS: "s_wait_dscnt",
    Counter.KM: "s_wait_kmcnt",
    Counter.ASYNC_LOAD: "s_wait_asynccnt",
    Counter.ASYNC_STORE: "s_wait_asynccnt",
    Counter.TENSOR: "s_wait_tensorcnt",
}
_GFX950_WAITS = {Counter.DS: "s_waitcnt lgkmcnt", Counter.KM: "s_waitcnt lgkmcnt"}
_USES = {Use.ADDRESS: "an address", Use.BRANCH: "a branch", Use.RESULT: "global memory"}
_LIMITED = "if it is only long, raise --step-limit"

# The kind, the message and the hint. The report's values and `dispatch` fill them in.
_Wording = dict[Event, tuple[FaultKind | WarningKind, str, str]]
_FAULTS: _Wording = {
    Event.OUT_OF_MEMORY: (
        FaultKind.UNSUPPORTED_INSTRUCTION,
        "the host has no memory left to record a buffer's accesses",
        "use smaller buffers",
    ),
    Event.OUTSIDE_LDS: (
        FaultKind.LDS_OUT_OF_BOUNDS,
        "the access reaches byte {0} of LDS, which has {dispatch.lds_bytes}",
        "check the LDS address, and that the launch's dynamic_lds is what the kernel needs",
    ),
    Event.OUTSIDE_SCRATCH: (
        FaultKind.OUT_OF_BOUNDS,
        "the access reaches byte {0} of a lane's scratch, which has {dispatch.scratch_bytes}",
        "check the indices of local arrays, and the depth of any recursion",
    ),
    Event.WRITE_PROTECTED: (
        FaultKind.OUT_OF_BOUNDS,
        "address {0:#x} is in a buffer that may only be read",
        "pass an array that can be written",
    ),
    Event.MISALIGNED: (
        FaultKind.MISALIGNED,
        "an atomic of {1} bytes has the address {0:#x}",
        "align it to its size",
    ),
    Event.WIDE_SCRATCH_ATOMIC: (
        FaultKind.MISALIGNED,
        "an atomic of 8 bytes is in scratch memory, whose dwords do not adjoin",
        "keep the variable in LDS or in global memory",
    ),
    Event.UNALLOCATED_BARRIER: (
        FaultKind.BAD_KERNEL_DESCRIPTOR,
        "named barrier {0} does nothing, as the kernel has {dispatch.named_barriers}",
        "raise .amdhsa_named_barrier_count",
    ),
    Event.ALL_WAITING: (
        FaultKind.DEADLOCK,
        "every wave is waiting at a barrier",
        "each wave must signal a barrier before it waits for it",
    ),
    Event.POLLS_LDS: (
        FaultKind.DEADLOCK,
        "the workgroup polls LDS, and no wave or transfer is left to change it",
        "check an LDS barrier's count and phase; a null descriptor does not arrive at it",
    ),
    Event.POLLS_GLOBAL: (
        FaultKind.STEP_LIMIT,
        "the workgroup keeps polling global memory, and nothing has changed it",
        "check that what it waits for is written, by a workgroup that can be running",
    ),
    Event.ENDLESS: (
        FaultKind.STEP_LIMIT,
        "the workgroup is in a loop that changes nothing, and would pass any step limit",
        "check the loop's condition and its step",
    ),
    Event.STEP_LIMIT: (
        FaultKind.STEP_LIMIT,
        "the workgroup ran more than {dispatch.step_limit} instructions without a new result",
        f"look for a loop that never ends; {_LIMITED}",
    ),
}
_WARNINGS: _Wording = {
    Event.STALE_SCALAR: (
        WarningKind.STALE_CACHE,
        "a scalar load reads what a vector store of this launch wrote, and its cache may miss that",
        "read it with a vector load",
    ),
    Event.EARLY_WRITE_BACK: (
        FaultKind.ERRATUM,
        "global_wb is issued before the wave's earlier stores have finished",
        "put s_wait_storecnt 0 before it",
    ),
    Event.EARLY_LOAD: (
        FaultKind.ERRATUM,
        "another workgroup's data is loaded before global_inv has finished",
        "put s_wait_loadcnt 0 after global_inv",
    ),
    Event.TENSOR_DEPTH: (
        FaultKind.ERRATUM,
        "a tensor instruction is issued while more than 10 are outstanding",
        "put s_wait_tensorcnt 10 before it",
    ),
    Event.MULTICAST_MASK: (
        WarningKind.MULTICAST,
        "workgroup {1} of a cluster of {dispatch.workgroups} asks for a multicast to {0:#06x}",
        "the mask must name the workgroup itself, and none outside the cluster",
    ),
    Event.MULTICAST_ALONE: (
        WarningKind.MULTICAST,
        "the multicast to {0:#06x} waits for the cluster's workgroup {1}, which does not ask",
        "name only the workgroups that make the same request",
    ),
    Event.SIGNALLED_TWICE: (
        WarningKind.BARRIER,
        "a barrier is signalled again before the last signal was waited for",
        "pair each signal with a wait; one wave of each workgroup signals the cluster's barrier",
    ),
    Event.LAPPED: (
        WarningKind.BARRIER,
        "the cluster's barrier completes again before a wave {0} has waited, which would hang it",
        "put a workgroup barrier between each wait for the cluster and the next signal",
    ),
    Event.SIGNALLED_AND_ENDED: (
        WarningKind.BARRIER,
        "the wave ends between its signal and the barrier's completion",
        "wait for the barrier, or do not signal it",
    ),
    Event.BARRIER_WITHOUT_MEMBERS: (
        WarningKind.BARRIER,
        "named barrier {0} is signalled before it has a count of members",
        "run s_barrier_init, and then a workgroup barrier",
    ),
}


class Explainer:
    def __init__(self, program: Program, entry: EntryState, memory: GlobalMemory) -> None:
        self._program, self._entry, self._memory = program, entry, memory

    def explain(self, report: Report) -> tuple[Fault, bool]:
        """What happened, and whether it is only a warning."""
        fault, is_warning = self._describe(report)
        fault.site = self.site(report.place)
        if report.has_other:
            fault.other = self.site(report.other)
        if report.has_words and report.event != Event.BAD_DESCRIPTOR:
            fault.descriptor = self._decode(report, in_cluster=True)
        return fault, is_warning

    def trace(self, report: Report) -> str:
        site, descriptor = self.site(report.place), self._decode(report, in_cluster=True)
        return (
            f"workgroup {site.workgroup}, wave {site.wave}, at {site.address:#x}: "
            f"{'load' if report.is_load else 'store'} {descriptor or 'nothing (null descriptor)'}"
        )

    def site(self, place: Place) -> Site:
        listing = self._program.listing
        instruction = listing.at(place.address)
        text = instruction.text if instruction else "(no instruction)"
        workgroup, wave = self._entry.locate(place.cluster, place.wave)
        return Site(workgroup, wave, place.address, text, listing.source_line(place.address))

    def _describe(self, report: Report) -> tuple[Fault, bool]:
        event, values = Event(report.event), list(report.values)
        if about := _FAULTS.get(event) or _WARNINGS.get(event):
            kind, message, hint = about
            fault = Fault(kind, message.format(*values, dispatch=self._entry.dispatch), hint)
            if event in (Event.OUTSIDE_LDS, Event.OUTSIDE_SCRATCH):
                fault.buffer = "LDS" if event is Event.OUTSIDE_LDS else "scratch"
                fault.offset = values[0]
            return fault, event in _WARNINGS
        match event:
            case Event.DECODED:
                return self._notice(report)
            case Event.STALE_CACHE:  # within a cluster, the rule is only likely
                return self._stale_cache(report), report.place.cluster == report.other.cluster
            case Event.DOUBTFUL_DESCRIPTOR:
                return _doubtful_descriptor(*values[:2]), True
            case Event.UNALIGNED_SCALAR:
                return unsupported(
                    f"a scalar load from the unaligned address {values[0]:#x}"
                ), False
        describe = {
            Event.OUTSIDE_GLOBAL: self._outside,
            Event.PENDING_REGISTER: self._pending_register,
            Event.UNDEFINED: _undefined,
            Event.RACE: self._race,
            Event.BAD_DESCRIPTOR: self._bad_descriptor,
        }
        return describe[event](report), False

    def _notice(self, report: Report) -> tuple[Fault, bool]:
        fault, is_warning = self._program.constants.notices[report.values[0]]
        if (earlier := self._program.earlier.get(report.values[0])) is not None:
            report.has_other = True
            report.other = Place(report.place.cluster, report.place.wave, earlier)
        return dataclasses.replace(fault), is_warning

    def _decode(self, report: Report, in_cluster: bool) -> Descriptor | None:
        data = struct.pack("<20I", *report.words)
        groups = [data[:16], data[16:48], data[48:64], data[64:]]
        numbers = [int.from_bytes(group, "little") for group in groups]
        try:
            return decode_descriptor(numbers, bool(report.is_load), in_cluster)
        except Fault as fault:
            if report.event == Event.BAD_DESCRIPTOR:
                raise
            return fault.descriptor

    def _bad_descriptor(self, report: Report) -> Fault:
        try:
            self._decode(report, bool(self._entry.dispatch.is_clustered))
        except Fault as fault:
            return fault
        raise AssertionError("the core refused a descriptor that is legal")

    def _outside(self, report: Report) -> Fault:
        address, size, number = report.values[:3]
        fault = self._memory.explain(address, size)
        descriptor = self._decode(report, in_cluster=True) if report.has_words else None
        if not descriptor or fault.offset is None:
            return fault
        if fault.kind is FaultKind.OUT_OF_BOUNDS and number and descriptor.iteration:
            fault.kind = FaultKind.ITERATE_OVERRUN
            fault.message = (
                f"in pass {number + 1} of {descriptor.iteration.passes}, {fault.message}"
            )
            fault.hint = (
                "tensor_dim does not stop the passes: compute iterate_count from the rows that "
                "remain, which must be a multiple of the rows of one pass"
            )
        elif fault.kind is FaultKind.OUT_OF_BOUNDS:
            fault.hint = (
                "tensor_dim counts the elements that remain from the tile's start, so it must "
                "shrink as the tile moves; check the strides and the address too"
            )
        if buffer := self._memory.nearest(address):
            fault.drawing = draw_tile(descriptor, buffer.name, buffer.address, buffer.size)
        return fault

    def _wait_for(self, counter: int) -> str:
        if self._entry.dispatch.lanes == 64:
            return _GFX950_WAITS.get(Counter(counter), "s_waitcnt vmcnt")
        return _WAITS[Counter(counter)]

    def _pending_register(self, report: Report) -> Fault:
        slot, counter, writes, later = report.values[:4]
        return Fault(
            FaultKind.MISSING_WAIT,
            f"{register_name(slot)} is {'overwritten' if writes else 'read'} "
            "before a wait has proved that its load is done",
            f"put {self._wait_for(counter)} {later * (counter != Counter.KM)} before it",
        )

    def _byte(self, report: Report) -> tuple[str, str, int]:
        """The byte in words, its buffer and its offset."""
        in_lds, address = report.values[:2]
        if in_lds or not (buffer := self._memory.nearest(address)):
            return f"LDS byte {address}", "LDS", address
        offset = address - buffer.address
        return f"byte {offset} of {buffer.name}", buffer.name, offset

    def _race(self, report: Report) -> Fault:
        in_lds, _, marks, other_marks, counters, _, low, high = report.values
        (byte, buffer, offset), counter = self._byte(report), counters >> 8
        here, there = (self._entry.locate(p.cluster, p.wave) for p in (report.place, report.other))
        verb = "written" if marks & Mark.WRITES else "read"
        is_transfer = bool(other_marks & Mark.TRANSFERS)
        who = f"wave {there[1]}" + (f" of workgroup {there[0]}" if here[0] != there[0] else "")
        what = "store" if other_marks & Mark.WRITES else "load"
        if is_transfer:
            is_load = bool(other_marks & Mark.WRITES) == bool(in_lds)
            what = f"{'tensor' if counter == Counter.TENSOR else 'asynchronous'} "
            what += "load to LDS" if is_load else "store from LDS"
            what += f" bytes {low} to {high}" if high >= 0 else ""
        message = f"{byte} is {verb}, and nothing orders that after {who}'s {what}"
        wait = self._wait_for(counter)
        if here == there:
            hint = f"wait for it with {wait}"
        elif here[0] != there[0]:
            hint = (
                f"{who} must finish it with {wait} before it writes a flag of device scope or "
                "signals the cluster's barrier, and this wave must see that first"
            )
        else:
            hint = f"{who} must finish it with {wait}, and then both need a barrier between the two"
        needs_wait = here == there or (in_lds and (marks | other_marks) & Mark.TRANSFERS)
        kind = FaultKind.MISSING_WAIT if needs_wait else FaultKind.RACE
        return Fault(kind, message, hint, buffer, offset)

    def _stale_cache(self, report: Report) -> Fault:
        byte, buffer, offset = self._byte(report)
        message = f"{byte} is another workgroup's, and is read through a cache that may be stale"
        hint = "put global_inv after the flag or the barrier, or load it with device scope"
        is_near = report.place.cluster == report.other.cluster
        kind = WarningKind.STALE_CACHE if is_near else FaultKind.RACE
        return Fault(kind, message, hint, buffer, offset)


def _undefined(report: Report) -> Fault:
    use, slot, where = report.values[:3]
    holder = register_name(slot) if slot >= 0 else f"LDS byte {where}" if where >= 0 else "LDS"
    return Fault(
        FaultKind.UNDEFINED_VALUE,
        f"{holder} holds bits that nothing has written, and they reach {_USES[Use(use)]}",
        "write the LDS, the local variable or the register first: even times 0, it may be a NaN",
    )


def _doubtful_descriptor(has_odd_pad: int, iterates: int) -> Fault:
    if has_odd_pad:
        problem = "one of pad_interval and pad_amount is encoded as 0, and the other is not"
        hint = "pad by 2 dwords or more, at intervals of 4 or more"
    elif iterates:
        problem, hint = "the guide describes iteration only at ranks 2 and 3", "add a dimension"
    else:
        problem = "hardware need not skip a row that is out of range, as the rows are unsorted"
        hint = "sort the indices, or keep them in range"
    return Fault(WarningKind.DOUBTFUL_DESCRIPTOR, problem, hint)
