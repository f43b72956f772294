"""The memory of one emulated GPU: its own, and that which the user's process lends it.

Kernels work on a copy of what is lent. Each launch fetches the parts that it uses, and hands back
the bits that it has changed.
"""

import bisect
import collections
import enum
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from rocforge.devices.drop_in.client import Client
from rocforge.devices.drop_in.errors import Code, HipError, Refusal
from rocforge.emulator.memory import Bytes
from rocforge.emulator.native.interface import Layout
from rocforge.emulator.session import Session

# Buffers lie far apart, so that an overrun reaches no other. An address is used again only when
# all have been, so that a stale pointer reaches none either. Linux puts nothing in this range.
GAP_BYTES = 64 << 20
_ADDRESSES = range(1 << 45, 1 << 46)
_4_GIB = 1 << 32
_MAX_JUNK_BYTES = 256 << 20  # more would be paid for at once, though it may never be used
_COPY_BYTES = 4 << 20
_FREED_TO_REMEMBER = 4096


class Origin(enum.Enum):
    DEVICE = enum.auto()
    MODULE = enum.auto()
    TENSOR = enum.auto()
    PINNED = enum.auto()
    MANAGED = enum.auto()
    REGISTERED = enum.auto()


@dataclass(eq=False)
class Buffer:
    """`host` is where the process keeps it, if it does."""

    name: str
    origin: Origin
    address: int
    data: Bytes
    host: int | None = None
    # Of a tensor's storage: the bytes spanned by the views whose addresses were taken.
    viewed: range | None = None
    # What the parts that the current launch has used held before it, by their offsets.
    before: dict[int, Bytes] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.address + self.data.size

    def changes(self) -> Iterator[tuple[int, Bytes]]:
        """The offset of each part that the current launch has changed, and the bits that differ."""
        for start, before in self.before.items():
            if not np.array_equal(after := self.data[start : start + before.size], before):
                yield start, after ^ before


