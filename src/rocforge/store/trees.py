"""Trees of files that share their unchanged parts through hard links.

A shared file is never written to: it is unlinked, and a new one takes its place.
"""

import filecmp
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from pathlib import Path

from rocforge.store.kinds import DOOMED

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


def leads_outside(link: Path, root: Path) -> bool:
    """Whether the link would leave `root` here, or once `root` has moved."""
    target = os.path.normpath(link.parent.relative_to(root) / link.readlink())
    if target.startswith("/") or target.partition("/")[0] == "..":
        return True
    return not Path(os.path.realpath(link)).is_relative_to(root.resolve())


def size(root: Path) -> int:
    """Of the files below `root`, if it exists."""
    return sum((root / name).lstat().st_size for name in walk(root)) if root.is_dir() else 0


def write_whole(path: Path, content: bytes) -> None:
    """A run that is killed leaves the old content or the new."""
    unfinished = vacate(path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}"))
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def update(path: Path, text: str, is_program: bool = False) -> None:
    """A file that stays the same keeps its time, and so makes Ninja do nothing."""
    if not path.exists() or path.read_text() != text:
        vacate(path).touch(0o777 if is_program else 0o666)
        path.write_text(text)


def discard(path: Path) -> None:
    """Remove a file or a tree. An interruption never leaves half of it under its name."""
    if path.is_symlink() or not path.is_dir():
        path.unlink()
    else:  # renaming it where it is needs no free space
        doomed = path.rename(path.with_name(DOOMED + uuid.uuid4().hex[:12]))
        shutil.rmtree(doomed, ignore_errors=True)


def vacate(path: Path) -> Path:
    """Make `path` safe to write: its folder exists, and no shared file stands there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def seal(root: Path) -> None:
    """Take the write bits off every file, so that editing one clone cannot reach the others."""
    for name in walk(root):
        mode = os.lstat(f"{root}/{name}").st_mode
        if mode & 0o222 and not stat.S_ISLNK(mode):
            (root / name).chmod(mode & ~0o222)


def differences(old: Path, new: Path) -> list[str]:
    """The names that were added, removed or changed."""
    before, after = set(walk(old)), set(walk(new))
    changed = {name for name in before & after if not is_same(old / name, new / name)}
    return sorted(changed | (before ^ after))


def sync(source: Path, target: Path) -> None:
    """Make `target` equal to `source`. Only what differs is touched, and gets a new time."""
    names = differences(target, source)
    wanted = set(walk(source)) if names else set()
    for name in names:  # first, as a file may take the place of a folder, or the other way round
        if name not in wanted:
            (target / name).unlink()
            for folder in Path(name).parents[:-1]:
                if not any((target / folder).iterdir()):
                    (target / folder).rmdir()
    for name in wanted.intersection(names):
        if (target / name).is_dir() and not (target / name).is_symlink():
            shutil.rmtree(target / name)
        shutil.copy(source / name, vacate(target / name), follow_symlinks=False)


def is_same(one: Path, other: Path) -> bool:
    """Whether two files or links are alike, or both absent."""
    if not (os.path.lexists(one) and os.path.lexists(other)):
        return os.path.lexists(one) == os.path.lexists(other)
    if os.path.samestat(one.lstat(), other.lstat()):
        return True
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    if (one.stat().st_mode ^ other.stat().st_mode) & 0o100:
        return False
    filecmp.clear_cache()
    return filecmp.cmp(one, other, shallow=False)
