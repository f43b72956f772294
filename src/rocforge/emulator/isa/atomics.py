"""Atomic operations, in every address space. Lanes that share an address go in their order."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import BUFFER, FLAT, GLOBAL, LDS, Locate, Space
from rocforge.emulator.isa.formats import DWORDS, dwords, select_lanes
from rocforge.emulator.isa.operands import vgprs
from rocforge.emulator.isa.table import Definition, Execute, Special
from rocforge.emulator.storage import Addresses
from rocforge.emulator.wave import M0, Lanes, Wave


@dataclass(frozen=True)
class Update:
    """`function` takes the old value and then each source, and gives the new value."""

    function: Callable[..., Lanes]
    dtype: str
    size: int
    sources: int = 1


@dataclass(frozen=True)
class Atomic:
    """Global, flat or buffer. A modifier says whether it returns the old value."""

    space: Space
    update: Update

    @property
    def modifiers(self) -> Collection[str]:
        return self.space.modifiers

    def decode(self, instruction: Instruction) -> Execute:
        modifiers, operands = instruction.modifiers, instruction.operands
        returns = "RETURN" in modifiers.get("th", "") or "sc0" in modifiers
        # A buffer atomic returns into its own data.
        data, address = self.space.split_store(operands[returns and self.space is not BUFFER :])
        first, count = vgprs(data).start, self.update.size // 4
        sources = [first + index * count for index in range(self.update.sources)]
        locate = self.space.locator(instruction, address, self.update.size)
        return _atomic(self.update, locate, sources, vgprs(operands[0]).start if returns else None)


@dataclass(frozen=True)
class LdsAtomic:
    update: Update
    returns: bool
    modifiers: Collection[str] = LDS.modifiers

    def decode(self, instruction: Instruction) -> Execute:
        address, *sources = instruction.operands[self.returns :]
        locate = LDS.locator(instruction, [address], self.update.size)
        result = vgprs(instruction.operands[0]).start if self.returns else None
        return _atomic(self.update, locate, [vgprs(source).start for source in sources], result)


def _atomic(update: Update, locate: Locate, sources: Sequence[int], result: int | None) -> Execute:
    """`sources` and `result` are the first registers of each."""
    format, dtype = dwords(update.size), np.dtype(update.dtype)
    source_registers = [slice(first, first + format.count) for first in sources]

    def execute(wave: Wave) -> None:
        if (lanes := select_lanes(wave)) is None:
            return
        memory, addresses = locate(wave)
        addresses = addresses[lanes]
        values = [format.from_registers(wave, each, lanes).view(dtype) for each in source_registers]
        old = np.empty((len(addresses), update.size), np.uint8)
        for turn in _turns(addresses):
            old[turn] = before = memory.load(addresses[turn], update.size)
            after = update.function(before.view(dtype), *[value[turn] for value in values])
            if after.tobytes() != before.tobytes():  # failing to take a lock is no progress
                memory.store(addresses[turn], after.view(np.uint8))
        if result is not None:
            format.to_registers(wave, slice(result, result + format.count), lanes, old)

    return execute


def _turns(addresses: Addresses) -> Iterable[Addresses | slice]:
    """Groups of lanes, in none of which an address occurs twice."""
    if len(set(addresses.tolist())) == len(addresses):
        return [slice(None)]
    seen: Counter[int] = Counter()
    turns: dict[int, list[int]] = {}
    for lane, address in enumerate(addresses.tolist()):
        turns.setdefault(seen[address], []).append(lane)
        seen[address] += 1
    return map(np.array, turns.values())


def _add_bf16(old: Lanes, value: Lanes) -> Lanes:
    left, right = ((each.astype(np.uint32) << 16).view(np.float32) for each in (old, value))
    total = left + right
    bits = total.view(np.uint32)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(total), 0x7FC0, nearest_even).astype(np.uint16)


def _sized(
    name: str, kinds: str, function: Callable[..., Lanes], sources: int = 1
) -> dict[str, Update]:
    """For 32 and 64 bits, and each kind of type: `b`, `u`, `i` or `f`."""
    return {
        f"{name}_{kind}{8 * size}": Update(
            function, f"{kind.replace('b', 'u')}{size}", size, sources
        )
        for kind in kinds
        for size in (4, 8)
    }


def _swap(old: Lanes, value: Lanes) -> Lanes:
    return value


def _swap_if_equal(old: Lanes, value: Lanes, expected: Lanes) -> Lanes:
    return np.where(old == expected, value, old)


_SHARED = {
    **_sized("add", "uf", np.add),
    **_sized("sub", "u", np.subtract),
    **_sized("min", "iu", np.minimum),
    **_sized("max", "iu", np.maximum),
    **_sized("min_num", "f", np.fmin),
    **_sized("max_num", "f", np.fmax),
    **_sized("and", "b", np.bitwise_and),
    **_sized("or", "b", np.bitwise_or),
    **_sized("xor", "b", np.bitwise_xor),
    **_sized("inc", "u", lambda old, limit: (old + 1) * (old < limit)),
    **_sized("dec", "u", lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1)),
    "cond_sub_u32": Update(lambda old, value: old - value * (old >= value), "u4", 4),
    "sub_clamp_u32": Update(lambda old, value: old - np.minimum(old, value), "u4", 4),
    "pk_add_f16": Update(np.add, "f2", 4),
    "pk_add_bf16": Update(_add_bf16, "u2", 4),
}
_IN_MEMORY = {**_SHARED, **_sized("swap", "b", _swap), **_sized("cmpswap", "b", _swap_if_equal, 2)}
_IN_LDS = {
    **_SHARED,
    **_sized("rsub", "u", lambda old, value: value - old),
    **_sized("mskor", "b", lambda old, mask, value: old & ~mask | value, 2),
    **_sized("storexchg", "b", _swap),
    **_sized("cmpstore", "b", _swap_if_equal, 2),
    # That of gfx950, which has its sources the other way round.
    **_sized("cmpst", "b", lambda old, expected, value: _swap_if_equal(old, value, expected), 2),
}


def _count_lanes(sign: int) -> Special:
    """`ds_append` and `ds_consume`: one update for the wave, by the number of its active lanes."""

    def decode(instruction: Instruction) -> Execute:
        result, offset = vgprs(instruction.operands[0]), instruction.number("offset")

        def execute(wave: Wave) -> None:
            if (lanes := select_lanes(wave)) is not None:
                lds, address = wave.workgroup.lds, np.array([wave.sgpr[M0] + offset])
                old = lds.load(address, 4)
                new = old.view(np.int32) + np.int32(sign * wave.exec.bit_count())
                lds.store(address, new.view(np.uint8))
                DWORDS["b32"].to_registers(wave, result, lanes, old)

        return execute

    return Special(decode, LDS.modifiers)


def _returning(name: str) -> str:
    return "_rtn_".join(name.rsplit("_", 1))


TABLE: dict[str, Definition] = {
    **{
        f"{prefix}_atomic_{name}": Atomic(space, update)
        for prefix, space in {"global": GLOBAL, "flat": FLAT, "buffer": BUFFER}.items()
        for name, update in _IN_MEMORY.items()
    },
    **{f"ds_{name}": LdsAtomic(update, returns=False) for name, update in _IN_LDS.items()},
    **{
        f"ds_{_returning(name)}": LdsAtomic(update, returns=True)
        for name, update in _IN_LDS.items()
    },
    "ds_append": _count_lanes(+1),
    "ds_consume": _count_lanes(-1),
}
