"""Copies between global memory and LDS in which each lane moves a few bytes, asynchronously."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.in_flight import Operation
from rocforge.emulator.isa.addressing import GLOBAL, LDS, Space, lane_reader, lds_addresses
from rocforge.emulator.isa.formats import DWORDS, Format, select_lanes
from rocforge.emulator.isa.operands import vgprs
from rocforge.emulator.isa.table import Execute, Special, Table
from rocforge.emulator.lds import Reservation
from rocforge.emulator.storage import Addresses, Bytes, byte_indices
from rocforge.emulator.wave import M0, Wave

_WAIT = "s_wait_asynccnt"


@dataclass(frozen=True)
class AsyncCopy:
    """Each lane has an address in both memories, and the offset is added to both."""

    size: int
    is_load: bool
    modifiers: Collection[str] = GLOBAL.modifiers

    def decode(self, instruction: Instruction) -> Execute:
        size, operands = self.size, instruction.operands
        in_lds, *in_global = operands if self.is_load else (operands[1], *operands[::2])
        read_lds = lds_addresses(in_lds, instruction.number("offset"))
        locate = GLOBAL.locator(instruction, in_global, size)

        def start(wave: Wave) -> Operation:
            if (lanes := select_lanes(wave)) is None:
                return Operation()
            lds, in_lds = wave.workgroup.lds, read_lds(wave)[lanes]
            unmasked = lds.check_lanes(in_lds, size)
            memory, addresses = locate(wave)
            addresses, in_lds = addresses[lanes][unmasked], in_lds[unmasked]
            if not len(addresses):
                return Operation()
            data = memory.load(addresses, size)  # for a store, this checks the addresses
            if self.is_load:
                return _deliver(wave, in_lds, data, _WAIT)
            footprint = byte_indices(in_lds, size)
            return Operation(
                Reservation(footprint, False, wave.number, _WAIT),
                lambda: memory.store(addresses, lds.data[footprint].reshape(-1, size)),
            )

        return lambda wave: wave.lane_transfers.issue(start(wave))


@dataclass(frozen=True)
class DirectLoad:
    """The form of gfx950: the lanes write one after another, from M0 on, and at least a dword."""

    space: Space
    format: Format

    @property
    def modifiers(self) -> Collection[str]:
        return (*self.space.modifiers, "lds")

    def decode(self, instruction: Instruction) -> Execute:
        format = self.format
        locate = self.space.locator(instruction, instruction.operands, format.size)
        step = 4 if format.size <= 4 else 16
        offsets = step * np.arange(instruction.lanes, dtype=np.int64) + instruction.number("offset")

        def start(wave: Wave) -> Operation:
            if (lanes := select_lanes(wave)) is None:
                return Operation()
            memory, addresses = locate(wave)
            data = memory.load(addresses[lanes], format.size)
            data = data.view(format.dtype).astype(np.uint32).view(np.uint8)
            in_lds = offsets[lanes] + (wave.sgpr[M0] & 0x3FFFC)
            wave.workgroup.lds.check_lanes(in_lds, data.shape[1])
            return _deliver(wave, in_lds, data, "s_waitcnt vmcnt")

        return lambda wave: wave.lane_transfers.issue(start(wave))


def _deliver(wave: Wave, addresses: Addresses, data: Bytes, wait: str) -> Operation:
    lds, footprint = wave.workgroup.lds, byte_indices(addresses, data.shape[1])

    def move() -> None:
        lds.data[footprint] = data.ravel()

    return Operation(Reservation(footprint, True, wave.number, wait), move)


def _arrive_later(instruction: Instruction) -> Execute:
    """Each active lane arrives once, when the wave's earlier copies have finished."""
    read = lds_addresses(instruction.operands[0], instruction.number("offset"))
    return lambda wave: wave.lane_transfers.issue(
        Operation(barriers=read(wave)[wave.active].tolist())
    )


def _arrive_now(instruction: Instruction) -> Execute:
    result, address, count = instruction.operands
    read_addresses = lds_addresses(address, instruction.number("offset"))
    registers, read_counts = vgprs(result), lane_reader(f"v{vgprs(count).start}")

    def execute(wave: Wave) -> None:
        lanes = wave.active
        addresses, counts = read_addresses(wave)[lanes].tolist(), read_counts(wave)[lanes].tolist()
        old = np.array(list(map(wave.workgroup.lds.arrive, addresses, counts)), np.uint64)
        DWORDS["b64"].to_registers(wave, registers, lanes, old.view(np.uint8).reshape(-1, 8))

    return execute


_VERBS = {
    "global_load_async_to": True,
    "cluster_load_async_to": True,
    "global_store_async_from": False,
}

TABLE: Table = {
    **{
        f"{verb}_lds_b{8 * size}": AsyncCopy(size, is_load)
        for verb, is_load in _VERBS.items()
        for size in (1, 4, 8, 16)
    },
    "ds_atomic_async_barrier_arrive_b64": Special(_arrive_later, LDS.modifiers),
    "ds_atomic_barrier_arrive_rtn_b64": Special(_arrive_now, LDS.modifiers),
}
