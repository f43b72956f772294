"""Chooses precompiled headers for the files about to be compiled.

They form a chain, from what most files read to what a few do: say MLIR's core, then the LLVM
dialect, then ROCDL. A file gets only headers that it reads anyway, and only under options that
mean the same to them.
"""

import functools
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_PUBLIC_HEADER = re.compile(r".*/src/mlir/include/mlir/.*\.h")
_EARLY_DEFINE = re.compile(r"\A(?:(?!^#include).)*^#define", re.MULTILINE | re.DOTALL)
# Writing one more header takes about as long as parsing this much code.
_OVERHEAD_BYTES = 4_000_000

Group = frozenset[str]


@dataclass(frozen=True)
class Unit:
    """One compilation."""

    source: str
    flags: list[str]
    reads: list[str]


@dataclass(frozen=True)
class Header:
    flags: list[str]
    reads: list[str]
    users: Group

    @property
    def text(self) -> str:
        """A header without a guard is left to the one that includes it."""
        public = (Path(file) for file in self.reads if _PUBLIC_HEADER.fullmatch(file))
        return "".join(
            f'#include "{path}"\n' for path in public if b"\n#ifndef" in path.read_bytes()
        )


def choose(units: Mapping[str, Unit], sizes: Mapping[str, int]) -> list[Header]:
    """The chain that saves the most parsing. Each header's users are among the previous one's."""
    reads = {name: set(units[name].reads) for name in _candidates(units)}
    public = {file for files in reads.values() for file in files if _PUBLIC_HEADER.fullmatch(file)}
    groups = {Group(name for name in reads if header in reads[name]) for header in public}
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

    chain = best_after(None)[1]
    if not chain:
        return []
    flags, unfit = _common_flags([units[name] for name in sorted(chain[0])], shared[chain[-1]])
    return [
        Header(
            flags,
            reads=[file for file in units[min(group)].reads if file in shared[group]],
            users=Group(name for name in group if unfit.isdisjoint(units[name].flags)),
        )
        for group in chain
    ]


def _candidates(units: Mapping[str, Unit]) -> list[str]:
    """The files with the usual code generation options that define nothing before they include."""
    kinds = {
        name: tuple(flag for flag in unit.flags if not flag.startswith(("-D", "-I", "-W")))
        for name, unit in units.items()
    }
    [(usual, _)] = Counter(kinds.values()).most_common(1)
    return [
        name
        for name, unit in units.items()
        if kinds[name] == usual
        and not _EARLY_DEFINE.match(Path(unit.source).read_text(errors="replace"))
    ]


def _common_flags(users: list[Unit], files: set[str]) -> tuple[list[str], set[str]]:
    """The options that all have, and the macros that only some have but the headers mention."""
    flags = [flag for flag in users[0].flags if all(flag in user.flags for user in users)]
    macros = {f for user in users for f in user.flags if f.startswith("-D") and f not in flags}
    text = b"".join(Path(file).read_bytes() for file in files) if macros else b""
    return flags, {flag for flag in macros if flag[2:].partition("=")[0].encode() in text}
