"""Atomic operations, in every address space. Value that share an address go in their order."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import BUFFER, FLAT, GLOBAL, LDS, Addressing
from rocforge.emulator.isa.datatypes import KEEPS_DENORMALS, bits_of, data_type
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.formats import Format
from rocforge.emulator.isa.operands import read, vgprs
from rocforge.emulator.isa.table import Definition, Function, Special
from rocforge.emulator.isa.values import (
    Value,
    apply,
    maximum,
    minimum,
    register,
    select,
)
from rocforge.emulator.isa.vector_float import max_number, min_number
from rocforge.emulator.native.interface import Access, Code, LaneOffset


@dataclass(frozen=True)
class Update:
    """`function` takes the old value and then each source, and gives the new value."""

    function: Function
    type_name: str
    sources: int = 1

    @property
    def format(self) -> Format:
        return Format(bits_of(self.type_name) // 8)

    def translate(
        self, e: Emitter, access: Access, sources: Sequence[int], result: str | None, mode: int
    ) -> None:
        """`sources` are the first slots of each. The core runs the arithmetic lane by lane."""
        kind, count = data_type(self.type_name), self.format.count
        access.sources, access.replaces = len(sources), self.function is _swap
        access.data, access.second_data = (e.reading(sources[n], count) for n in (0, -1))
        if result:
            access.returns, access.result = True, e.writing(vgprs(result).start, count)
        access.operands = e.reserve(False, 6)
        e.operate(Code.ATOMIC, access)
        start = len(e.result.operations)
        words = [register(access.operands + 2 * n, f"u{32 * count}") for n in range(3)]
        values = [kind.decode([word], mode) for word in words[: 1 + len(sources)]]
        access.updated = e.copy(kind.encode(self.function(*values), mode)[0])
        access.length = len(e.result.operations) - start


@dataclass(frozen=True)
class Atomic:
    """Global, flat or buffer. A modifier says whether it returns the old value."""

    space: Addressing
    update: Update

    @property
    def modifiers(self) -> Collection[str]:
        return self.space.modifiers

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        modifiers, operands, format = (
            instruction.modifiers,
            instruction.operands,
            self.update.format,
        )
        returns = "RETURN" in modifiers.get("th", "") or "sc0" in modifiers
        # A buffer atomic returns into its own data.
        data, address = self.space.split_store(operands[returns and self.space is not BUFFER :])
        sources = [vgprs(data).start + n * format.count for n in range(self.update.sources)]
        access = self.space.access(instruction, e, address, format, is_load=returns)
        self.update.translate(e, access, sources, operands[0] if returns else None, KEEPS_DENORMALS)


@dataclass(frozen=True)
class LdsAtomic:
    update: Update
    returns: bool
    modifiers: Collection[str] = LDS.modifiers

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        (address, *sources), update = instruction.operands[self.returns :], self.update
        access = LDS.access(instruction, e, [address], update.format, is_load=True)
        mode = e.mode & KEEPS_DENORMALS
        if update.function in (min_number, max_number):
            mode |= _KEEPS_RESULTS
        elif update.type_name == "f64":
            mode = KEEPS_DENORMALS
        result = instruction.operands[0] if self.returns else None
        update.translate(e, access, [vgprs(source).start for source in sources], result, mode)


_KEEPS_RESULTS = 0xA0


def _add_pairs(old: list[Value], values: list[Value]) -> list[Value]:
    return list(map(operator.add, old, values))


def _sized(name: str, kinds: str, function: Function, sources: int = 1) -> dict[str, Update]:
    """For 32 and 64 bits, and each kind of type: `b`, `u`, `i` or `f`."""
    return {
        f"{name}_{kind}{bits}": Update(function, f"{kind.replace('b', 'u')}{bits}", sources)
        for kind in kinds
        for bits in (32, 64)
    }


def _swap(old: Value, value: Value) -> Value:
    return value


def _swap_if_equal(old: Value, value: Value, expected: Value) -> Value:
    return select(old == expected, value, old)


_SHARED = {
    **_sized("add", "uf", operator.add),
    **_sized("sub", "u", operator.sub),
    **_sized("min", "iu", minimum),
    **_sized("max", "iu", maximum),
    **_sized("min_num", "f", min_number),
    **_sized("max_num", "f", max_number),
    **_sized("and", "b", operator.and_),
    **_sized("or", "b", operator.or_),
    **_sized("xor", "b", operator.xor),
    **_sized("inc", "u", lambda old, limit: (old + 1) * (old < limit)),
    **_sized("dec", "u", lambda old, limit: select((old == 0) | (old > limit), limit, old - 1)),
    "cond_sub_u32": Update(lambda old, value: old - value * (old >= value), "u32"),
    "sub_clamp_u32": Update(lambda old, value: old - minimum(old, value), "u32"),
    "pk_add_f16": Update(_add_pairs, "f16x2"),
    "pk_add_bf16": Update(_add_pairs, "bf16x2"),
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

    def translate(instruction: Instruction, e: Emitter) -> None:
        update, (result,) = _SHARED["add_u32"], instruction.operands
        access = LDS.begin(instruction, e, update.format, is_load=True)
        access.lane_offset = e.place(read(e, "m0", "u32"), in_lanes=True)
        access.lane_kind, access.is_once = LaneOffset.U32, True
        count = e.copy(apply("count_ones", e.exec, kind="i32") * sign, in_lanes=True)
        update.translate(e, access, [count], result, e.mode)

    return Special(translate, LDS.modifiers)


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
