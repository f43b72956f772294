"""A workgroup's LDS, which knows the bytes that unfinished transfers are about to touch."""

import functools
import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.storage import (
    JUNK_BYTE,
    Addresses,
    Bytes,
    Storage,
    byte_indices,
    extremes,
    load_some,
    store_some,
)
from rocforge.gpu.descriptor import Descriptor
from rocforge.gpu.faults import Fault, FaultKind

# Some bytes of LDS, as a numpy index.
Footprint = slice | Addresses

# Compilers mask a lane by sending it to 0x7fffffff. An offset may wrap that to below 0.
_MASKED_FROM = (1 << 31) - (1 << 24)
# A barrier word: the phase above the pending count, and then the value that reloads the count.
_BARRIER = struct.Struct("<II")
_PENDING_BITS = 29
_ONE = np.ones((), np.uint8)


@dataclass(eq=False, slots=True)
class Reservation:
    """The bytes that a transfer will write or read. The rest describes it, for a fault."""

    footprint: Footprint
    writes: bool
    wave: int
    wait: str
    descriptor: Descriptor | None = None


class Lds:
    def __init__(self, size: int) -> None:
        self.data = np.full(size, JUNK_BYTE, np.uint8)
        self.loads = 0
        # By the address of a barrier word: what would make the next arrivals happen.
        self.due_arrivals: dict[int, list[Callable[[], None]]] = {}
        self._storage = Storage(self.data)
        self._incoming, self._outgoing = _Reserved(size), _Reserved(size)

    def load(self, addresses: Addresses, size: int) -> Bytes:
        self.loads += 1
        low, high = extremes(addresses)
        if high + size > self._storage.size or low < 0:
            return load_some(self, addresses, size, self.check_lanes(addresses, size))
        if self.due_arrivals:
            self._poll(low, high + size)
        self._incoming.check_lanes(addresses, size)
        return self._storage.load(addresses, size)

    def store(self, addresses: Addresses, data: Bytes) -> None:
        size = data.shape[1]
        low, high = extremes(addresses)
        if high + size > self._storage.size or low < 0:
            store_some(self, addresses, data, self.check_lanes(addresses, size))
            return
        self._incoming.check_lanes(addresses, size)
        self._outgoing.check_lanes(addresses, size)
        self._storage.store(addresses, data)

    def check_lanes(self, addresses: Addresses, size: int) -> NDArray[np.bool_]:
        """The lanes that are not masked, which must all be in bounds."""
        unmasked: NDArray[np.bool_] = np.abs(addresses) < _MASKED_FROM
        if np.count_nonzero(unmasked):
            low, high = extremes(addresses[unmasked])
            self.check_range(low, high + size)
        return unmasked

    def check_range(self, start: int, end: int) -> None:
        if start < 0 or end > self.data.size:
            byte = start if start < 0 else end - 1
            raise Fault(
                FaultKind.LDS_OUT_OF_BOUNDS,
                f"the access reaches byte {byte} of LDS, which has {self.data.size}",
                "check the LDS address, and that the launch's dynamic_lds is what the kernel needs",
                "LDS",
                byte,
            )

    def reserve(self, reservation: Reservation) -> None:
        """Until the release, a conflicting access is a fault. Two loads do not conflict."""
        opposite = self._outgoing if reservation.writes else self._incoming
        opposite.check(reservation.footprint)
        (self._incoming if reservation.writes else self._outgoing).add(reservation)

    def release(self, reservation: Reservation) -> None:
        reserved = self._incoming if reservation.writes else self._outgoing
        reserved.discard(reservation)
        if reservation.writes and reservation.descriptor:
            # When several waves ask for the same tile, each need only wait for its own copy.
            for other in list(reserved.reservations):
                if other.wave != reservation.wave and other.descriptor == reservation.descriptor:
                    reserved.discard(other)

    def arrive(self, address: int, count: int = 1) -> int:
        """Arrive at a barrier word, and return what it held."""
        self.check_range(address, address + _BARRIER.size)
        state, reload = _BARRIER.unpack_from(self.data.data, address)
        phase, pending = divmod(state, 1 << _PENDING_BITS)
        if count > pending:
            phase, pending = (phase - 1) % 8, reload & 0xFFFF
        else:
            pending -= count
        _BARRIER.pack_into(self.data.data, address, phase << _PENDING_BITS | pending, reload)
        return int(reload << 32 | state)

    def _poll(self, start: int, end: int) -> None:
        """A transfer that signals a barrier finishes only when a wave looks at that barrier."""
        for address in list(self.due_arrivals):
            if start <= address < end and address in self.due_arrivals:
                self.due_arrivals[address][0]()


class _Reserved:
    """The reservations of one direction, with a count for each byte so that a check is quick."""

    def __init__(self, size: int) -> None:
        self.reservations: dict[Reservation, None] = {}
        self._size = size

    @functools.cached_property
    def _counts(self) -> Storage:
        return Storage(np.zeros(self._size, np.uint8))

    def add(self, reservation: Reservation) -> None:
        self.reservations[reservation] = None
        self._counts.data[reservation.footprint] += _ONE

    def discard(self, reservation: Reservation) -> None:
        if reservation in self.reservations:
            del self.reservations[reservation]
            self._counts.data[reservation.footprint] -= _ONE

    def check_lanes(self, addresses: Addresses, size: int) -> None:
        if self.reservations and np.count_nonzero(self._counts.load(addresses, size)):
            self.check(byte_indices(addresses, size))

    def check(self, footprint: Footprint) -> None:
        if self.reservations and np.count_nonzero(counts := self._counts.data[footprint]):
            every_byte = np.arange(self._size)
            byte = int(every_byte[footprint][counts != 0][0])
            for reservation in self.reservations:
                if byte in (reserved := every_byte[reservation.footprint]):
                    raise _missing_wait(reservation, byte, *extremes(reserved))


def _missing_wait(pending: Reservation, byte: int, first: int, last: int) -> Fault:
    transfer = "tensor" if pending.descriptor else "asynchronous"
    return Fault(
        FaultKind.MISSING_WAIT,
        f"LDS byte {byte} is touched while wave {pending.wave}'s {transfer} "
        f"{'load to' if pending.writes else 'store from'} LDS bytes {first} to {last} is pending",
        f"wave {pending.wave} must wait for it with {pending.wait}, "
        "and other waves need a barrier after that",
        "LDS",
        byte,
        pending.descriptor,
    )
