"""The memory instructions of gfx950: mostly those of gfx1250, under their older names."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from rocforge.emulator.disassembly import Instruction
from rocforge.emulator.isa.addressing import BUFFER, GLOBAL
from rocforge.emulator.isa.emitter import Emitter
from rocforge.emulator.isa.formats import LOADS
from rocforge.emulator.isa.lane_transfers import DirectLoad
from rocforge.emulator.isa.table import Definition, Table

_WIDTHS = {
    "u8": "ubyte",
    "i8": "sbyte",
    "u16": "ushort",
    "i16": "sshort",
    "b8": "byte",
    "b16": "short",
    **{f"b{32 * count}": f"dwordx{count}" for count in (2, 3, 4, 8, 16)},
    "b32": "dword",
}
_LDS_WORDS = {
    "_2addr_stride64": "2st64",
    "_2addr": "2",
    "_storexchg": "_wrxchg",
    "_store": "_write",
    "_load": "_read",
    "_num": "",
}
_ACCESS = re.compile(r"(\w+_(?:load|store))(_d16(?:_hi)?)?_([uib]\d+)")
_INTEGER_ATOMIC = re.compile(r"(\w+_atomic)_([a-z]+)_([uib])(32|64)")
_DIRECT_WIDTHS = ("u8", "i8", "u16", "i16", "b32", "b96", "b128")


def _older_name(name: str) -> str:
    if name.startswith("ds_"):
        return re.sub("|".join(_LDS_WORDS), lambda word: _LDS_WORDS[word[0]], name)
    if access := _ACCESS.fullmatch(name):
        return f"{access[1]}_{_WIDTHS[access[3]]}{access[2] or ''}"
    if atomic := _INTEGER_ATOMIC.fullmatch(name):
        prefix, operation, kind, bits = atomic.groups()
        sign = kind.replace("i", "s") if operation in ("min", "max") else ""
        return f"{prefix}_{sign}{operation}{'_x2' if bits == '64' else ''}"
    return name.replace("_num", "")


@dataclass(frozen=True)
class _MaybeIntoLds:
    """A buffer load, which the modifier `lds` turns into another."""

    ordinary: Definition
    into_lds: DirectLoad

    @property
    def modifiers(self) -> Collection[str]:
        return self.into_lds.modifiers

    def translate(self, instruction: Instruction, e: Emitter) -> None:
        chosen = self.into_lds if "lds" in instruction.modifiers else self.ordinary
        chosen.translate(instruction, e)


def with_gfx950(table: Table) -> Table:
    """Adds to a table of gfx1250's memory instructions."""
    both = {**{_older_name(name): each for name, each in table.items()}, **table}
    for width in _DIRECT_WIDTHS:
        name = f"buffer_load_{_WIDTHS[width]}"
        both[name] = _MaybeIntoLds(both[name], DirectLoad(BUFFER, LOADS[width]))
        both[f"global_load_lds_{_WIDTHS[width]}"] = DirectLoad(GLOBAL, LOADS[width])
    return both
