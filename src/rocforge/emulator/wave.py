"""The state of a wave, and of the workgroup that it belongs to."""

import functools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.memory import JUNK_BYTE, GlobalMemory, Lds
from rocforge.emulator.transfer import Transfer

Dim3 = tuple[int, int, int]
Lanes = NDArray[Any]

LANES = 32
DWORD_MASK = 0xFFFFFFFF

# The special registers have the numbers that they have in an instruction's encoding.
VCC, TTMP0, M0, EXEC = 106, 108, 125, 126

_JUNK = JUNK_BYTE * 0x01010101
_LANE_BITS = 1 << np.arange(LANES, dtype=np.int64)


@functools.lru_cache(maxsize=4096)
def unpack_mask(mask: int) -> NDArray[np.bool_]:
    """One flag for each lane. The result is shared, and so is read-only."""
    flags: NDArray[np.bool_] = (_LANE_BITS & mask) != 0
    flags.setflags(write=False)
    return flags


def pack_mask(flags: Lanes) -> int:
    return int(flags.dot(_LANE_BITS))


@dataclass
class Workgroup:
    id: Dim3
    memory: GlobalMemory
    lds: Lds
    waves: list["Wave"] = field(default_factory=list)


class Wave:
    def __init__(self, workgroup: Workgroup, number: int, pc: int) -> None:
        self.workgroup = workgroup
        self.number = number
        self.pc = pc  # of the next instruction
        self.last_pc = pc
        self.sgpr = [_JUNK] * 128
        self.vgpr = np.full((256, LANES), _JUNK, np.uint32)
        self.scc = False
        self.transfers: deque[Transfer | None] = deque()
        self.barrier_signals = 0
        self.barrier_waits = 0
        self.has_ended = False
        # Set by an instruction that waits. The wave sleeps until this returns True.
        self.try_resume: Callable[[Wave], bool] | None = None

    @property
    def active(self) -> NDArray[np.bool_]:
        """The lanes that EXEC enables."""
        return unpack_mask(self.sgpr[EXEC])

    def finish_transfers(self, keep: int = 0) -> None:
        while len(self.transfers) > keep:
            if transfer := self.transfers.popleft():
                transfer.finish()