class Memory:
    """With `keeps_originals`, the GPU's own buffers remember their state before a launch too."""

    def __init__(self, session: Session, client: Client, keeps_originals: bool) -> None:
        self._session, self._client, self._keeps_originals = session, client, keeps_originals
        self._buffers: list[Buffer] = []
        self._next = _ADDRESSES.start
        self.freed: collections.deque[tuple[str, range]] = collections.deque(
            maxlen=_FREED_TO_REMEMBER
        )
        self.used: list[Buffer] = []  # by the current launch

    def __iter__(self) -> Iterator[Buffer]:
        return iter(self._buffers.copy())

    def reserve(self, size: int) -> int:
        """An address with this much room, that crosses no 4 GiB boundary unless it must."""
        has_wrapped = False
        while True:
            address = self._next + GAP_BYTES - self._next % GAP_BYTES + GAP_BYTES
            if address % _4_GIB + size > _4_GIB:
                address += -address % _4_GIB
            self._next = address + size
            if self._next not in _ADDRESSES:
                if has_wrapped:
                    raise MemoryError
                self._next, has_wrapped = _ADDRESSES.start, True
            elif not self.overlapping(address - GAP_BYTES, size + 2 * GAP_BYTES):
                return address

    def allocate(self, size: int) -> Buffer:
        address = self.reserve(size)
        data = np.zeros(size, np.uint8)
        data[:_MAX_JUNK_BYTES] = Layout.JUNK_BYTE
        return self._map(Buffer(f"the buffer at {address:#x}", Origin.DEVICE, address, data))

    def borrow(self, name: str, origin: Origin, host: int, size: int) -> Buffer:
        """Only a tensor gets an address of the GPU's. The rest is shared with the host."""
        address = self.reserve(size) if origin is Origin.TENSOR else host
        data = np.zeros(size, np.uint8)
        return self._map(Buffer(f"{name} at {address:#x}", origin, address, data, host))

    def adopt_module(self, address: int) -> Buffer:
        """Makes a buffer like any other of a module that the session has loaded."""
        data = self._session.contents(address)
        self._session.free(address)
        return self._map(Buffer("the code object", Origin.MODULE, address, data))

    def free(self, buffer: Buffer) -> None:
        del self._buffers[bisect.bisect_left(self._buffers, buffer.address, key=_start)]
        self._session.free(buffer.address)
        self.freed.appendleft((buffer.name, range(buffer.address, buffer.end)))

    def overlapping(self, address: int, size: int = 1) -> Buffer | None:
        """The last buffer that has any of these bytes."""
        position = bisect.bisect_left(self._buffers, address + size, key=_start)
        buffer = self._buffers[position - 1] if position else None
        return buffer if buffer and address < buffer.end else None

    def starting_at(self, address: int, *origins: Origin) -> Buffer:
        buffer = self.overlapping(address)
        if not (buffer and buffer.address == address and buffer.origin in origins):
            reason = f"no allocation of this kind starts at {address:#x}"
            raise Refusal(Code.hipErrorInvalidValue, reason)
        return buffer

    def check(self, address: int, size: int) -> Buffer | None:
        """The buffer that holds these bytes, or None if they are in the host's ordinary memory."""
        buffer = self.overlapping(address)
        if not buffer and (not address or address in _ADDRESSES):
            raise Refusal(Code.hipErrorInvalidValue, f"address {address:#x} is in no buffer")
        if buffer and address + size > buffer.end and buffer.origin is not Origin.REGISTERED:
            start = address - buffer.address
            raise Refusal(
                Code.hipErrorInvalidValue,
                f"it spans bytes {start} to {start + size - 1} of {buffer.name}, "
                f"which has {buffer.data.size}",
            )
        return buffer

    def read(self, address: int, size: int) -> bytes:
        buffer = self.check(address, size)
        if buffer and buffer.host is None:
            return buffer.data[address - buffer.address :][:size].tobytes()
        return self._client.read(_in_host(buffer, address), size)

    def write(self, address: int, data: bytes) -> None:
        buffer = self.check(address, len(data))
        if buffer and buffer.host is None:
            buffer.data[address - buffer.address :][: len(data)] = np.frombuffer(data, np.uint8)
        else:
            self._client.write(_in_host(buffer, address), data)

    def copy(self, target: int, source: int, size: int) -> None:
        for done in range(0, size, _COPY_BYTES):
            self.write(target + done, self.read(source + done, min(size - done, _COPY_BYTES)))

    def fill(self, target: int, pattern: bytes, size: int) -> None:
        part = pattern * (min(size, _COPY_BYTES) // len(pattern))
        for done in range(0, size, _COPY_BYTES):
            self.write(target + done, part[: size - done])

    def original(self, buffer: Buffer) -> Bytes:
        """What it held when the current launch began."""
        data = np.frombuffer(bytearray(self.read(buffer.address, buffer.data.size)), np.uint8)
        for start, before in buffer.before.items():
            data[start : start + before.size] = before
        return data

    def end_launch(self) -> None:
        """Hands back what the launch has changed in the process's memory."""
        while self.used:
            buffer = self.used.pop()
            if buffer.host is not None:
                for start, flips in buffer.changes():
                    self._client.flip_bits(buffer.host + start, flips.data)
            buffer.before.clear()

    def _map(self, buffer: Buffer) -> Buffer:
        if other := self.overlapping(buffer.address, buffer.data.size):
            raise HipError(Code.hipErrorHostMemoryAlreadyRegistered, f"it overlaps {other.name}")
        is_watched = buffer.host is not None or self._keeps_originals
        fetch = functools.partial(self._fetch, buffer) if is_watched else None
        self._session.map(buffer.name, buffer.data, address=buffer.address, fetch=fetch)
        bisect.insort(self._buffers, buffer, key=_start)
        return buffer

    def _fetch(self, buffer: Buffer, part: slice) -> None:
        if buffer.host is not None:
            self._client.read_into(buffer.host + part.start, buffer.data[part].data)
        if not buffer.before:
            self.used.append(buffer)
        buffer.before[part.start] = buffer.data[part].copy()


def _start(buffer: Buffer) -> int:
    return buffer.address


def _in_host(buffer: Buffer | None, address: int) -> int:
    return buffer.host + address - buffer.address if buffer and buffer.host else address
