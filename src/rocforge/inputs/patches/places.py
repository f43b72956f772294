"""Searches one file for the places that could be a hunk's: exact ones, and look-alikes."""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rocforge.inputs.patches import landed
from rocforge.inputs.patches.diffs import Hunk
from rocforge.inputs.patches.headings import Headings
from rocforge.inputs.patches.landed import Form, Outcomes
from rocforge.inputs.patches.runs import Run, RunIndex

_WORD = re.compile(rb"\w+")
_SLACK = 3  # lines that may have been put in among those of a look-alike
_FULL_WEIGHT = 20  # characters, beyond which a line says no more about a place


class Place(NamedTuple):
    start: int
    end: int
    has_landed: bool


class LookAlike(NamedTuple):
    start: int  # at which the hunk would, as that tells the function that it is in
    has_added_lines: bool = False
    is_close: bool = False  # one edit would make it the hunk's old lines


@dataclass(frozen=True)
class Matches:
    """The places of one hunk. Hunks that read the same share their lists, which may be long."""

    lists: list[tuple[list[int], int, bool]]  # starts, length, and whether it has landed there
    headings: set[bytes] | None = None  # if the hunk's heading has narrowed them down to these

    def __bool__(self) -> bool:
        return any(starts for starts, _, _ in self.lists)

    def within(self, low: int, high: int, limit: int = 4, from_end: bool = False) -> list[Place]:
        """Those between these lines, in order, and of each list only the first or last few."""
        found = set()
        for starts, length, has_landed in self.lists:
            first = bisect.bisect_left(starts, low)
            indices = range(first, bisect.bisect_right(starts, high - length))
            for n in indices[-limit:] if from_end else indices[:limit]:
                found.add(Place(starts[n], starts[n] + length, has_landed))
        return sorted(found)


