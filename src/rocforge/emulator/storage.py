"""What every kind of memory is made of: bytes that all lanes read or write in one step."""

import functools
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Addresses = NDArray[np.int64]

# Fills whatever hardware leaves undefined, so that a kernel cannot pass on lucky zeros.
JUNK_BYTE = 0xCD

_BYTE = np.dtype(np.uint8)


class Memory(Protocol):
    """There is at least one address, and data has one row of bytes for each."""

    def load(self, addresses: Addresses, size: int, /) -> Bytes: ...
    def store(self, addresses: Addresses, data: Bytes, /) -> None: ...


class Storage:
    """A `Memory` that checks nothing."""

    def __init__(self, data: Bytes) -> None:
        self.data = data
        self.size = data.size
        self._items = _Items(data)

    def load(self, offsets: Addresses, size: int) -> Bytes:
        return self._items[size][offsets].view(_BYTE).reshape(-1, size)

    def store(self, offsets: Addresses, data: Bytes) -> None:
        items = self._items[data.shape[1]]
        items[offsets] = np.frombuffer(data.tobytes(), items.dtype)


class _Items(dict[int, NDArray[np.void]]):
    """For each size, a view in which an item starts at every byte: one index moves a whole lane."""

    def __init__(self, data: Bytes) -> None:
        self._data = data

    def __missing__(self, size: int) -> NDArray[np.void]:
        self[size] = np.ndarray(self._data.size - size + 1, f"V{size}", self._data.data, 0, 1)
        return self[size]


def extremes(addresses: Addresses) -> tuple[int, int]:
    """On so few values, this is several times faster than `min` and `max`."""
    return addresses.item(addresses.argmin()), addresses.item(addresses.argmax())


def byte_indices(starts: Addresses, size: int) -> Addresses:
    return starts.repeat(size) + _ramps(len(starts), size)


@functools.cache
def _ramps(count: int, size: int) -> Addresses:
    return np.tile(np.arange(size, dtype=np.int64), count)


def load_some(memory: Memory, addresses: Addresses, size: int, some: NDArray[np.bool_]) -> Bytes:
    """The other lanes get zeros."""
    data = np.zeros((len(addresses), size), np.uint8)
    if np.count_nonzero(some):
        data[some] = memory.load(addresses[some], size)
    return data


def store_some(memory: Memory, addresses: Addresses, data: Bytes, some: NDArray[np.bool_]) -> None:
    if np.count_nonzero(some):
        memory.store(addresses[some], data[some])
