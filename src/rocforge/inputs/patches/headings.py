"""Tells which function a line of a file is in, as `git diff` and `diff -p` name it after @@."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from rocforge.inputs.patches.diffs import Hunk

# Their rule, but for labels such as `public:`, which name nothing.
_HEADING = re.compile(rb"(?!\w+:\s*$)[A-Za-z_$]")
_NAME = re.compile(rb"(?:def|defm|class|multiclass|struct) +(\w+)|[^(]*?([\w:~.]+) *\(")
_CUT_AT = (40, 80)  # by `diff -p`, and by git


class Headings:
    def __init__(self, lines: Sequence[bytes]) -> None:
        self._lines = lines
        self._starts = [n for n, line in enumerate(lines) if _HEADING.match(line)]
        self._counts = Counter(lines[n] for n in self._starts)
        self._by_text: dict[bytes, set[bytes]] = defaultdict(set)
        self._by_name: dict[bytes, set[bytes]] = defaultdict(set)
        self._indented: set[bytes] | None = None
        for line in self._counts:
            self._by_name[_name(line)].add(line)
            for length in (*_CUT_AT, None):
                self._by_text[line[:length].rstrip()].add(line)

    def above(self, at: int) -> bytes:
        """The heading of a hunk that starts at this line."""
        count = bisect.bisect_left(self._starts, at)
        return self._lines[self._starts[count - 1]] if count else b""

    def meant_by(self, hunk: Hunk) -> set[bytes] | None:
        """The lines that the hunk's heading may stand for, or None if it says nothing.

        Where no line reads the same, a function of that name with another signature will do.
        """
        if not _HEADING.match(hunk.heading):
            return None
        if found := self._by_text.get(hunk.heading):
            return found
        if self._indented is None:
            self._indented = {line.strip()[: _CUT_AT[-1]].rstrip() for line in self._lines}
        if hunk.heading in self._indented:  # by the rule for another language, such as Python
            return None
        return self._by_name.get(_name(hunk.heading), set())

    def is_binding(self, hunk: Hunk) -> bool:
        """Whether the hunk lies within what its heading names, and does not merely follow it."""
        if any(self._counts[line] == 1 for line in hunk.old):
            return False
        return any(line[:1] in b" \t}" for line in hunk.old or hunk.new if line.strip())


def _name(heading: bytes) -> bytes:
    found = _NAME.match(heading[:200])
    return found[1] or found[2] if found else heading.strip()
