"""Finds a hunk's outcome in a file where it has since been reformatted, or has new neighbours."""

import bisect
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rocforge.inputs.patches.diffs import Hunk
from rocforge.inputs.patches.runs import Run, RunIndex

# A string is one word, and so is the rest of a line that is a comment or a directive.
_WORD = re.compile(rb'"(?:[^"\\\n]|\\.){0,200}"|//.*\S|#[ a-z].*\S|\w+|\S')
_TELLING_WORDS = 10  # code of this length is seldom the same by chance
_CONTEXT_WORDS = 4  # fewer are little more than closing braces


def words(lines: Iterable[bytes]) -> Run:
    return tuple(_WORD.findall(b"".join(lines)))


def is_telling(lines: Iterable[bytes]) -> bool:
    return len(words(lines)) >= _TELLING_WORDS


class Form(NamedTuple):
    """One way in which a hunk's outcome may stand in a file."""

    above: Run
    core: Run  # the words from its first change to its last
    below: Run
    gone: Run  # lines that must not be near
    lines_above: int  # in the hunk, of the first word of the core
    length: int  # of the outcome, in lines


class Outcomes:
    def __init__(self, lines: Sequence[bytes]) -> None:
        self._lines = lines
        each = [_WORD.findall(line) for line in lines]
        self._words = RunIndex([word for line in each for word in line])
        self._words_above = [0, *itertools.accumulate(map(len, each))]
        self._line_breaks = set(self._words_above)

    def starts(self, form: Form) -> list[int]:
        """The lines at which the hunk would start, going by where its changed lines are."""
        run, found = form.above + form.core + form.below, []
        for start in self._words.starts(run):
            if {start, start + len(run)} <= self._line_breaks:
                line = bisect.bisect_right(self._words_above, start + len(form.above)) - 1
                found.append(max(line - form.lines_above, 0))
        return [start for start in found if not self._has_removed_line(form, start)]

    def _has_removed_line(self, form: Form, start: int) -> bool:
        if not form.gone:
            return False
        reach = len(form.gone)
        around = _spelt(self._lines[max(start - reach, 0) : start + form.length + reach])
        return any(line in around for line in form.gone)


def forms(hunk: Hunk) -> list[Form]:
    """One side of the context may have changed, the more so the more the change itself says."""
    if not (hunk.above or hunk.below) or words(hunk.old) == words(hunk.new):
        return []
    end = len(hunk.new) - hunk.below
    above, core, below = hunk.new[: hunk.above], hunk.new[hunk.above : end], hunk.new[end:]
    only_adds = len(hunk.old) == hunk.above + hunk.below
    next_above = [line for line in above if line.strip()][-1:]
    next_below = [line for line in below if line.strip()][:1]
    gone = tuple(_lines_that_go(hunk))
    contexts: list[tuple[Sequence[bytes], Sequence[bytes]]]
    if only_adds and is_telling(core):
        contexts = [(above, []), ([], below)]
    elif not (next_above and next_below):
        contexts = []
    elif only_adds or gone:
        contexts = [(above, next_below), (next_above, below)]
    else:
        contexts = [(above, below)]
    blank = len(list(itertools.takewhile(bytes.isspace, hunk.new[hunk.above :])))
    return [
        Form(words(before), words(core), words(after), gone, hunk.above + blank, len(hunk.new))
        for before, after in contexts
        if len(words([*before, *after])) >= _CONTEXT_WORDS
    ]


def _lines_that_go(hunk: Hunk) -> list[bytes]:
    kept = {_spelt([line]) for line in hunk.new}
    removed = (_spelt([line]) for line in hunk.marked(b"-") if re.search(rb"\w", line))
    return [line for line in removed if line not in kept]


def _spelt(lines: Iterable[bytes]) -> bytes:
    return b" ".join([b"", *words(lines), b""])
