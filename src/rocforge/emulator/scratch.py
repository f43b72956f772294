"""A wave's scratch memory, which holds the stack and the spills of each lane."""

import numpy as np

from rocforge.emulator.storage import JUNK_BYTE, Addresses, Bytes, Storage, extremes
from rocforge.gpu.faults import Fault, FaultKind

# An address has the lane above the offset, where gfx1250 has it in a flat pointer.
LANE_SHIFT = 52


class Scratch:
    def __init__(self, lanes: int, bytes_a_lane: int) -> None:
        self.data = np.full(lanes * bytes_a_lane, JUNK_BYTE, np.uint8)
        self._storage = Storage(self.data)
        self._lanes = lanes
        self._bytes_a_lane = bytes_a_lane

    def load(self, addresses: Addresses, size: int) -> Bytes:
        return self._storage.load(self._locate(addresses, size), size)

    def store(self, addresses: Addresses, data: Bytes) -> None:
        self._storage.store(self._locate(addresses, data.shape[1]), data)

    def _locate(self, addresses: Addresses, size: int) -> Addresses:
        # Rounding keeps a negative offset with its own lane.
        lanes: Addresses = (addresses + (1 << LANE_SHIFT - 1)) >> LANE_SHIFT
        offsets: Addresses = addresses - (lanes << LANE_SHIFT)
        low, high = extremes(offsets)
        if low < 0 or high + size > self._bytes_a_lane:
            byte = low if low < 0 else high + size - 1
            raise Fault(
                FaultKind.OUT_OF_BOUNDS,
                f"the access reaches byte {byte} of a lane's scratch memory, "
                f"which has {self._bytes_a_lane}",
                "check the indices of local arrays, and the depth of any recursion",
                "scratch",
                byte,
            )
        return lanes % self._lanes * self._bytes_a_lane + offsets
