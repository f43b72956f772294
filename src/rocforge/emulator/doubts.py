"""Tells a race that matters from one whose load is thrown away.

Triton loads a small block in every wave and stores it from one, so an update in place races with
loads that nobody uses. The launch starts again with such a load giving undefined bits. The race is
a fault only if those reach memory, an address or a branch.
"""

import ctypes

from rocforge.emulator.native.interface import Counter, Dispatch, Event, Mark, Report
from rocforge.gpu.faults import Fault, FaultKind

_MOST = 256  # each costs a new start


class Doubts:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._races: dict[tuple[int, int], Fault] = {}
        self._table = (ctypes.c_int64 * 0)()

    def add(self, report: Report, fault: Fault) -> bool:
        """Says whether the report is of a race whose load is now doubted."""
        if report.event != Event.RACE or fault.kind is not FaultKind.RACE:
            return False
        in_lds, _, marks, other_marks, counters, *_ = report.values
        sides = (report.place, marks, counters & 0xFF), (report.other, other_marks, counters >> 8)
        loads = [
            (place.address, place.wave % self._dispatch.waves)
            for place, its_marks, counter in sides
            if its_marks == Mark(0) and counter in (Counter.LOAD, Counter.KM, Counter.INSTANT)
        ]
        if in_lds or not loads or loads[0] in self._races or len(self._races) == _MOST:
            return False
        self._races[loads[0]] = fault
        return True

    def publish(self) -> None:
        """Comes between two attempts."""
        numbers = [number for load in self._races for number in load]
        self._table = (ctypes.c_int64 * len(numbers))(*numbers)
        self._dispatch.doubts = ctypes.addressof(self._table)
        self._dispatch.doubt_count = len(self._races)

    def race_behind(self, report: Report) -> Fault | None:
        """The race that may have made a value undefined: its own load's, or else the latest."""
        if report.event != Event.UNDEFINED or not self._races:
            return None
        origin = report.other.address, report.other.wave % self._dispatch.waves
        return self._races.get(origin) or next(reversed(self._races.values()))
