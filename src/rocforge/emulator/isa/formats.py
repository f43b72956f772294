"""The suffixes of loads and stores, which say how bytes in memory map to registers."""

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.storage import Bytes
from rocforge.emulator.wave import Lanes, Wave

# The active lanes, as a numpy index.
Selection = slice | NDArray[np.bool_]

_ALL = slice(None)


def select_lanes(wave: Wave) -> Selection | None:
    """None if no lane is active. A slice if all are, as that copies nothing."""
    mask = wave.exec
    if mask == (1 << wave.lanes) - 1:
        return _ALL
    return wave.active if mask else None


class Format:
    """`count` values of a numpy type, one to a register, or to its low (0) or high (1) `half`."""

    def __init__(self, dtype: str, count: int = 1, half: int | None = None) -> None:
        self.dtype = np.dtype(dtype)
        self.count = count
        self.size = self.dtype.itemsize * count
        self._half = half

    def to_registers(self, wave: Wave, registers: slice, lanes: Selection, data: Bytes) -> None:
        self._view(wave, registers)[:, lanes] = data.view(self.dtype).T

    def from_registers(self, wave: Wave, registers: slice, lanes: Selection) -> Bytes:
        return self._view(wave, registers)[:, lanes].T.astype(self.dtype, order="C").view(np.uint8)

    def _view(self, wave: Wave, registers: slice) -> Lanes:
        rows = wave.vgpr[registers]
        return rows if self._half is None else rows.view(np.uint16)[:, self._half :: 2]


def dwords(size: int) -> Format:
    return Format("u4", size // 4)


DWORDS = {f"b{8 * size}": dwords(size) for size in (4, 8, 12, 16)}
WIDENING = {"u8": Format("u1"), "i8": Format("i1"), "u16": Format("u2"), "i16": Format("i2")}

LOADS = {
    **WIDENING,
    **DWORDS,
    **{
        f"{prefix}_{name}": Format(dtype, half=half)
        for half, prefix in enumerate(("d16", "d16_hi"))
        for name, dtype in {"u8": "u1", "i8": "i1", "b16": "u2"}.items()
    },
}
STORES = {
    "b8": Format("u1"),
    "b16": Format("u2"),
    **DWORDS,
    "d16_hi_b8": Format("u1", half=1),
    "d16_hi_b16": Format("u2", half=1),
}
