"""Each lane's own loads and stores, in global memory and in LDS."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.formats import LOADS, STORES, Format
from rocforge.emulator.isa.operands import scalar_reader, sign_extend, vector_reader, vgprs
from rocforge.emulator.isa.table import CACHE_MODIFIERS, Definition, Execute
from rocforge.emulator.memory import Addresses, Memory
from rocforge.emulator.wave import DWORD_MASK, EXEC, Wave

# Finds the memory that an access goes to, and every lane's address in it.
_Locate = Callable[[Wave], tuple[Memory, Addresses]]


@dataclass(frozen=True)
class GlobalAccess:
    format: Format
    is_load: bool
    modifiers: Collection[str] = ("offset", "scale_offset", *CACHE_MODIFIERS)

    def decode(self, instruction: Instruction) -> Execute:
        first, second, base = instruction.operands
        data, address = (first, second) if self.is_load else (second, first)
        offset = instruction.number("offset")
        scale = self.format.size if "scale_offset" in instruction.modifiers else 1
        # Beside a scalar base, the VGPR is a 32-bit offset, which gfx1250 takes as signed.
        read_lanes = vector_reader(address, "i64" if base == "off" else "i32")
        read_base = scalar_reader("null" if base == "off" else base, "u64")

        def locate(wave: Wave) -> tuple[Memory, Addresses]:
            start = sign_extend(read_base(wave) + offset, 64)
            return wave.workgroup.memory, read_lanes(wave).astype(np.int64) * scale + start

        return _access(self.format, self.is_load, [(vgprs(data), locate)])


@dataclass(frozen=True)
class LdsAccess:
    format: Format
    is_load: bool
    modifiers: Collection[str] = ("offset",)

    def decode(self, instruction: Instruction) -> Execute:
        data, address = instruction.operands if self.is_load else instruction.operands[::-1]
        locate = _in_lds(address, instruction.number("offset"))
        return _access(self.format, self.is_load, [(vgprs(data), locate)])


@dataclass(frozen=True)
class LdsPairAccess:
    """Two accesses from one address. Their offsets count in steps of `stride` elements."""

    format: Format
    is_load: bool
    stride: int
    modifiers: Collection[str] = ("offset0", "offset1")

    def decode(self, instruction: Instruction) -> Execute:
        if self.is_load:
            both, address = vgprs(instruction.operands[0]), instruction.operands[1]
            middle = both.start + self.format.count
            halves = [slice(both.start, middle), slice(middle, both.stop)]
        else:
            address, halves = instruction.operands[0], list(map(vgprs, instruction.operands[1:]))
        step = self.stride * self.format.size
        locators = [_in_lds(address, step * instruction.number(name)) for name in self.modifiers]
        return _access(self.format, self.is_load, list(zip(halves, locators, strict=True)))


def _in_lds(address: str, offset: int) -> _Locate:
    read = vector_reader(address, "u32")
    return lambda wave: (wave.workgroup.lds, (read(wave).astype(np.int64) + offset) & DWORD_MASK)


def _access(format: Format, is_load: bool, parts: Sequence[tuple[slice, _Locate]]) -> Execute:
    size = format.size

    def execute(wave: Wave) -> None:
        if not wave.sgpr[EXEC]:
            return
        active = wave.active
        # Every address comes first, as a load may overwrite the register that held it.
        for registers, (memory, addresses) in [(data, locate(wave)) for data, locate in parts]:
            if is_load:
                data = memory.load(addresses[active], size)
                wave.vgpr[registers, active] = format.to_dwords(data).T
            else:
                memory.store(addresses[active], format.to_bytes(wave.vgpr[registers, active].T))

    return execute


def _one_way(verb: str, formats: dict[str, Format]) -> dict[str, Definition]:
    is_load = verb == "load"
    table: dict[str, Definition] = {}
    for name, format in formats.items():
        table[f"global_{verb}_{name}"] = GlobalAccess(format, is_load)
        table[f"ds_{verb}_{name}"] = LdsAccess(format, is_load)
    for name in ("b32", "b64"):
        table[f"ds_{verb}_2addr_{name}"] = LdsPairAccess(formats[name], is_load, stride=1)
        table[f"ds_{verb}_2addr_stride64_{name}"] = LdsPairAccess(formats[name], is_load, stride=64)
    return table


TABLE = {**_one_way("load", LOADS), **_one_way("store", STORES)}
