"""Applies one patch to a tree, whole or not at all, and says where it conflicts."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.inputs.patches import diffs, spec
from rocforge.inputs.patches.diffs import Commit
from rocforge.inputs.sources import git
from rocforge.store import trees
from rocforge.store.store import Store

_HAS_TWO_NAMES = re.compile(rb"^(?:rename|copy) ", re.MULTILINE)


class Conflict(Struct):
    file: str
    problem: str
    line: int = 0  # as the patch has it
    hunk: int = 0  # counted from 1 in that file
    commit: str = ""  # its subject, in a mailbox of several

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.problem}" + (f' in "{self.commit}"' if self.commit else "")


def files_of(name: str, commits: Sequence[Commit]) -> list[str]:
    """The files that these commits change, with both names of one that is renamed."""
    names: set[str] = set()
    diff = b"".join(commit.diff for commit in commits)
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
    return sorted(names)


def try_out(
    store: Store, name: str, commits: Sequence[Commit], tree: Path, reverse: bool = False
) -> list[Conflict]:
    """On a copy of the files concerned. Returns the conflicts of the first commit that has any."""
    with store.scratch() as copy:
        for file in files_of(name, commits):
            if not (tree / file).parent.resolve().is_relative_to(tree.resolve()):
                raise UsageError(f"the patch {name} names {file}, which is outside the source")
            if (tree / file).is_file() or (tree / file).is_symlink():
                trees.share(tree / file, trees.vacate(copy / file))
        for commit in reversed(commits) if reverse else commits:
            options = [
                "--reject",
                *(["--reverse"] if reverse else []),
                *whitespace_flags(commit, copy),
            ]
            result = _git_apply(commit.diff, copy, *options)
            if result.exit_code:
                subject = commit.message.partition("\n")[0] if len(commits) > 1 else ""
                return _conflicts(commit, subject, result)
    return []


def apply(name: str, commits: Sequence[Commit], tree: Path) -> None:
    for commit in commits:
        result = _git_apply(commit.diff, tree, *whitespace_flags(commit, tree))
        if result.exit_code:
            raise UsageError(f"cannot apply the patch {name}: {_first_error(result)}")


def whitespace_flags(commit: Commit, tree: Path) -> list[str]:
    """Flags for `git apply` that let a patch with LF fit a tree that was checked out with CRLF."""
    paths = (tree / file.old for file in diffs.files(commit.diff))
    has_crlf = any(path.is_file() and b"\r\n" in path.read_bytes() for path in paths)
    return ["--ignore-whitespace"] if has_crlf and b"\r\n" not in commit.diff else []


def _conflicts(commit: Commit, subject: str, result: process.Result) -> list[Conflict]:
    starts = {file.old: [hunk.line for hunk in file.hunks] for file in diffs.files(commit.diff)}
    # Git quotes the lines that it looked for, which may look like errors themselves.
    output = re.sub(r"(?s)error: while searching for:.*?\n(?=error: patch f)", "", result.stderr)
    found = []
    for error in re.findall(r"(?m)^error: (.*)", output):
        if failed := re.fullmatch(r"patch failed: (.*):(\d+)", error):
            file, line = failed[1], int(failed[2])
            lines = starts.get(file, [])
            hunk = lines.index(line) + 1 if line in lines else 0
            problem = f"hunk {hunk} of {len(lines)} does not fit" if hunk else "does not fit"
            found.append(Conflict(file, problem, line, hunk, subject))
        else:
            file, _, problem = error.rpartition(": ")
            found.append(Conflict(file or "the tree", problem, commit=subject))
    return found or [Conflict("the tree", _first_error(result), commit=subject)]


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
