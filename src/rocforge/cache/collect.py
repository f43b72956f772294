"""Measures the store, and shrinks it to a limit by removing what has gone unused the longest."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.dynamic import DynamicSection

from rocforge.errors import UsageError
from rocforge.packaging import needs
from rocforge.store import Store, layout, trees, upkeep

_UNITS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}


@dataclass(frozen=True)
class Entry:
    path: Path
    files: dict[int, int]  # bytes on disk, by inode: entries share files through hard links
    last_used: float
    spared: str  # why it must stay, if it must

    @property
    def kind(self) -> str:
        return self.path.parent.name

    @property
    def size(self) -> int:
        return sum(self.files.values())

    def as_dict(self) -> dict[str, object]:
        facts = {"bytes": self.size, "last_used": int(self.last_used), "spared": self.spared}
        return {"kind": self.kind, "key": self.path.name, **facts}

    @property
    def is_leftover(self) -> bool:
        return self.kind == "staging" or self.path.name.startswith(layout.DOOMED)


def survey(store: Store) -> list[Entry]:
    linked = _linked(store)
    found = []
    for path in upkeep.entries(store, [k for k in layout.KINDS if k not in layout.UNCOLLECTED]):
        with contextlib.suppress(FileNotFoundError):  # a run has just finished with it
            spared = "in use" if upkeep.is_in_use(store, path) else ""
            spared = "linked" if path.resolve() in linked else spared
            found.append(Entry(path, _files(path), path.lstat().st_mtime, spared))
    return found


def size(entries: Iterable[Entry]) -> int:
    return sum({inode: size for entry in entries for inode, size in entry.files.items()}.values())


def collect(store: Store, limit: int, dry: bool = False) -> tuple[list[Entry], int]:
    """Returns what it removed, and the size of the rest. What killed runs left always goes."""
    entries = survey(store)
    users = Counter(inode for entry in entries for inode in entry.files)
    total, removed = size(entries), []
    # A build from source takes hours to make again, so it is the last to go.
    for entry in sorted(
        entries, key=lambda e: (not e.is_leftover, e.kind == "builds", e.last_used)
    ):
        if entry.spared or (total <= limit and not entry.is_leftover):
            continue
        # A run may have linked it since the survey.
        is_new_link = entry.kind in layout.SHARED and entry.path.resolve() in _linked(store)
        if not is_new_link and (dry or upkeep.remove(store, entry.path)):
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
    links = [link for link in upkeep.entries(store, layout.LINKS) if link.name[0] != "."]
    linked = {link.resolve() for link in links}
    for link in (
        link for link in links if link.parent.name in ("dialect", "project") and link.is_dir()
    ):
        for elf in needs.binaries(link, trees.walk(link)):
            for section in (s for s in elf.iter_sections() if isinstance(s, DynamicSection)):
                for tag in section.iter_tags():
                    folders = getattr(tag, "runpath", "") + getattr(tag, "rpath", "")
                    keys = re.findall(r"/toolchains/(\w+)", folders)
                    linked |= {store.path("toolchains", key).resolve() for key in keys}
    return linked


def _files(path: Path) -> dict[int, int]:
    names = (f"{top}/{name}" for top, folders, files in os.walk(path) for name in folders + files)
    found = {}
    for name in (str(path), *names):
        with contextlib.suppress(FileNotFoundError):
            status = os.lstat(name)
            found[status.st_ino] = status.st_blocks * 512
    return found
