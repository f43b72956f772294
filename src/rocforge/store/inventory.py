"""What an entry held when it was made, so that later damage shows.

A check reads only the files whose size or time has changed, unless it is thorough.
"""

import contextlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path

import msgspec

from rocforge.store import trees
from rocforge.store.keys import file_digest

FORMAT = 1


class File(msgspec.Struct, array_like=True, gc=False):
    mode: str  # "file", "program" or "link"
    size: int
    content: str  # the sha256, or a link's target
    time: int = 0  # of modification, when the content was last seen to be right


Files = dict[str, File]


def take(root: Path, relatives: Mapping[Path, Files] | None = None) -> Files:
    """A file that is shared with one of the `relatives` is not read again."""

    def describe(name: str) -> File:
        status = os.lstat(f"{root}/{name}")
        for folder, files in (relatives or {}).items():
            if name in files and _is_untouched(files[name], status):
                with contextlib.suppress(OSError):
                    if os.path.samestat(status, os.lstat(f"{folder}/{name}")):
                        return files[name]
        return _read(root / name, status)

    return {name: describe(name) for name in sorted(trees.walk(root))}


def check(root: Path, files: Files, thorough: bool = False) -> tuple[list[str], bool]:
    """Says what is damaged, and whether it has changed any time in `files`."""
    damage, has_changed = [], False
    for name, file in files.items():
        try:
            status = os.lstat(f"{root}/{name}")
            if not thorough and _is_untouched(file, status):
                continue
            found = _read(root / name, status)
        except OSError as error:
            problem = "is missing" if isinstance(error, FileNotFoundError) else "cannot be read"
            damage.append(f"{name} {problem}")
            time = 0
        else:
            is_right = (found.mode, found.content) == (file.mode, file.content)
            damage += [] if is_right else [f"{name} has changed"]
            time = found.time if is_right else 0  # so that a quick check finds it too
        if time != file.time:
            files[name] = msgspec.structs.replace(file, time=time)
            has_changed = True
    return damage, has_changed


def load(path: Path) -> Files | None:
    try:
        version, files = msgspec.json.decode(path.read_bytes(), type=tuple[int, Files])
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return files if version == FORMAT else None


def save(path: Path, files: Files) -> None:
    trees.write_whole(path, msgspec.json.encode((FORMAT, files)))


def summary(damage: list[str]) -> str:
    return damage[0] + (f", among {len(damage)} damaged files" if damage[1:] else "")


def _read(path: Path, status: os.stat_result) -> File:
    content = ""
    if stat.S_ISLNK(status.st_mode):
        content = os.readlink(path)  # noqa: PTH115 (a Path would tidy the text)
    elif stat.S_ISREG(status.st_mode):
        content = file_digest(path)
    return File(_mode(status), status.st_size, content, status.st_mtime_ns or -1)


def _is_untouched(file: File, status: os.stat_result) -> bool:
    time = status.st_mtime_ns or -1  # 0 stands for unknown
    return file.time == time and file.size == status.st_size and file.mode == _mode(status)


def _mode(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return "link"
    return "program" if status.st_mode & 0o100 else "file"
