"""Each lane's own loads and stores, in every address space."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import (
    BUFFER,
    CACHE_POLICY,
    FLAT,
    GLOBAL,
    LDS,
    SCRATCH,
    Locate,
    Space,
    lds_addresses,
)
from rocforge.emulator.isa.formats import DWORDS, LOADS, STORES, Format, select_lanes
from rocforge.emulator.isa.operands import scalar_reader, vgprs
from rocforge.emulator.isa.table import Definition, Execute, Special
from rocforge.emulator.storage import Addresses, Memory
from rocforge.emulator.wave import Wave


@dataclass(frozen=True)
class Access:
    space: Space
    format: Format
    is_load: bool

    @property
    def modifiers(self) -> Collection[str]:
        return self.space.modifiers

    def decode(self, instruction: Instruction) -> Execute:
        if self.is_load:
            data, *address = instruction.operands
        else:
            data, address = self.space.split_store(instruction.operands)
        locate = self.space.locator(instruction, address, self.format.size)
        return (_load if self.is_load else _store)(self.format, vgprs(data), locate)


def _load(format: Format, registers: slice, locate: Locate) -> Execute:
    size, to_registers = format.size, format.to_registers

    def execute(wave: Wave) -> None:
        if (lanes := select_lanes(wave)) is not None:
            memory, addresses = locate(wave)
            to_registers(wave, registers, lanes, memory.load(addresses[lanes], size))

    return execute


def _store(format: Format, registers: slice, locate: Locate) -> Execute:
    from_registers = format.from_registers

    def execute(wave: Wave) -> None:
        if (lanes := select_lanes(wave)) is not None:
            memory, addresses = locate(wave)
            memory.store(addresses[lanes], from_registers(wave, registers, lanes))

    return execute


@dataclass(frozen=True)
class LdsPairAccess:
    """Two accesses from one address. Their offsets count in steps of `stride` elements.

    An exchange both loads and stores.
    """

    format: Format
    stride: int
    loads: bool
    stores: bool
    modifiers: Collection[str] = ("offset0", "offset1")

    def decode(self, instruction: Instruction) -> Execute:
        format = self.format
        address, *sources = instruction.operands[self.loads :]
        first = vgprs(instruction.operands[0]).start
        starts = (first, first + format.count) if self.loads else ()
        results = [slice(start, start + format.count) for start in starts]
        stored = [vgprs(source) for source in sources]
        step = self.stride * format.size
        readers = [
            lds_addresses(address, step * instruction.number(name)) for name in self.modifiers
        ]

        def execute(wave: Wave) -> None:
            if (lanes := select_lanes(wave)) is None:
                return
            lds, both = wave.workgroup.lds, [read(wave)[lanes] for read in readers]
            loaded = [lds.load(addresses, format.size) for addresses in both] if results else []
            for addresses, registers in zip(both, stored, strict=False):
                lds.store(addresses, format.from_registers(wave, registers, lanes))
            for registers, data in zip(results, loaded, strict=True):
                format.to_registers(wave, registers, lanes, data)

        return execute


def _by_lane_number(is_load: bool, in_lds: bool) -> Special:
    """The `addtid` forms: lane n has the n-th dword after a scalar base, which for LDS is M0."""

    def decode(instruction: Instruction) -> Execute:
        offsets = 4 * np.arange(instruction.lanes, dtype=np.int64) + instruction.number("offset")
        read_base = scalar_reader(*(("m0", "u32") if in_lds else (instruction.operands[1], "i64")))

        def locate(wave: Wave) -> tuple[Memory, Addresses]:
            memory = wave.workgroup.lds if in_lds else wave.workgroup.memory
            return memory, offsets + read_base(wave)

        return (_load if is_load else _store)(DWORDS["b32"], vgprs(instruction.operands[0]), locate)

    return Special(decode, ("offset", *CACHE_POLICY))


def _lds_suffix(suffix: str, is_load: bool) -> str:
    """LDS has `u16_d16_hi` where the others have `d16_hi_b16`."""
    half, _, width = suffix.rpartition("_")
    return f"{width.replace('b', 'u') if is_load else width}_{half}" if half else width


def _one_way(verb: str, formats: dict[str, Format]) -> dict[str, Definition]:
    is_load = verb == "load"
    spaces = {"global": GLOBAL, "flat": FLAT, "scratch": SCRATCH, "buffer": BUFFER}
    table: dict[str, Definition] = {
        f"ds_{verb}_addtid_b32": _by_lane_number(is_load, in_lds=True),
        f"global_{verb}_addtid_b32": _by_lane_number(is_load, in_lds=False),
    }
    for suffix, format in formats.items():
        table[f"ds_{verb}_{_lds_suffix(suffix, is_load)}"] = Access(LDS, format, is_load)
        for prefix, space in spaces.items():
            table[f"{prefix}_{verb}_{suffix}"] = Access(space, format, is_load)
    return table


_PAIR_VERBS = {"load": (True, False), "store": (False, True), "storexchg": (True, True)}

TABLE: dict[str, Definition] = {
    **_one_way("load", LOADS),
    **_one_way("store", STORES),
    **{
        f"ds_{verb}_{form}{'_rtn' * (loads and stores)}_{width}": LdsPairAccess(
            DWORDS[width], stride, loads, stores
        )
        for verb, (loads, stores) in _PAIR_VERBS.items()
        for form, stride in {"2addr": 1, "2addr_stride64": 64}.items()
        for width in ("b32", "b64")
    },
    # Sharing a load across a cluster, or watching its address, does not change what it gives.
    **{
        f"{name}_{width}": Access(space, DWORDS[width], is_load=True)
        for name, space in {
            "cluster_load": GLOBAL,
            "global_load_monitor": GLOBAL,
            "flat_load_monitor": FLAT,
        }.items()
        for width in ("b32", "b64", "b128")
    },
}
