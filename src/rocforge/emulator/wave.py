"""The state of a wave, and of the workgroup that it belongs to."""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocforge.emulator.barriers import NamedBarrier, Rendezvous
from rocforge.emulator.in_flight import InFlight
from rocforge.emulator.lds import Lds
from rocforge.emulator.memory import GlobalMemory
from rocforge.emulator.options import Options
from rocforge.emulator.scratch import Scratch
from rocforge.emulator.storage import JUNK_BYTE
from rocforge.gpu.geometry import Dim3

Lanes = NDArray[Any]

DWORD_MASK = 0xFFFFFFFF

# The special registers have the numbers that they have in an instruction's encoding.
VCC, TTMP0, M0, EXEC = 106, 108, 125, 126
# The accumulation registers of gfx950 follow its VGPRs, from this row on.
AGPR0 = 512

_VGPRS = 1024
_JUNK = JUNK_BYTE * 0x01010101


@functools.lru_cache(maxsize=4096)
def unpack_mask(mask: int, lanes: int) -> NDArray[np.bool_]:
    """One flag for each lane. The result is shared, and so is read-only."""
    octets = np.frombuffer((mask & (1 << lanes) - 1).to_bytes(lanes // 8, "little"), np.uint8)
    flags = np.unpackbits(octets, bitorder="little").view(np.bool_)
    flags.setflags(write=False)
    return flags


def pack_mask(flags: Lanes) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


@dataclass(eq=False)
class Workgroup:
    """`code_address` is what to add to an address in the listing to get that in global memory."""

    id: Dim3
    memory: GlobalMemory
    lds: Lds
    options: Options = field(default_factory=Options)
    code_address: int = 0
    scratch_bytes: int = 0
    number_in_cluster: int = 0
    cluster_barrier: Rendezvous | None = None  # None outside a cluster
    barrier: Rendezvous = field(default_factory=Rendezvous)
    named_barriers: dict[int, NamedBarrier] = field(
        default_factory=lambda: defaultdict(NamedBarrier)
    )
    clock: int = 0
    waves: list["Wave"] = field(default_factory=list)


class Wave:
    def __init__(self, workgroup: Workgroup, number: int, pc: int, lanes: int = 32) -> None:
        self.lanes = lanes
        self.workgroup = workgroup
        self.number = number
        self.pc = pc  # of the next instruction
        self.last_pc = pc
        self.sgpr = [_JUNK] * 128
        self.vgpr = np.full((_VGPRS, lanes), _JUNK, np.uint32)
        self.scc = False
        self.mode = 0xF0  # the MODE register: round to nearest, and keep denormals
        self.vgpr_msb = 0
        self.tensor_transfers = InFlight(workgroup.lds)
        self.lane_transfers = InFlight(workgroup.lds)
        self.barrier_waits = 0
        self.cluster_waits = 0
        self.named_barrier: NamedBarrier | None = None
        self.has_ended = False
        # Set by an instruction that waits. The wave sleeps until this returns True.
        self.try_resume: Callable[[Wave], bool] | None = None
        workgroup.waves.append(self)
        workgroup.barrier.join(number)

    @property
    def exec(self) -> int:
        sgpr = self.sgpr
        return sgpr[EXEC] if self.lanes == 32 else sgpr[EXEC] | sgpr[EXEC + 1] << 32

    @exec.setter
    def exec(self, mask: int) -> None:
        self._set_mask(EXEC, mask)

    @property
    def vcc(self) -> int:
        sgpr = self.sgpr
        return sgpr[VCC] if self.lanes == 32 else sgpr[VCC] | sgpr[VCC + 1] << 32

    @vcc.setter
    def vcc(self, mask: int) -> None:
        self._set_mask(VCC, mask)

    def _set_mask(self, register: int, mask: int) -> None:
        self.sgpr[register] = mask & DWORD_MASK
        if self.lanes == 64:
            self.sgpr[register + 1] = mask >> 32 & DWORD_MASK

    @property
    def active(self) -> NDArray[np.bool_]:
        """The lanes that EXEC enables."""
        return unpack_mask(self.exec, self.lanes)

    @functools.cached_property
    def scratch(self) -> Scratch:
        return Scratch(self.lanes, self.workgroup.scratch_bytes)
