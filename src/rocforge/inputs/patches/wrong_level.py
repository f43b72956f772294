"""Finds a patch that was made in another folder than the one that it is listed for.

llvm-project has `cmake`, `utils`, `runtimes` and more both at its root and in `llvm`, and a patch
that only adds files applies anywhere. So that a patch applies does not show its level to be right.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rocforge.inputs.patches import blobs, diffs, fitting, spec
from rocforge.inputs.patches.diffs import FileDiff
from rocforge.inputs.patches.levels import Level, LevelError
from rocforge.inputs.patches.patch import Patch, Variant

Find = Callable[[str], Path | None]  # a file or folder of the tree, by its name there

_PROJECTS = ("llvm", "mlir", "lld", "clang")
_DIRECTORIES = ("", "llvm", "mlir")  # which are always unpacked
_MAX_STRIP = 8


class _Evidence(NamedTuple):
    """What speaks for a level, the weightiest first."""

    has_files: bool  # all that the patch changes
    has_ids: bool  # one of them is the very file that it was made from
    fits: bool
    depth: int  # of the folders that exist on the way to its new files


def problem(patch: Patch, variant: Variant, find: Find) -> str:
    """Says which level the patch is at. Empty unless the tree speaks against the listed one."""
    level, files = patch.level, _files(variant.diff)
    if not files or (not level.directory and any(_is_in_a_project(file) for file in files)):
        return ""
    if level.directory and not find(top := level.directory.partition("/")[0]):
        return f"it is listed with directory: {level.directory}, but the source has no {top}"
    only_adds = not any(file.old for file in files)
    if only_adds and level.is_stated and not level.directory and level.strip:
        return ""  # the way to add a folder at the root
    listed, written = _evidence(variant.diff, level, find), patch.as_written(variant)
    rivals = {}
    for other in _other_levels(level, may_strip_more=only_adds or not listed.has_files):
        with contextlib.suppress(LevelError):
            diff = other.to_root(written, patch.name)
            if _names(_files(diff)) != _names(files):
                rivals[other] = _evidence(diff, other, find)
    best = max(rivals.values(), default=listed)
    likely = " or ".join(_spell(patch, other) for other, found in rivals.items() if found == best)
    if best > listed and best.has_files:
        return f"it was made at another level than it is listed for. List it as {likely}"
    if likely and best == listed and best.fits and not (only_adds or level.is_stated):
        return f"it fits at several levels. List it as {_spell(patch, level)} or {likely}"
    return ""


def _files(text: bytes) -> list[FileDiff]:
    """Each file's first change. One with no hunk gets its names from git's header."""
    first: dict[str, FileDiff] = {}
    for commit in diffs.commits(text):
        for file in map(diffs.with_names, diffs.files(commit.diff)):
            if file.old not in first:
                first.setdefault(file.new or file.old, file)
    return list(first.values())


def _names(files: Sequence[FileDiff]) -> list[str]:
    return [file.old or file.new for file in files]


def _is_in_a_project(file: FileDiff) -> bool:
    return (file.old or file.new).partition("/")[0] in _PROJECTS


def _other_levels(listed: Level, may_strip_more: bool) -> Iterator[Level]:
    strips = range(_MAX_STRIP + 1 if may_strip_more else listed.strip + 1)
    for strip in sorted(strips, key=lambda strip: abs(strip - listed.strip)):
        for directory in dict.fromkeys([listed.directory, *_DIRECTORIES]):
            is_other = (directory, strip) != (listed.directory, listed.strip)
            # With enough taken off, any name is that of a file in some other folder.
            if is_other and (strip <= max(listed.strip, 1) or not directory):
                yield Level(directory, strip)


def _evidence(diff: bytes, level: Level, find: Find) -> _Evidence:
    def look(name: str) -> Path | None:
        path = None if spec.leaves_its_folder(name) else find(name)
        return path if path and os.path.exists(path) else None  # noqa: PTH110 - it may be too long

    def read(name: str) -> bytes | None:
        return path.read_bytes() if (path := look(name)) and path.is_file() else None

    files = _files(diff)
    contents = [(file, read(file.old)) for file in files if file.old]
    has_files = all(content is not None for _, content in contents)
    has_ids = any(
        blobs.has_id(content, each)
        for file, content in contents
        if content is not None
        for each in file.blob_ids
    )
    # A new file says nothing here: it fits wherever it is missing.
    changes = (fit for fit in fitting.fit(diffs.commits(diff)[0].diff, read) if fit.file.old)
    fits = has_files and not any(fit.conflicts for fit in changes)
    added = [file.new for file in files if not file.old]
    return _Evidence(has_files, has_ids, fits, _depth(added, level, look))


def _depth(names: Sequence[str], level: Level, look: Find) -> int:
    folders = (str(folder) for name in names for folder in PurePosixPath(name).parents[:-1])
    return sum(len(folder) > len(level.directory) and bool(look(folder)) for folder in folders)


def _spell(patch: Patch, level: Level) -> str:
    keys = {"file": patch.path.name, **level.as_written()}
    return "{" + ", ".join(f"{key}: {value}" for key, value in keys.items()) + "}"
