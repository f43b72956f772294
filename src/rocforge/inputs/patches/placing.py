"""Decides where in a file each hunk belongs, and whether it has landed there.

That a hunk's lines are found proves little, as code repeats. A place is the hunk's own if the
file's id says so, or if it lies in the function that the hunk names and
- no other place between the hunks around it could be meant, or
- it is at the hunk's line, counted from a hunk whose place is known, or from the top of a file
  that is not known to have changed.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rocforge.inputs.patches import blobs, landed
from rocforge.inputs.patches.diffs import FileDiff, Hunk
from rocforge.inputs.patches.places import Matches, Place, SearchedFile

_ROUNDS = 3  # in which doubt spreads from hunk to hunk, before all are given up
_MAX_OFFSETS = 4  # that a block of added lines is tried for
_IN_DOUBT = "is ambiguous: its place depends on hunks that have none"
_NO_CONTEXT = "has no context, and nothing else shows its place"


@dataclass(frozen=True)
class _Anchor:
    """What a hunk whose place is known says about its neighbours."""

    offset: int
    has_landed: bool | None = None  # None for the top of the file


_UNMOVED = (_Anchor(0, False), _Anchor(0, True))


def place(diff: FileDiff, lines: Sequence[bytes]) -> list[Place | str]:
    """For each hunk its place, or else why it has none."""
    file, hunks = SearchedFile(lines), diff.hunks
    content = b"".join(lines)
    for has_landed, known in zip((False, True), diff.blob_ids, strict=False):
        is_that_file = blobs.has_id(content, known)
        if is_that_file and all(_stands(file, hunk, has_landed) for hunk in hunks):
            return _without_overlaps(hunks, [_stated(hunk, has_landed) for hunk in hunks])
    has_changed = bool(diff.blob_ids)
    if not has_changed and _looks_untouched(file, hunks):
        return _without_overlaps(hunks, [_stated(hunk, False) for hunk in hunks])

    matches = [file.matches(hunk) for hunk in hunks]
    found = _place_by_order(file, hunks, matches)
    _place_by_line(file, hunks, matches, found, has_changed)
    if has_changed and any(isinstance(each, str) for each in found):
        return _without_overlaps(hunks, _below_added_block(file, diff, matches) or found)
    return _without_overlaps(hunks, found)


def _stated(hunk: Hunk, has_landed: bool, offset: int = 0) -> Place:
    start, image = (hunk.new_start, hunk.new) if has_landed else (hunk.old_start, hunk.old)
    return Place(start + offset, start + offset + len(image), has_landed)


def _stands(file: SearchedFile, hunk: Hunk, has_landed: bool, offset: int = 0) -> bool:
    image = hunk.new if has_landed else hunk.old
    return file.has(hunk, image, _stated(hunk, has_landed, offset).start)


def _has_context(hunk: Hunk) -> bool:
    return bool(hunk.above or hunk.below)


def _looks_untouched(file: SearchedFile, hunks: Sequence[Hunk]) -> bool:
    """Whether every hunk fits at its very line, and nothing suggests that this is by chance."""
    if not all(_stands(file, h, False) and file.is_under_heading(h, h.old_start) for h in hunks):
        return False
    if not any(hunk.old for hunk in hunks):  # additions without context fit anywhere
        return not all(map(file.matches, hunks))
    return not all(_stands(file, hunk, True) for hunk in hunks) or not any(
        hunk.marked(b"+") or _has_context(hunk) for hunk in hunks
    )


def _below_added_block(
    file: SearchedFile, diff: FileDiff, matches: Sequence[Matches]
) -> list[Place] | None:
    """The places, if the file is one that the ids name but for a block of lines above the hunks."""
    for has_landed, known in zip((False, True), diff.blob_ids, strict=True):
        guesses = _possible_blocks(file, diff.hunks, matches, has_landed)
        if block := blobs.added_block(file.lines.items, known, guesses):
            return [_stated(hunk, has_landed, len(block)) for hunk in diff.hunks]
    return None


def _possible_blocks(
    file: SearchedFile, hunks: Sequence[Hunk], matches: Sequence[Matches], has_landed: bool
) -> Iterator[range]:
    """The blocks of lines that could have moved all hunks to places where they fit."""
    first = _stated(hunks[0], has_landed).start
    offsets = {
        found.start - _stated(hunk, has_landed).start
        for hunk, each in zip(hunks, matches, strict=True)
        for found in each.within(_stated(hunk, has_landed).start + 1, file.length)
        if found.has_landed == has_landed
    }
    starts = range(first + _has_context(hunks[0]) or 1)
    if not any(hunk.new if has_landed else hunk.old for hunk in hunks):
        offsets, starts = set(range(1, file.length)), range(1)  # too many to try everywhere
    fitting = (
        offset
        for offset in sorted(offsets)
        if all(_stands(file, hunk, has_landed, offset) for hunk in reversed(hunks))
    )
    for offset in itertools.islice(fitting, None if len(starts) == 1 else _MAX_OFFSETS):
        yield from (range(start, start + offset) for start in starts)


def _place_by_order(
    file: SearchedFile, hunks: Sequence[Hunk], matches: Sequence[Matches]
) -> list[Place | str]:
    """Places each hunk that has no rival between its neighbours.

    A hunk that is in doubt may belong elsewhere, so its neighbours are judged again without it.
    """
    unknown = Matches([])
    bounds = _bounds(matches, file.length)
    found = [_only_place(file, *each) for each in zip(hunks, matches, bounds, strict=True)]
    for rounds_left in reversed(range(_ROUNDS)):
        sure = [m if isinstance(f, Place) else unknown for m, f in zip(matches, found, strict=True)]
        earlier, bounds = bounds, _bounds(sure, file.length)
        for n, hunk in enumerate(hunks):
            if isinstance(found[n], Place) and bounds[n] != earlier[n]:
                found[n] = _only_place(file, hunk, matches[n], bounds[n])
                if not rounds_left and isinstance(found[n], str):
                    return [each if isinstance(each, str) else _IN_DOUBT for each in found]
    return found


def _bounds(matches: Sequence[Matches], length: int) -> list[tuple[int, int]]:
    """The lines between which each hunk lies, if the hunks are still in their order.

    Where they cannot be, as a function has moved past another, the count starts anew.
    """
    lows, low, restarts = [], 0, set()
    for n, each in enumerate(matches):
        if each and not each.within(low, length + 1, 1):
            low = 0
            restarts.add(n)
        lows.append(low)
        low = min((p.end for p in each.within(low, length + 1, 1)), default=low)
    highs, high = [], length + 1
    for n in reversed(range(len(matches))):
        highs.append(high)
        high = max((p.start for p in matches[n].within(0, high, 1, from_end=True)), default=high)
        if n in restarts:
            high = length + 1
    return list(zip(lows, reversed(highs), strict=True))


def _only_place(
    file: SearchedFile, hunk: Hunk, matches: Matches, bounds: tuple[int, int]
) -> Place | str:
    """The one place within the bounds that can be meant, or else why there is none."""
    if not (hunk.old and hunk.new):  # one of its two states leaves no trace
        return _NO_CONTEXT if matches or not hunk.old else "does not fit"
    every = matches.within(*bounds)
    if not every:
        return _why_nowhere(file, hunk)
    # A function that is added or removed often ends as the one above it does. The shorter side of
    # the hunk is then found within the longer one, and is no place of its own.
    is_long = abs(len(hunk.old) - len(hunk.new)) >= max(hunk.above, hunk.below, 2)
    places = [p for p in every if not (is_long and any(_lies_in(p, other) for other in every))]
    chosen = places[0]
    for other in places[1:]:
        if not (chosen.has_landed and other.has_landed):
            return _ambiguous(_described(chosen), _described(other))
    if not _has_context(hunk):
        is_named = bool(matches.headings) and landed.is_telling(hunk.new)
        if chosen.has_landed and not is_named:
            return _NO_CONTEXT

    distance = abs(chosen.start - _stated(hunk, chosen.has_landed).start)
    for rival in file.look_alikes(hunk, *bounds, every):
        is_named = file.is_under_heading(hunk, rival.start)
        if matches.headings and not is_named:
            continue
        is_nearer = abs(rival.start - hunk.old_start) < distance
        has_better_heading = is_named and not file.is_under_heading(hunk, chosen.start)
        is_other_state = rival.has_added_lines != chosen.has_landed
        if rival.is_close or is_other_state or is_nearer or has_better_heading:
            return _ambiguous(_described(chosen), f"line {rival.start + 1} has code much like it")
    return chosen


def _lies_in(inner: Place, outer: Place) -> bool:
    is_inside = outer.start <= inner.start and inner.end <= outer.end
    return is_inside and inner.has_landed != outer.has_landed


def _place_by_line(
    file: SearchedFile,
    hunks: Sequence[Hunk],
    matches: Sequence[Matches],
    found: list[Place | str],
    has_changed: bool,
) -> None:
    """Fills in the hunks that stand as far from a placed neighbour as they do in the patch."""
    following = [_anchor(hunk, each) for hunk, each in zip(hunks, found, strict=True)]
    for n in reversed(range(len(hunks) - 1)):
        following[n] = following[n] or following[n + 1]
    before = top = _Anchor(0)
    for n, hunk in enumerate(hunks):
        if isinstance(found[n], str):
            neighbours = [before, *filter(None, [following[n]])]
            # In a file that has changed, a twin may have come to the hunk's very line.
            has_rivals = _has_context(hunk) or len(matches[n].within(0, file.length)) > 1
            if has_changed and has_rivals and before is top and following[n] not in _UNMOVED:
                neighbours.remove(top)
            places = _at_its_line(file, hunk, matches[n], neighbours, has_changed)
            if len(places) == 1:
                found[n] = places.pop()
        before = _anchor(hunk, found[n]) or before


def _anchor(hunk: Hunk, found: Place | str) -> _Anchor | None:
    if isinstance(found, str):
        return None
    return _Anchor(found.start - _stated(hunk, found.has_landed).start, found.has_landed)


def _at_its_line(
    file: SearchedFile,
    hunk: Hunk,
    matches: Matches,
    neighbours: Sequence[_Anchor],
    has_changed: bool,
) -> set[Place]:
    """The places that the hunk has if nothing between it and one of these has moved."""
    offsets = {anchor.offset for anchor in neighbours}
    states = {anchor.has_landed for anchor in neighbours} - {None}
    if not _has_context(hunk) and len(neighbours) == 2 and len(offsets) == len(states) == 1:
        has_landed, offset = bool(states.pop()), offsets.pop()  # nothing has moved between them
        is_there = _stands(file, hunk, has_landed, offset)
        return {_stated(hunk, has_landed, offset)} if is_there else set()

    expected = {
        _stated(hunk, state, offset)
        for state, offset in itertools.product((False, True), offsets)
        if _stands(file, hunk, state, offset)  # to the letter, as there are rivals
    }
    places = {p for p in expected if p in matches.within(p.start, p.end)}
    if _has_context(hunk):
        return places
    is_sure = not has_changed or landed.is_telling(hunk.old or hunk.new)
    if not is_sure or (not (hunk.old and hunk.new) and has_changed and not states):
        return set()
    return places if hunk.old or True in states else set()


def _without_overlaps(hunks: Sequence[Hunk], found: Sequence[Place | str]) -> list[Place | str]:
    """Two hunks cannot have the same lines for their changes."""
    result = list(found)
    placed = sorted((each, n) for n, each in enumerate(found) if isinstance(each, Place))
    for (first, m), (second, n) in itertools.pairwise(placed):
        is_same = first.start == second.start and first.end == second.end > first.start
        if is_same or second.start + hunks[n].above < first.end - hunks[m].below:
            result[n] = f"is ambiguous: line {second.start + 1} is the place of hunk {m + 1} too"
    return result


def _why_nowhere(file: SearchedFile, hunk: Hunk) -> str:
    elsewhere = file.matches(hunk, anywhere=True).within(0, file.length + 1, 1)
    if not elsewhere or file.is_under_heading(hunk, elsewhere[0].start):
        return "does not fit"
    heading = hunk.heading.decode(errors="replace")
    return f"does not fit in `{heading}`: {_described(elsewhere[0])}, which is outside of it"


def _described(found: Place) -> str:
    what = "its change is" if found.has_landed else "it would apply"
    return f"{what} at line {found.start + 1}"


def _ambiguous(one: str, other: str) -> str:
    return f"is ambiguous: {one}, but {other}"
