"""Global memory. Every access is checked against what was really allocated."""

import bisect
import copy
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.storage import Addresses, Bytes, Storage, extremes
from rocforge.gpu.faults import Fault, FaultKind

_4_GIB = 1 << 32
# A buffer that the emulator places has 64 GiB to itself, far below any pointer of the host.
_SLOT_BYTES = 16 * _4_GIB
_FIRST_SLOT = 1 << 44


class Allocation(Storage):
    def __init__(self, name: str, address: int, data: Bytes) -> None:
        super().__init__(data)
        self.name = name
        self.address = address
        self.end = address + data.size

    def distance(self, address: int) -> int:
        return max(self.address - address, address + 1 - self.end, 0)


class GlobalMemory:
    """`loads` and `stores` count accesses, by which the scheduler tells waiting from working."""

    def __init__(self) -> None:
        self.loads = self.stores = 0
        self._allocations: list[Allocation] = []
        self._starts: list[int] = []
        self._last_slot = _FIRST_SLOT

    def allocate(
        self,
        name: str,
        data: Bytes,
        *,
        straddle_4gib: int | None = None,
        address: int | None = None,
    ) -> int:
        """Give `data` an address. The kernel's stores change the array itself.

        The byte at offset `straddle_4gib` lands on a 4 GiB boundary, and the first at `address`.
        """
        if address is None:
            self._last_slot += _SLOT_BYTES
            address = self._last_slot + (_4_GIB // 16 if straddle_4gib is None else -straddle_4gib)
        position = bisect.bisect(self._starts, address)
        self._starts.insert(position, address)
        self._allocations.insert(position, Allocation(name, address, data))
        return address

    def free(self, address: int) -> None:
        position = self._starts.index(address)
        del self._starts[position], self._allocations[position]

    def fork(self) -> "GlobalMemory":
        """The same buffers, in an address space whose further allocations are its own."""
        other = copy.copy(self)
        other._allocations, other._starts = list(self._allocations), list(self._starts)
        return other

    def view(self, address: int, size: int, *, may_be_short: bool = False) -> Bytes:
        """With `may_be_short`, only the first byte has to exist."""
        self.loads += 1
        needed = 1 if may_be_short else size
        allocation = self._find(address, address + needed)
        if allocation is None:
            raise self._explain(address, size)
        start = address - allocation.address
        return allocation.data[start : start + size]

    def load(self, addresses: Addresses, size: int) -> Bytes:
        self.loads += 1
        low, high = extremes(addresses)
        if allocation := self._find(low, high + size):
            return allocation.load(addresses - allocation.address, size)
        data = np.empty((len(addresses), size), np.uint8)
        for allocation, lanes in self._by_allocation(addresses, size):
            data[lanes] = allocation.load(addresses[lanes] - allocation.address, size)
        return data

    def store(self, addresses: Addresses, data: Bytes) -> None:
        self.stores += 1
        low, high = extremes(addresses)
        if allocation := self._find(low, high + data.shape[1]):
            allocation.store(addresses - allocation.address, data)
            return
        for allocation, lanes in self._by_allocation(addresses, data.shape[1]):
            allocation.store(addresses[lanes] - allocation.address, data[lanes])

    def _find(self, start: int, end: int) -> Allocation | None:
        position = bisect.bisect(self._starts, start)
        if position and end <= (allocation := self._allocations[position - 1]).end:
            return allocation
        return None

    def _by_allocation(
        self, addresses: Addresses, size: int
    ) -> Iterator[tuple[Allocation, NDArray[np.bool_]]]:
        remaining = np.ones(len(addresses), np.bool_)
        while remaining.any():
            address = addresses.item(remaining.argmax())
            allocation = self._find(address, address + size)
            if allocation is None:
                raise self._explain(address, size)
            lanes = (addresses >= allocation.address) & (addresses <= allocation.end - size)
            yield allocation, lanes
            remaining &= ~lanes

    def _explain(self, address: int, size: int) -> Fault:
        for meant in (address + _4_GIB, address - _4_GIB):
            if not self._find(address, address + 1) and (
                allocation := self._find(meant, meant + 1)
            ):
                return _off_by_4_gib(allocation, address, meant)
        nearest = min(self._allocations, key=lambda each: each.distance(address), default=None)
        if nearest is None or nearest.distance(address) > _SLOT_BYTES // 2:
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
