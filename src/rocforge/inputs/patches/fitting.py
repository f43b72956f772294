"""Fits a diff to the files that it changes: what they become, or why it does not fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from rocforge.inputs.patches import diffs, landed, placing
from rocforge.inputs.patches.diffs import FileDiff, Hunk
from rocforge.inputs.patches.places import Place

Reader = Callable[[str], bytes | None]  # a file's content by its name, or None if it is missing


class Conflict(Struct):
    file: str
    problem: str
    line: int = 0  # as the patch has it
    hunk: int = 0  # counted from 1 in that file
    commit: str = ""  # its subject, in a mailbox of several

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.problem}" + (f' in "{self.commit}"' if self.commit else "")


@dataclass
class Fit:
    """How one file's part of a diff stands."""

    file: FileDiff
    diff: bytes = b""  # for git: what is still to do, in a form that fits in one place only
    content: bytes | None = None  # of the file after that
    landed: list[Conflict] = field(default_factory=list)  # conflicts, unless all has landed
    conflicts: list[Conflict] = field(default_factory=list)


def fit(diff: bytes, read: Reader, reverse: bool = False) -> list[Fit]:
    """With `reverse`, the diffs that result are for `git apply --reverse`."""
    files = diffs.files(diff)
    written: dict[str, bytes | None] = {}  # diffs that were joined may change a file twice

    def current(name: str) -> bytes | None:
        return written[name] if name in written else read(name)

    fits = []
    for file in [each.reversed() for each in files[::-1]] if reverse else files:
        is_moved = bool(file.old and file.new and file.old != file.new)
        fits.append(_fit_file(file, read if is_moved else current, reverse))
        if fits[-1].diff and (name := file.new or file.old):
            written[name] = fits[-1].content
    return fits[::-1] if reverse else fits


def _fit_file(file: FileDiff, read: Reader, reverse: bool) -> Fit:
    if not file.hunks:  # git judges a binary file, a new mode or a mere rename
        return Fit(file, file.header, read(file.old) if file.old else None)
    name = file.old or file.new
    content = read(name)
    if content is None and not any(hunk.old or hunk.old_start for hunk in file.hunks):
        return _changed(file, b"", b"".join(file.hunks[0].new), reverse)
    if not file.old:
        created = file.hunks[0].new
        if landed.words(diffs.split_lines(content or b"")) == landed.words(created):
            return Fit(file, landed=[Conflict(name, "is there already")])
        return Fit(file, conflicts=[Conflict(name, "already exists, with other content")])
    if content is None and not file.new:
        return Fit(file, landed=[Conflict(name, "is gone already")])
    if content is None:
        moved = read(file.new)
        if moved is not None and not (result := _fit_hunks(file, file.new, moved, reverse)).diff:
            return result
        return Fit(file, conflicts=[Conflict(name, "No such file or directory")])
    if not file.new:
        if tuple(_comparable(file, diffs.split_lines(content))) != file.hunks[0].old:
            return Fit(file, conflicts=[Conflict(name, "is to be deleted, but has changed")])
        return _changed(file, content, None, reverse)
    if file.new != name and b"\ncopy to " in file.header and not reverse:
        copy = read(file.new)
        if copy is not None and not (result := _fit_hunks(file, file.new, copy, reverse)).diff:
            return result
    result = _fit_hunks(file, name, content, reverse)
    if not result.diff and file.new != name:  # it has yet to move, whatever its hunks say
        result.diff, result.content = _changed(file, content, content, reverse).diff, content
    return result


def _fit_hunks(file: FileDiff, name: str, content: bytes, reverse: bool) -> Fit:
    lines = diffs.split_lines(content)
    comparable = _comparable(file, lines)
    result, pending = Fit(file), []
    for n, found in enumerate(placing.place(file, comparable)):
        hunk, label = file.hunks[n], f"hunk {n + 1} of {len(file.hunks)}"
        if isinstance(found, str):
            result.conflicts.append(Conflict(name, f"{label} {found}", hunk.line, n + 1))
        elif found.has_landed:
            problem = f"{label} is there already, at line {found.start + 1}"
            result.landed.append(Conflict(name, problem, hunk.line, n + 1))
        else:
            pending.append((found, hunk))
    if pending:
        newline = b"\n" if comparable[:1] == lines[:1] else b"\r\n"
        result.content = _edited(lines, pending, newline)
        result.diff = _changed(file, content, result.content, reverse).diff
    return result


def _comparable(file: FileDiff, lines: list[bytes]) -> list[bytes]:
    """Lets a patch with LF fit a tree that was checked out with CRLF."""
    if any(line.endswith(b"\r\n") for hunk in file.hunks for line in hunk.lines):
        return lines
    return [line.replace(b"\r\n", b"\n") for line in lines]


def _edited(lines: list[bytes], placed: Sequence[tuple[Place, Hunk]], newline: bytes) -> bytes:
    result, done = [], 0
    for place, hunk in sorted(placed, key=lambda each: each[0]):
        at = place.start
        for line in hunk.lines:
            if line.startswith((b"+", b"-")):
                result += lines[done:at]
                done = at
            if line.startswith(b"+"):
                result.append(line[1:].replace(b"\n", newline))
            else:
                at += 1
                done += line.startswith(b"-")
    return b"".join(result + lines[done:])


def _changed(file: FileDiff, old: bytes, new: bytes | None, reverse: bool) -> Fit:
    sides = (new or b"", old) if reverse else (old, new or b"")
    return Fit(file, file.header + diffs.whole_file_hunk(*sides), new)