class SearchedFile:
    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = RunIndex(lines)
        self.length = len(lines)
        self.headings = Headings(lines)
        self._found: dict[Run | Form, dict[bytes | None, list[int]]] = {}

    def has(self, hunk: Hunk, image: Run, start: int) -> bool:
        """Whether these lines of the hunk are here, and at the file's edge if the hunk was."""
        edge = self._edge(hunk, image)
        return edge in (None, start) and self.lines.has(image, start)

    def is_under_heading(self, hunk: Hunk, start: int) -> bool:
        meant = self.headings.meant_by(hunk)
        return meant is None or self.headings.above(start) in meant

    def matches(self, hunk: Hunk, anywhere: bool = False) -> Matches:
        """Where the hunk's old or new lines are, in the function that it names."""
        kinds = [
            (self._exact(hunk, hunk.old), len(hunk.old), False),
            (self._exact(hunk, hunk.new), len(hunk.new), True),
            *((found, len(hunk.new), True) for found in self._reformatted(hunk)),
        ]
        meant = None if anywhere else self.headings.meant_by(hunk)
        keys: Iterable[bytes | None] = [None] if meant is None else meant
        lists = [(by[k], size, state) for by, size, state in kinds for k in keys if k in by]
        if meant is not None and not lists and not self.headings.is_binding(hunk):
            return self.matches(hunk, anywhere=True)
        return Matches(lists, meant)

    def look_alikes(
        self, hunk: Hunk, low: int, high: int, known: Sequence[Place]
    ) -> Iterator[LookAlike]:
        """Other places between these lines that look as the hunk's own may by now."""
        yield from self._one_edit_away(hunk, low, high, known)
        yield from self._half_alike(hunk, low, high, known)

    def _one_edit_away(
        self, hunk: Hunk, low: int, high: int, known: Sequence[Place]
    ) -> Iterator[LookAlike]:
        lines, image = self._bare_lines, tuple(map(_bare, hunk.old))
        if len(image) < 3:
            return
        half = len(image) // 2  # one of the halves is whole
        starts = set(_between(lines.starts(image[:half]), low, high))
        for at in _between(lines.starts(image[half:]), low, high):
            starts.update(range(max(at - half - _SLACK, 0), at - half + 2))
        for start in sorted(starts):
            pairs = zip(image[:-1], lines.items[start : start + len(image)], strict=False)
            same = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
            rest, after = image[same + 1 :], start + same
            resumed = (at for at in range(after, after + _SLACK + 2) if lines.has(rest, at))
            ends = [at + len(rest) for at in resumed]
            is_known = any(start == p.start or (rest and p.end in ends) for p in known)
            if ends and not is_known and _weights(image[:same] + rest):
                yield LookAlike(start if same else max(ends[0] - len(image), 0), is_close=True)

    def _half_alike(
        self, hunk: Hunk, low: int, high: int, known: Sequence[Place]
    ) -> Iterator[LookAlike]:
        """Places that have half of the hunk's old or new lines, in any order."""
        old, new = _weights(hunk.old), _weights(hunk.new)
        added = _weights(hunk.marked(b"+")).keys() - old.keys()
        in_hunk = {_bare(x): n for image in (hunk.new, hunk.old) for n, x in enumerate(image)}
        hits = []
        for line in old | new:
            between = _between(self._bare_lines.starts((line,)), low, high)
            hits += [(at, line) for at in between if not any(p.start <= at < p.end for p in known)]
        hits.sort()

        width = max(len(hunk.old), len(hunk.new)) + _SLACK
        need_old, need_new = sum(old.values()) / 2, sum(new.values()) / 2
        seen: Counter[bytes] = Counter()
        first = of_old = of_new = of_added = 0
        for at, line in hits:
            steps = [(line, 1)]
            while hits[first][0] <= at - width:
                steps.append((hits[first][1], -1))
                first += 1
            for each, step in steps:
                seen[each] += step
                if seen[each] == max(step, 0):  # it has just entered the window, or left it
                    of_old += step * old.get(each, 0)
                    of_new += step * new.get(each, 0)
                    of_added += step * (each in added)
            if of_old >= need_old > 0 or of_new >= need_new > 0:
                yield LookAlike(max(at - in_hunk[line], 0), bool(added) and of_added == len(added))

    def _edge(self, hunk: Hunk, image: Run) -> int | None:
        """Where it must start, if it has context on one side only."""
        if (hunk.above and not hunk.below) or not all(x.endswith(b"\n") for x in hunk.lines):
            return self.length - len(image)
        return 0 if hunk.below and not hunk.above and not hunk.old_start else None

    def _exact(self, hunk: Hunk, image: Run) -> dict[bytes | None, list[int]]:
        if image and (edge := self._edge(hunk, image)) is not None:
            return self._by_heading([edge] if self.lines.has(image, edge) else [])
        if image not in self._found:
            self._found[image] = self._by_heading(self.lines.starts(image))
        return self._found[image]

    def _reformatted(self, hunk: Hunk) -> Iterator[dict[bytes | None, list[int]]]:
        # As a rule an added line has a word that the file lacks, which is quick to see.
        if self._vocabulary >= set(_WORD.findall(b"".join(hunk.marked(b"+")))):
            for form in landed.forms(hunk):
                if form not in self._found:
                    self._found[form] = self._by_heading(self._outcomes.starts(form))
                yield self._found[form]

    def _by_heading(self, starts: list[int]) -> dict[bytes | None, list[int]]:
        """None stands for any heading."""
        found: dict[bytes | None, list[int]] = defaultdict(list)
        for start in starts:
            found[None].append(start)
            found[self.headings.above(start)].append(start)
        return found

    @cached_property
    def _vocabulary(self) -> set[bytes]:
        return set(_WORD.findall(b"".join(self.lines.items)))

    @cached_property
    def _outcomes(self) -> Outcomes:
        return Outcomes(self.lines.items)

    @cached_property
    def _bare_lines(self) -> RunIndex:
        return RunIndex([_bare(line) for line in self.lines.items])


def _between(starts: list[int], low: int, high: int) -> list[int]:
    return starts[bisect.bisect_left(starts, low) : bisect.bisect_left(starts, high)]


def _weights(lines: Iterable[bytes]) -> dict[bytes, int]:
    bare = (_bare(line) for line in lines if _WORD.search(line))
    return {line: min(len(line), _FULL_WEIGHT) for line in bare}


def _bare(line: bytes) -> bytes:
    return b"".join(line.split())
