"""Global memory: which buffer has which addresses. The core checks every access against this."""

import bisect
import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocforge.core.errors import UsageError
from rocforge.emulator.native.interface import Layout, Region, RegionState
from rocforge.gpu.faults import Fault, FaultKind

Bytes = NDArray[np.uint8]
# Is told of each part of a buffer before a launch first uses it, and may then fill it in.
Fetch = Callable[[slice], None]

_4_GIB = 1 << 32
# A buffer that the emulator places has 64 GiB to itself, far below any pointer of the host.
_SLOT_BYTES = 16 * _4_GIB
_FIRST_SLOT = 1 << 44
_NEAR_BYTES = 1 << 20
_REGION = np.dtype(Region)


class Allocation:
    def __init__(self, name: str, address: int, data: Bytes, fetch: Fetch | None = None) -> None:
        self.name, self.address, self.data, self.fetch = name, address, data, fetch
        self.size = data.nbytes
        self.end = address + self.size
        self.region = Region(address, self.size, data.ctypes.data, data.flags.writeable)
        if fetch:
            self.region.missing = math.ceil((address % 4 + self.size) / Layout.CHUNK_BYTES)

    def distance(self, address: int) -> int:
        return max(self.address - address, address + 1 - self.end, 0)


class GlobalMemory:
    def __init__(self) -> None:
        self._allocations: list[Allocation] = []
        self._starts: list[int] = []
        self._last_slot = _FIRST_SLOT
        self._fetched = np.zeros(0, np.uint8)

    def allocate(
        self,
        name: str,
        data: Bytes,
        *,
        straddle_4gib: int | None = None,
        address: int | None = None,
        fetch: Fetch | None = None,
    ) -> int:
        """Give `data` an address. The kernel's stores change the array itself.

        The byte at offset `straddle_4gib` lands on a 4 GiB boundary, and the first at `address`.
        """
        if not data.flags.c_contiguous:
            raise UsageError(f"{name} has gaps between its bytes", "pass a contiguous copy")
        if address is None:
            self._last_slot += _SLOT_BYTES
            address = self._last_slot + (_4_GIB // 16 if straddle_4gib is None else -straddle_4gib)
        position = bisect.bisect(self._starts, address)
        for other in self._allocations[max(position - 1, 0) : position + 1]:
            if other.address < address + data.nbytes and address < other.end:
                raise UsageError(f"{name} overlaps {other.name}", "map the memory of both once")
        self._starts.insert(position, address)
        self._allocations.insert(position, Allocation(name, address, data, fetch))
        return address

    def free(self, address: int) -> None:
        position = self._starts.index(address)
        del self._starts[position], self._allocations[position]

    def contents(self, address: int) -> Bytes:
        return self._allocations[self._starts.index(address)].data

    def fork(self) -> "GlobalMemory":
        """The same buffers, in an address space whose further allocations are its own."""
        other = copy.copy(self)
        other._allocations, other._starts = list(self._allocations), list(self._starts)
        return other

    def leave_unchecked(self, address: int) -> None:
        """For a buffer of the runtime's: races and undefined values in it are not the kernel's."""
        self._allocations[self._starts.index(address)].region.state = RegionState.UNCHECKED

    def regions(self) -> NDArray[Any]:
        """The table for the core, which must have a row."""
        rows = b"".join([each.region for each in self._allocations if each.size])
        table = np.frombuffer(bytearray(rows or _REGION.itemsize), _REGION)
        chunks = table["missing"]
        self._fetched = np.zeros(chunks.sum(), np.uint8)
        table["fetched"] = self._fetched.ctypes.data + chunks.cumsum() - chunks
        return table

    def fetch(self, address: int, chunk: int) -> None:
        """The core calls this, with the address at which the buffer starts."""
        allocation = self._allocations[bisect.bisect(self._starts, address) - 1]
        start = chunk * Layout.CHUNK_BYTES - address % 4
        assert allocation.fetch
        allocation.fetch(slice(max(start, 0), min(start + Layout.CHUNK_BYTES, allocation.size)))

    def nearest(self, address: int) -> Allocation | None:
        nearest = min(self._allocations, key=lambda each: each.distance(address), default=None)
        return nearest if nearest and nearest.distance(address) <= _SLOT_BYTES // 2 else None

    def _find(self, start: int, end: int) -> Allocation | None:
        position = bisect.bisect(self._starts, start)
        if position and end <= (allocation := self._allocations[position - 1]).end:
            return allocation
        return None

    def explain(self, address: int, size: int) -> Fault:
        """Why an access that is in no buffer is wrong."""
        nearest = self.nearest(address)
        if not nearest or nearest.distance(address) > _NEAR_BYTES:
            for meant in (address + _4_GIB, address - _4_GIB):
                if allocation := self._find(meant, meant + 1):
                    return _off_by_4_gib(allocation, address, meant)
        if not nearest:
            return Fault(
                FaultKind.OUT_OF_BOUNDS,
                f"address {address % 2**64:#x} is in no buffer",
                "look for a null or unset pointer, and check the order of the arguments",
            )
        start = address - nearest.address
        return Fault(
            FaultKind.OUT_OF_BOUNDS,
            f"the access spans bytes {start} to {start + size - 1} of {nearest.name}, "
            f"which has {nearest.size}",
            "check the index and its mask, and that the grid and the sizes match the buffer",
            nearest.name,
            start,
        )


def _off_by_4_gib(allocation: Allocation, address: int, meant: int) -> Fault:
    offset, is_low = meant - allocation.address, address < meant
    message = (
        f"address {address:#x} is exactly 4 GiB {'below' if is_low else 'above'} "
        f"byte {offset} of {allocation.name}"
    )
    # The high half of the address is that of the buffer's other side.
    stale_half = allocation.address if is_low else allocation.end - 1
    if stale_half // _4_GIB == address // _4_GIB:
        kind = FaultKind.ADDRESS_CARRY
        message += ", which straddles a 4 GiB boundary: the low half of the address wrapped around"
        hint = "carry into the high half: update the address with a 64-bit add"
    else:
        kind = FaultKind.OUT_OF_BOUNDS
        hint = "look for a 32-bit offset that was widened with the wrong sign"
    return Fault(kind, message, hint, allocation.name, offset)
