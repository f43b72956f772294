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
_EARLY_DEFINE = re.compile(r"\A(?:(?!^#include).)*^#define", re.MULTILINE | re.DOTALL)
# Making a header takes as long as parsing its code this many times, and this much code besides.
_FEWEST_USERS = 2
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
        """A header without a guard is left to the one that includes it."""
        headers = (name for name in self.reads if _HEADER.fullmatch(name))
        guarded = (name for name in headers if b"\n#ifndef" in (root / name).read_bytes())
        return "".join(f'#include "../{name}"\n' for name in guarded)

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
            shared = [file for file in unit.reads if readers[file] > _FEWEST_USERS]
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
            if (saving := (len(group) - _FEWEST_USERS) * added - _OVERHEAD_BYTES) > 0:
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
    """A macro that is defined before the first #include may steer the headers."""
    return bool(_EARLY_DEFINE.match((root / unit.source).read_text(errors="replace")))
