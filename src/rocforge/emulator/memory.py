"""Global memory and LDS. Every access is checked against what was really allocated."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.faults import Fault, FaultKind

Bytes = NDArray[np.uint8]
Addresses = NDArray[np.int64]

# Fills whatever hardware leaves undefined, so that a kernel cannot pass on lucky zeros.
JUNK_BYTE = 0xCD

# A buffer that the emulator places has 64 GiB to itself, far below any pointer of the host.
_SLOT_BYTES = 1 << 36
_FIRST_SLOT = 1 << 44
_4_GIB = 1 << 32


class Memory(Protocol):
    """What a lane's loads and stores need. Data has one row of bytes for each address."""

    def load(self, addresses: Addresses, size: int) -> Bytes: ...
    def store(self, addresses: Addresses, data: Bytes) -> None: ...


@dataclass(frozen=True)
class Allocation:
    name: str
    address: int
    data: Bytes


class GlobalMemory:
    def __init__(self) -> None:
        self._all: list[Allocation] = []
        self._next_slot = _FIRST_SLOT

    def allocate(
        self,
        name: str,
        data: Bytes,
        *,
        straddle_4gib: int | None = None,
        address: int | None = None,
    ) -> int:
        """Give `data` an address. The kernel's stores change the array itself."""
        if address is None:
            self._next_slot += _SLOT_BYTES
            address = self._next_slot + (_4_GIB // 16 if straddle_4gib is None else -straddle_4gib)
        self._all.append(Allocation(name, address, data))
        return address

    def view(self, address: int, size: int) -> Bytes:
        allocation = min(
            self._all,
            key=lambda a: max(a.address - address, address + 1 - a.address - a.data.size),
            default=None,
        )
        if allocation is None or abs(address - allocation.address) > _SLOT_BYTES // 2:
            raise Fault(FaultKind.OUT_OF_BOUNDS, f"address {address:#x} is in no buffer")
        start = address - allocation.address
        if start < 0 or start + size > allocation.data.size:
            raise Fault(
                FaultKind.OUT_OF_BOUNDS,
                f"the access spans bytes {start} to {start + size - 1} of {allocation.name}, "
                f"which has {allocation.data.size}",
            )
        return allocation.data[start : start + size]

    def load(self, addresses: Addresses, size: int) -> Bytes:
        data = np.empty((len(addresses), size), np.uint8)
        for lanes, window, indices in self._by_buffer(addresses, size):
            data[lanes] = window[indices]
        return data

    def store(self, addresses: Addresses, data: Bytes) -> None:
        for lanes, window, indices in self._by_buffer(addresses, data.shape[1]):
            window[indices] = data[lanes]

    def _by_buffer(
        self, addresses: Addresses, size: int
    ) -> list[tuple[NDArray[np.bool_], Bytes, Addresses]]:
        """For each buffer touched: the lanes, the part that they span, and their bytes in it."""
        slots = addresses // _4_GIB
        parts = []
        for slot in set(slots.tolist()):
            lanes = slots == slot
            starts = addresses[lanes]
            low = int(starts.min())
            window = self.view(low, int(starts.max()) - low + size)
            parts.append((lanes, window, _byte_indices(starts - low, size)))
        return parts


@dataclass(frozen=True)
class Reservation:
    """The bytes of LDS that an unfinished transfer will read or write."""

    start: int
    end: int
    writes: bool


class Lds:
    def __init__(self, size: int) -> None:
        self._data = np.full(size, JUNK_BYTE, np.uint8)
        self._reservations: list[Reservation] = []

    def load(self, addresses: Addresses, size: int) -> Bytes:
        self._check(addresses, size, writes=False)
        return self._data[_byte_indices(addresses, size)]

    def store(self, addresses: Addresses, data: Bytes) -> None:
        self._check(addresses, data.shape[1], writes=True)
        self._data[_byte_indices(addresses, data.shape[1])] = data

    def reserve(self, reservation: Reservation) -> Bytes:
        """Hand a range to a transfer. Until its release, a conflicting access is a fault."""
        start, end = reservation.start, reservation.end
        self._check_bounds(end)
        for other in self._reservations:
            # Two loads may overlap, as they do when every wave asks for the same tile.
            if other.writes != reservation.writes and start < other.end and other.start < end:
                raise _missing_wait(other)
        self._reservations.append(reservation)
        return self._data[start:end]

    def release(self, reservation: Reservation) -> None:
        self._reservations.remove(reservation)

    def _check(self, addresses: Addresses, size: int, writes: bool) -> None:
        self._check_bounds(int(addresses.max()) + size)
        for other in self._reservations:
            conflicts = writes or other.writes
            if conflicts and ((addresses < other.end) & (addresses + size > other.start)).any():
                raise _missing_wait(other)

    def _check_bounds(self, end: int) -> None:
        if end > self._data.size:
            raise Fault(
                FaultKind.LDS_OUT_OF_BOUNDS,
                f"the access reaches byte {end - 1} of LDS, which has {self._data.size}",
            )


def _byte_indices(starts: Addresses, size: int) -> Addresses:
    return starts[:, np.newaxis] + np.arange(size)


def _missing_wait(pending: Reservation) -> Fault:
    return Fault(
        FaultKind.MISSING_WAIT,
        f"a tensor {'load to' if pending.writes else 'store from'} LDS bytes "
        f"{pending.start} to {pending.end - 1} is still pending",
        "wait for it with tdm.wait (s_wait_tensorcnt); other waves also need a barrier after that",
    )
