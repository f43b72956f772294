"""Finds runs of lines or words in a long text, without reading all of it for each one."""

from collections import defaultdict
from collections.abc import Sequence

Run = tuple[bytes, ...]

_WIDTH = 4  # of the pieces that are indexed: most of them are rare, even in repeated code


class RunIndex:
    def __init__(self, items: Sequence[bytes]) -> None:
        self.items = tuple(items)
        self._pieces: dict[int, dict[Run, list[int]]] = {}
        self._found: dict[Run, list[int]] = {}

    def has(self, run: Run, start: int) -> bool:
        end = start + len(run)
        return start >= 0 and end <= len(self.items) and self.items[start:end] == run

    def starts(self, run: Run) -> list[int]:
        """Where the run starts, in order. An empty one is found nowhere."""
        if run and run not in self._found:
            width = min(len(run), _WIDTH)
            pieces = self._pieces_of(width)
            each = [pieces.get(run[n : n + width], []) for n in range(len(run) - width + 1)]
            rarest = min(range(len(each)), key=lambda n: len(each[n]))
            self._found[run] = [at - rarest for at in each[rarest] if self.has(run, at - rarest)]
        return self._found.get(run, [])

    def _pieces_of(self, width: int) -> dict[Run, list[int]]:
        if width not in self._pieces:
            pieces = self._pieces[width] = defaultdict(list)
            for at, piece in enumerate(zip(*(self.items[n:] for n in range(width)), strict=False)):
                pieces[piece].append(at)
        return self._pieces[width]
