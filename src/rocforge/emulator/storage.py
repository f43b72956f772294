"""What every kind of memory is made of: bytes that all lanes read or write in one step."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Addresses = NDArray[np.int64]

# Fills whatever hardware leaves undefined, so that a kernel cannot pass on lucky zeros.
JUNK_BYTE = 0xCD


class Memory(Protocol):
    """There is at least one address, and data has one row of bytes for each."""

    def load(self, addresses: Addresses, size: int, /) -> Bytes: ...
    def store(self, addresses: Addresses, data: Bytes, /) -> None: ...


class Storage:
    """A `Memory` that checks nothing."""

    def __init__(self, data: Bytes) -> None:
        self.data = data
        self.size = data.size
        self._items: dict[int, NDArray[np.void]] = {}

    def load(self, offsets: Addresses, size: int) -> Bytes:
        return self._items_of(size)[offsets].view(np.uint8).reshape(-1, size)

    def store(self, offsets: Addresses, data: Bytes) -> None:
        items = self._items_of(data.shape[1])
        items[offsets] = np.frombuffer(data.tobytes(), items.dtype)

    def _items_of(self, size: int) -> NDArray[np.void]:
        """A view in which an item of `size` bytes starts at every byte: one index moves a lane."""
        if size not in self._items:
            self._items[size] = np.ndarray(self.size - size + 1, f"V{size}", self.data.data, 0, 1)
        return self._items[size]


def extremes(addresses: Addresses) -> tuple[int, int]:
    """On so few values, this is several times faster than `min` and `max`."""
    return addresses.item(addresses.argmin()), addresses.item(addresses.argmax())


def byte_indices(starts: Addresses, size: int) -> Addresses:
    return (starts[:, np.newaxis] + np.arange(size)).ravel()


def load_some(memory: Memory, addresses: Addresses, size: int, some: NDArray[np.bool_]) -> Bytes:
    """The other lanes get zeros."""
    data = np.zeros((len(addresses), size), np.uint8)
    if some.any():
        data[some] = memory.load(addresses[some], size)
    return data


def store_some(memory: Memory, addresses: Addresses, data: Bytes, some: NDArray[np.bool_]) -> None:
    if some.any():
        memory.store(addresses[some], data[some])
