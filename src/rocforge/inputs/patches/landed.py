"""Whether a tree already has a change, though it may since be reformatted or have new neighbours.

It errs towards no: a conflict is seen at once, but a patch that is wrongly left out is not.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from rocforge.inputs.patches import diffs
from rocforge.inputs.patches.diffs import FileDiff, Hunk

_EDGE = b"\0"  # stands for the start and the end of a file
_TELLING_WORDS = 10  # an addition of this length needs only one of its neighbours
_MORE_THAN_TEXT = re.compile(
    rb"^(rename from|copy from|old mode|GIT binary patch|Binary files)", re.MULTILINE
)


def has_landed(diff: bytes, tree: Path) -> bool:
    files = diffs.files(diff)
    if _MORE_THAN_TEXT.search(diff) or len(re.findall(rb"(?m)^diff --git ", diff)) > len(files):
        return False
    return bool(files) and all(_file_has_landed(file, tree) for file in files)


def _file_has_landed(file: FileDiff, tree: Path) -> bool:
    if not file.hunks:
        return False
    if not file.new:  # a file that is gone with its whole folder has more likely moved
        return not (tree / file.old).exists() and (tree / file.old).parent.is_dir()
    if not (tree / file.new).is_file():
        return False
    lines = (tree / file.new).read_bytes().split(b"\n")
    text = _words([_EDGE, *lines, _EDGE])
    return all(not _is_pending(h, lines, text) and _is_there(h, text) for h in file.hunks)


def _is_pending(hunk: Hunk, lines: list[bytes], text: bytes) -> bool:
    before = hunk.without(b"+")
    old, new = _words(before), _words(hunk.without(b"-"))
    if old == new:
        return True
    if not old.strip():
        return False
    # An addition can end with the very lines that came before it, and would then apply twice.
    is_in_place = lines[hunk.line - 1 :][: len(before)] == before
    return is_in_place or old in (text.replace(new, b" \1 ") if old in new else text)


def _is_there(hunk: Hunk, text: bytes) -> bool:
    changed = [n for n, line in enumerate(hunk.lines) if not line.startswith(b" ")]
    first, end = changed[0], changed[-1] + 1
    core = Hunk(0, hunk.lines[first:end]).without(b"-")
    above, below = _context(hunk.lines[:first]), _context(hunk.lines[end:])
    is_telling = len(core) == end - first and len(_words(core).split()) >= _TELLING_WORDS
    nearest_above, nearest_below = ([], []) if is_telling else (above[-1:], below[:1])
    return (
        _words([*above, *core, *nearest_below]) in text
        or _words([*nearest_above, *core, *below]) in text
    )


def _context(lines: list[bytes]) -> list[bytes]:
    return [line[1:] for line in lines if line.strip()] or [_EDGE]


def _words(lines: Iterable[bytes]) -> bytes:
    return b" ".join([b"", *re.findall(rb"\w+|\S", b"\n".join(lines)), b""])
