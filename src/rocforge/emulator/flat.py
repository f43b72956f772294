"""The flat address space, in which LDS and scratch each appear through an aperture."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.storage import Addresses, Bytes, Memory

# The top six bits of an address choose the aperture.
APERTURE_SHIFT = 58
SHARED_BASE, PRIVATE_BASE = 4 << APERTURE_SHIFT, 8 << APERTURE_SHIFT

# The operands by which a kernel learns of the apertures.
APERTURE_OPERANDS = {
    "src_shared_base": SHARED_BASE,
    "src_shared_limit": SHARED_BASE + 0xFFFFFFFF,
    "src_private_base": PRIVATE_BASE,
    "src_private_limit": PRIVATE_BASE + 0xFFFFFFFF,
    "src_flat_scratch_base_lo": PRIVATE_BASE,
    "src_flat_scratch_base_hi": PRIVATE_BASE >> 32,
}


@dataclass(frozen=True)
class FlatMemory:
    global_memory: Memory
    lds: Memory
    scratch: Memory

    def load(self, addresses: Addresses, size: int) -> Bytes:
        data = np.empty((len(addresses), size), np.uint8)
        for memory, base, lanes in self._by_aperture(addresses):
            data[lanes] = memory.load(addresses[lanes] - base, size)
        return data

    def store(self, addresses: Addresses, data: Bytes) -> None:
        for memory, base, lanes in self._by_aperture(addresses):
            memory.store(addresses[lanes] - base, data[lanes])

    def _by_aperture(self, addresses: Addresses) -> Iterator[tuple[Memory, int, NDArray[np.bool_]]]:
        apertures = addresses >> APERTURE_SHIFT
        for aperture in set(apertures.tolist()):
            base, lanes = aperture << APERTURE_SHIFT, apertures == aperture
            if base in (SHARED_BASE, PRIVATE_BASE):
                yield self.lds if base == SHARED_BASE else self.scratch, base, lanes
            else:
                yield self.global_memory, 0, lanes
