"""Measures the store, and shrinks it to a limit by removing what has gone unused the longest."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.dynamic import DynamicSection

from rocforge.core.errors import UsageError
from rocforge.store import binaries, entries, kinds, trees
from rocforge.store.kinds import Kind
from rocforge.store.store import Store

_UNITS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}


@dataclass(frozen=True)
class Usage:
    """The space that an entry takes, and when it was last used."""

    path: Path
    files: dict[int, int]  # bytes on disk, by inode: entries share files through hard links
    last_used: float
    spared: str  # why it must stay, if it must

    @property
    def kind(self) -> Kind:
        return Kind(self.path.parent.name)

    @property
    def size(self) -> int:
        return sum(self.files.values())

    def as_dict(self) -> dict[str, object]:
        facts = {"bytes": self.size, "last_used": int(self.last_used), "spared": self.spared}
        return {"kind": self.kind, "key": self.path.name, **facts}

    @property
    def is_leftover(self) -> bool:
        return self.kind == Kind.STAGING or self.path.name.startswith(kinds.DOOMED)


def survey(store: Store) -> list[Usage]:
    linked = _linked(store)
    found = []
    for path in entries.listed(store, [k for k in kinds.REMOVABLE if k not in kinds.UNCOLLECTED]):
        with contextlib.suppress(FileNotFoundError):  # a run has just finished with it
            spared = "in use" if entries.is_in_use(store, path) else ""
            spared = "linked" if path.resolve() in linked else spared
            found.append(Usage(path, _files(path), path.lstat().st_mtime, spared))
    return found


def size(usages: Iterable[Usage]) -> int:
    return sum({inode: size for entry in usages for inode, size in entry.files.items()}.values())


def collect(store: Store, limit: int, dry: bool = False) -> tuple[list[Usage], int]:
    """Returns what it removed, and the size of the rest. What killed runs left always goes."""
    usages = survey(store)
    users = Counter(inode for entry in usages for inode in entry.files)
    total, removed = size(usages), []
    # A build from source takes hours to make again, so it is the last to go.
    for entry in sorted(
        usages, key=lambda e: (not e.is_leftover, e.kind == Kind.BUILDS, e.last_used)
    ):
        if entry.spared or (total <= limit and not entry.is_leftover):
            continue
        # A run may have linked it since the survey.
        is_new_link = entry.kind in kinds.SHARED and entry.path.resolve() in _linked(store)
        if not is_new_link and (dry or entries.remove(store, entry.path)):
            users.subtract(entry.files.keys())
            total -= sum(size for inode, size in entry.files.items() if not users[inode])
            removed.append(entry)
    return removed, total


def parse_size(text: str) -> int:
    parts = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", text.strip().upper())
    if not parts:
        raise UsageError(f"{text!r} is not a size", "write one like 500M, 10G or 1.5GiB")
    return int(float(parts[1]) * (1024 if parts[3] else 1000) ** _UNITS[parts[2] or ""])


def _linked(store: Store) -> set[Path]:
    """What the links lead to, and the toolchains from which linked dialects load libraries."""
    links = [link for link in entries.listed(store, kinds.LINKS) if link.name[0] != "."]
    linked = {link.resolve() for link in links}
    for link in (
        link
        for link in links
        if link.parent.name in (Kind.DIALECT_LINKS, Kind.PROJECT_LINKS) and link.is_dir()
    ):
        for elf in binaries.opened(link, trees.walk(link)):
            for section in (s for s in elf.iter_sections() if isinstance(s, DynamicSection)):
                for tag in section.iter_tags():
                    folders = getattr(tag, "runpath", "") + getattr(tag, "rpath", "")
                    keys = re.findall(r"/toolchains/(\w+)", folders)
                    linked |= {store.path(Kind.TOOLCHAINS, key).resolve() for key in keys}
    return linked


def _files(path: Path) -> dict[int, int]:
    names = (f"{top}/{name}" for top, folders, files in os.walk(path) for name in folders + files)
    found = {}
    for name in (str(path), *names):
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(name)
            found[status.st_ino] = status.st_blocks * 512
    return found
