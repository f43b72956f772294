"""Each lane's own loads and stores, in every address space."""

from collections.abc import Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import (
    BUFFER,
    CACHE_POLICY,
    FLAT,
    GLOBAL,
    LDS,
    SCRATCH,
    Addressing,
)
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.formats import DWORDS, LOADS, STORES, Format
from rocforge.emulator.isa.operands import read, vgprs
from rocforge.emulator.isa.table import Definition, Special
from rocforge.emulator.native.interface import Access, Code, LaneOffset, Scalar, Slot


def _move(e: Emitter, access: Access, format: Format, data: str, is_load: bool) -> None:
    if is_load:
        access.result = e.writing(vgprs(data).start, format.count)
    else:
        access.data = e.reading(vgprs(data).start, format.count)
    e.operate(Code.LOAD if is_load else Code.STORE, access)


@dataclass(frozen=True)
class LaneAccess:
    space: Addressing
    format: Format
    is_load: bool

    @property
    def modifiers(self) -> Collection[str]:
        return self.space.modifiers

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        if self.is_load:
            data, *address = instruction.operands
        else:
            data, address = self.space.split_store(instruction.operands)
        if instruction.mnemonic.startswith("cluster_"):
            e.operate(Code.MULTICAST, Scalar(slot=Slot.M0))
        access = self.space.access(instruction, e, address, self.format, self.is_load)
        _move(e, access, self.format, data, self.is_load)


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

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        address, *sources = instruction.operands[self.loads :]
        access, count = LDS.access(instruction, e, [address], self.format, True), self.format.count
        step = self.stride * self.format.size
        access.is_pair, access.sources = True, len(sources)
        access.offset, access.second_offset = (step * instruction.number(n) for n in self.modifiers)
        if self.stores:
            access.data, access.second_data = (e.reading(vgprs(s).start, count) for s in sources)
        if self.loads:
            access.result = e.writing(vgprs(instruction.operands[0]).start, 2 * count)
        e.operate(Code.LOAD if self.loads else Code.STORE, access)


def _by_lane_number(is_load: bool, in_lds: bool) -> Special:
    """The `addtid` forms: lane n has the n-th dword after a scalar base, which for LDS is M0."""

    def translate(instruction: Instruction, e: Emitter) -> None:
        data, *base = instruction.operands
        access = (LDS if in_lds else GLOBAL).begin(instruction, e, DWORDS["b32"], is_load)
        start = read(e, "m0", "u32").to("u64") if in_lds else read(e, base[0], "u64")
        access.base, access.lane_offset = e.place(start), e.place(4 * e.lane)
        access.lane_kind = LaneOffset.U32
        _move(e, access, DWORDS["b32"], data, is_load)

    return Special(translate, ("offset", *CACHE_POLICY))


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
        table[f"ds_{verb}_{_lds_suffix(suffix, is_load)}"] = LaneAccess(LDS, format, is_load)
        for prefix, space in spaces.items():
            table[f"{prefix}_{verb}_{suffix}"] = LaneAccess(space, format, is_load)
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
        f"{name}_{width}": LaneAccess(space, DWORDS[width], is_load=True)
        for name, space in {
            "cluster_load": GLOBAL,
            "global_load_monitor": GLOBAL,
            "flat_load_monitor": FLAT,
        }.items()
        for width in ("b32", "b64", "b128")
    },
}
