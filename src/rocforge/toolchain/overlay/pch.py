"""Chooses precompiled headers for the files about to be compiled.

They form chains, from what most files read to what a few do: say MLIR's core, then the LLVM
dialect, then ROCDL. A file gets only headers that it reads anyway, and only under options that
mean the same to them.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

_HEADER = re.compile(r"src/.*\.h")
_TO_LAST_HEADER = re.compile(r'.*^#include (?:<|"[^"]*\.h")', re.MULTILINE | re.DOTALL)
# Writing one more header takes about as long as parsing this much code.
_OVERHEAD_BYTES = 4_000_000

Group = frozenset[str]


@dataclass(frozen=True)
class Unit:
    """One compilation. Its files are named from the folder in which it runs."""

    source: str
    flags: list[str]
    reads: list[str]


class Header(Struct, frozen=True):
    flags: tuple[str, ...]
    reads: tuple[str, ...]
    parent: "Header | None" = None  # which it builds on

    def text(self, root: Path) -> str:
        """A header without a guard, or that may object, is left to the one that includes it."""
        texts = {name: (root / name).read_bytes() for name in filter(_HEADER.fullmatch, self.reads)}
        safe = (n for n, text in texts.items() if b"\n#ifndef" in text and b"#error" not in text)
        return "".join(f'#include "../{name}"\n' for name in safe)

    def fits(self, unit: Unit, root: Path) -> bool:
        """Whether the unit means the same with this header as without."""
        if _kind(self.flags) != _kind(unit.flags) or not set(unit.flags).issuperset(self.flags):
            return False
        if not set(unit.reads).issuperset(self.reads) or _defines_early(unit, root):
            return False
        return not _steering([f for f in unit.flags if f not in self.flags], self.reads, root)


def choose(units: Mapping[str, Unit], sizes: Mapping[str, int], root: Path) -> list[Header]:
    """A chain for each set of options that mean the same, each header after its parent."""
    alike: dict[tuple[str, ...], dict[str, Unit]] = defaultdict(dict)
    readers = Counter(file for unit in units.values() for file in unit.reads)
    for name, unit in units.items():
        if not _defines_early(unit, root):
            own = [f for f in unit.flags if not all(f in other.flags for other in units.values())]
            shared = [file for file in unit.reads if readers[file] > 1]
            alike[(*_kind(unit.flags), *_steering(own, shared, root))][name] = unit
    return [header for group in alike.values() for header in _chain(group, sizes)]


def _chain(units: Mapping[str, Unit], sizes: Mapping[str, int]) -> list[Header]:
    """The chain that saves the most parsing. Each header's users are among the previous one's."""
    reads = {name: set(unit.reads) for name, unit in units.items()}
    readers = defaultdict(list)
    for name, unit in units.items():
        for file in filter(_HEADER.fullmatch, unit.reads):
            readers[file].append(name)
    groups = set(map(Group, readers.values()))
    shared = {group: set.intersection(*(reads[name] for name in group)) for group in groups}
    size = {group: sum(sizes[file] for file in shared[group]) for group in groups}

    @functools.cache
    def best_after(parent: Group | None) -> tuple[int, list[Group]]:
        chains: list[tuple[int, list[Group]]] = [(0, [])]
        for group in sorted((g for g in groups if parent is None or g < parent), key=sorted):
            added = size[group] - (size[parent] if parent else 0)
            if (saving := (len(group) - 1) * added - _OVERHEAD_BYTES) > 0:
                later_saving, later = best_after(group)
                chains.append((saving + later_saving, [group, *later]))
        return max(chains, key=lambda chain: chain[0])

    headers: list[Header] = []
    for group in best_after(None)[1]:
        users = [units[name] for name in sorted(group)]
        flags = tuple(flag for flag in users[0].flags if all(flag in user.flags for user in users))
        files = tuple(file for file in units[min(group)].reads if file in shared[group])
        headers.append(Header(flags, files, headers[-1] if headers else None))
    return headers


def _kind(flags: tuple[str, ...] | list[str]) -> tuple[str, ...]:
    return tuple(flag for flag in flags if not flag.startswith(("-D", "-I", "-O", "-W")))


def _steering(flags: Iterable[str], files: Iterable[str], root: Path) -> list[str]:
    """The -D options whose macros these files mention."""
    macros = {flag: flag[2:].partition("=")[0].encode() for flag in flags if flag[:2] == "-D"}
    texts = [(root / name).read_bytes() for name in files if macros]
    return [flag for flag, macro in macros.items() if any(macro in text for text in texts)]


def _defines_early(unit: Unit, root: Path) -> bool:
    """Whether it defines a macro that may steer a header which it includes further down."""
    top = _TO_LAST_HEADER.match((root / unit.source).read_text(errors="replace"))
    macros = re.findall(r"(?m)^#define (\w+)", top[0] if top else "")
    headers = (name for name in unit.reads if not name.endswith((".cpp", ".inc")))
    return bool(_steering([f"-D{macro}" for macro in macros], headers, root))
