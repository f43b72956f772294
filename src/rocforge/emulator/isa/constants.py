"""Holds what a module's operations point to, for as long as the core may run them."""

import array
import ctypes

from rocforge.emulator.isa.values import Value
from rocforge.emulator.native.interface import OPERATION, Code, Record
from rocforge.emulator.native.library import Core
from rocforge.gpu.faults import Fault

# These take a constant as one value, though their result has lanes.
_FROM_SCALARS = ("splat_b32", "splat_b64", "unpack")


class Constants:
    def __init__(self, core: Core, lanes: int) -> None:
        self.primitives, self.lanes = core.primitives, lanes
        self.notices: list[tuple[Fault, bool]] = []
        self._arrays: dict[object, array.array[int]] = {}
        self._records: list[Record] = []

    def address(self, value: Value, in_lanes: bool, primitive: str) -> int:
        """Where a constant source of a primitive is."""
        if value.node.table is not None:
            return self.table(value.node.table)
        bits, count = value.bits.known or 0, 1 if primitive in _FROM_SCALARS else self.lanes
        count = count if in_lanes or primitive in ("pack", "read_lane") else 1
        key = bits, value.width, count
        if key not in self._arrays:
            dwords = [bits % 2**32] * count + [bits >> 32] * (count * (value.width - 1))
            self._arrays[key] = array.array("I", dwords)
        return self._arrays[key].buffer_info()[0]

    def table(self, entries: tuple[int, ...], typecode: str = "I") -> int:
        if (typecode, entries) not in self._arrays:
            self._arrays[typecode, entries] = array.array(typecode, entries)
        return self._arrays[typecode, entries].buffer_info()[0]

    def keep(self, record: Record) -> int:
        self._records.append(record)
        return ctypes.addressof(record)

    def operation(self, code: Code, record: Record | None = None) -> bytes:
        return OPERATION.pack(code, *[0] * 15, self.keep(record) if record else 0)

    def number_notice(self, fault: Fault, is_warning: bool) -> int:
        self.notices.append((fault, is_warning))
        return len(self.notices) - 1
