"""The suffixes of loads and stores, which say how bytes in memory map to registers."""

from dataclasses import dataclass

import numpy as np

from rocforge.emulator.memory import Bytes
from rocforge.emulator.wave import Lanes


@dataclass(frozen=True)
class Format:
    """`count` values of a numpy type, one to a register. Arrays have a row for each lane."""

    dtype: str
    count: int = 1

    @property
    def size(self) -> int:
        return np.dtype(self.dtype).itemsize * self.count

    def to_dwords(self, data: Bytes) -> Lanes:
        return data.view(self.dtype).astype(np.uint32)

    def to_bytes(self, dwords: Lanes) -> Bytes:
        return dwords.astype(self.dtype, order="C").view(np.uint8)


_DWORDS = {f"b{32 * count}": Format("u4", count) for count in (1, 2, 3, 4)}

LOADS = {
    "u8": Format("u1"),
    "i8": Format("i1"),
    "u16": Format("u2"),
    "i16": Format("i2"),
    **_DWORDS,
}
STORES = {"b8": Format("u1"), "b16": Format("u2"), **_DWORDS}
