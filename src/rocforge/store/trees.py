"""Trees of files that share their unchanged parts through hard links.

A shared file is never written to: it is unlinked, and a new one takes its place.
"""

import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

_NOT_CONTENT = {".git", "__pycache__"}


def walk(root: Path, prefix: str = "") -> Iterator[str]:
    """The relative names of the files and links below `root`."""
    with os.scandir(root) as entries:
        for entry in entries:
            if entry.name in _NOT_CONTENT:
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from walk(Path(entry), f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name


def clone(source: Path, target: Path) -> None:
    """Copy a tree at the cost of its folders alone, where the file system allows it."""
    shutil.copytree(source, target, symlinks=True, copy_function=share, dirs_exist_ok=True)


def share(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)


def size(root: Path) -> int:
    """Of the files below `root`, if it exists."""
    return sum((root / name).lstat().st_size for name in walk(root)) if root.is_dir() else 0


def write_whole(path: Path, content: bytes) -> None:
    """A run that is killed leaves the old content or the new."""
    unfinished = vacate(path.with_name(f".{path.name}.unfinished"))
    unfinished.write_bytes(content)
    unfinished.replace(path)


def vacate(path: Path) -> Path:
    """Make `path` safe to write: its folder exists, and no shared file stands there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def seal(root: Path) -> None:
    """Take the write bits off every file, so that editing one clone cannot reach the others."""
    for name in walk(root):
        path = root / name
        if not path.is_symlink() and (mode := path.stat().st_mode) & 0o222:
            path.chmod(mode & ~0o222)


def differences(old: Path, new: Path) -> list[str]:
    """The names that were added, removed or changed."""
    before, after = set(walk(old)), set(walk(new))
    changed = {name for name in before & after if not _same(old / name, new / name)}
    return sorted(changed | (before ^ after))


def sync(source: Path, target: Path) -> None:
    """Make `target` equal to `source`. Only what differs is touched, and gets a new time."""
    for name in differences(target, source):
        destination = vacate(target / name)
        if os.path.lexists(source / name):
            shutil.copy(source / name, destination, follow_symlinks=False)


def _same(one: Path, other: Path) -> bool:
    if os.path.samestat(one.lstat(), other.lstat()):
        return True
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    filecmp.clear_cache()
    return filecmp.cmp(one, other, shallow=False)
