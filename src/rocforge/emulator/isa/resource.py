"""The resource of a buffer instruction: a range of global memory, outside which nothing faults."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rocforge.emulator.isa.operands import sgprs
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.storage import Addresses, Bytes, extremes, load_some, store_some
from rocforge.emulator.wave import Wave
from rocforge.gpu.chips import GFX950
from rocforge.gpu.faults import unsupported

_FAR = 1 << 48


@dataclass(slots=True)
class Resource:
    """Addresses are offsets. A dword that is out of range loads as 0, and is not stored."""

    memory: GlobalMemory
    base: int
    records: int
    stride: int
    counts_strides: bool  # rather than bytes, when the access has an index

    def index(self, indices: Addresses, offsets: Addresses) -> tuple["Resource", Addresses]:
        offsets = indices * self.stride + offsets
        if self.counts_strides and self.stride:
            return replace(self, records=_FAR), np.where(indices < self.records, offsets, _FAR)
        return self, offsets

    def load(self, offsets: Addresses, size: int) -> Bytes:
        if extremes(offsets)[1] + size <= self.records:
            return self.memory.load(offsets + self.base, size)
        offsets, step = _by_dword(offsets, size)
        in_range = offsets + step <= self.records
        return load_some(self.memory, offsets + self.base, step, in_range).reshape(-1, size)

    def store(self, offsets: Addresses, data: Bytes) -> None:
        if extremes(offsets)[1] + data.shape[1] <= self.records:
            self.memory.store(offsets + self.base, data)
            return
        offsets, step = _by_dword(offsets, data.shape[1])
        in_range = offsets + step <= self.records
        store_some(self.memory, offsets + self.base, data.reshape(-1, step), in_range)


def _by_dword(offsets: Addresses, size: int) -> tuple[Addresses, int]:
    if size <= 4:
        return offsets, size
    return (offsets[:, np.newaxis] + np.arange(0, size, 4)).ravel(), 4


def resource_reader(operand: str, chip: str) -> Callable[[Wave], Resource]:
    registers = sgprs(operand)

    def read_gfx1250(wave: Wave) -> Resource:
        first, second, third, fourth = wave.sgpr[registers]
        if fourth >> 26:
            raise unsupported(f"a buffer resource with flags in its last dword, {fourth:#x}")
        base = first | (second & 0x1FFFFFF) << 32
        records = second >> 25 | third << 7 | (fourth & 0x3F) << 39
        return Resource(wave.workgroup.memory, base, records, fourth >> 12, counts_strides=False)

    def read_gfx950(wave: Wave) -> Resource:
        first, second, records, fourth = wave.sgpr[registers]
        if second >> 31 or fourth >> 23 & 1:
            raise unsupported("a buffer resource that swizzles or adds the lane's number")
        base, stride = first | (second & 0xFFFF) << 32, second >> 16 & 0x3FFF
        return Resource(wave.workgroup.memory, base, records, stride, counts_strides=True)

    return read_gfx950 if chip == GFX950 else read_gfx1250
