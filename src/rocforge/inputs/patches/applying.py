"""Applies one commit to a tree, whole or not at all, and says where it conflicts.

`fitting` decides what each file becomes. Git writes it, and sees to names, modes and binary files.
"""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.inputs.patches import diffs, fitting, spec
from rocforge.inputs.patches.diffs import Commit, FileDiff
from rocforge.inputs.patches.fitting import Conflict, Fit
from rocforge.inputs.sources import git

_HAS_TWO_NAMES = re.compile(rb"^(?:rename|copy) ", re.MULTILINE)
_NEW_MODE = re.compile(rb"^new mode 100([67])", re.MULTILINE)


@dataclass(frozen=True)
class Attempt:
    """With no conflicts and no diff, the tree has the commit already."""

    conflicts: list[Conflict] = field(default_factory=list)
    diff: bytes = b""  # as it was applied


def files_of(name: str, commits: Sequence[Commit]) -> list[str]:
    """The files that these commits change, with both names of one that is renamed."""
    return sorted(_files_of(name, b"".join(commit.diff for commit in commits)))


def attempt(commit: Commit, tree: Path, source: Path, reverse: bool = False) -> Attempt:
    """Applies the commit if all of it fits. `tree` is `source`, or has copies of its files."""
    fits = fitting.fit(commit.diff, functools.partial(_read, tree), reverse)
    if reverse and not all(_has_its_mode(file, tree) for file in diffs.files(commit.diff)):
        return Attempt([Conflict("the tree", "lacks a new mode")])
    can_be_there = not reverse and not any(fit.conflicts for fit in fits)
    is_there = can_be_there and all(_has_landed(fit, tree) for fit in fits)
    if is_there and not _may_have_moved(fits, source):
        return Attempt()
    if conflicts := [conflict for fit in fits for conflict in unmet(fit)]:
        return Attempt(conflicts)
    diff = b"".join(fit.diff for fit in fits)
    result = _git_apply(diff, tree, *(["--reverse"] if reverse else []))
    if result.exit_code > 1:  # git has not merely refused, and may have written a part
        raise UsageError(f"cannot apply a patch: {_first_error(result)}")
    return Attempt(_refusals(result)) if result.exit_code else Attempt(diff=diff)


def repeat(name: str, done: Attempt, tree: Path) -> None:
    """Applies to the tree what was applied to a copy of its files."""
    if (result := _git_apply(done.diff, tree)).exit_code:
        raise UsageError(f"cannot apply the patch {name}: {_first_error(result)}")


def unmet(fit: Fit) -> list[Conflict]:
    """All that keeps a file's hunks from being applied, in their order."""
    return sorted([*fit.conflicts, *fit.landed], key=lambda conflict: conflict.hunk)


@functools.lru_cache(maxsize=256)  # asked before the source is unpacked, and again after
def _files_of(name: str, diff: bytes) -> frozenset[str]:
    names: set[str] = set()
    # Git lists only a file's new name.
    for direction in ([], ["--reverse"]) if _HAS_TWO_NAMES.search(diff) else ([],):
        result = _git_apply(diff, Path("/"), "--numstat", "-z", *direction)
        if result.exit_code:
            raise UsageError(
                f"{name} is not a valid patch: {_first_error(result)}",
                "make it with `git diff` or `git format-patch` at the root of llvm-project",
            )
        names.update(row.split("\t", 2)[2] for row in result.stdout.split("\0") if row)
    if outside := sorted(filter(spec.leaves_its_folder, names)):
        raise UsageError(f"the patch {name} names {outside[0]}, which is outside the source")
    return frozenset(names)


def _read(tree: Path, name: str) -> bytes | None:
    path = tree / name
    if not Path(os.path.realpath(path.parent)).is_relative_to(tree.resolve()):
        return None
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return path.read_bytes() if path.is_file() else None


def _has_landed(fit: Fit, tree: Path) -> bool:
    file = fit.file
    if not _has_its_mode(file, tree):
        return False
    if file.hunks:
        return not fit.diff
    if _git_apply(file.header, tree, "--reverse", "--check").exit_code:
        return False
    is_only_a_mode = _NEW_MODE.search(file.header) and not (file.new or file.blob_ids)
    return bool(is_only_a_mode or _git_apply(file.header, tree, "--check").exit_code)


def _has_its_mode(file: FileDiff, tree: Path) -> bool:
    """Git changes a mode, in either direction, whatever it is now."""
    if not (mode := _NEW_MODE.search(file.header)):
        return True
    path = tree / (file.new or min(_files_of("a patch", file.header)))
    return path.is_file() and bool(path.stat().st_mode & 0o100) == (mode[1] == b"7")


def _may_have_moved(fits: Sequence[Fit], source: Path) -> bool:
    """Whether all that shows a deletion is that the file is gone, with its whole folder."""
    return all(
        fit.file.old and not fit.file.new and not (source / fit.file.old).parent.is_dir()
        for fit in fits
    )


def _refusals(result: process.Result) -> list[Conflict]:
    errors = (error.rpartition(": ") for error in re.findall(r"(?m)^error: (.*)", result.stderr))
    found = [Conflict(file or "the tree", problem) for file, _, problem in errors]
    return found or [Conflict("the tree", _first_error(result))]


def _git_apply(diff: bytes, tree: Path, *options: str) -> process.Result:
    # Inside a repository, `git apply` silently skips files.
    env = git.NO_SETTINGS | {"GIT_DIR": os.devnull}
    command = ["git", "apply", "--whitespace=nowarn", *options]
    result = process.run(command, cwd=tree, env=env, stdin=[diff], check=False)
    if result.exit_code < 0 or result.ran_out_of_disk:  # must not be stored as a conflict
        raise process.CommandError(result)
    return result


def _first_error(result: process.Result) -> str:
    return result.stderr.strip().partition("\n")[0].removeprefix("error: ")
