"""Remembers the files that a plan had wrong, so that no later build fails on them again."""

import enum
import os
from collections.abc import Sequence
from pathlib import Path

from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind, is_ours
from rocforge.store.store import Store
from rocforge.toolchain.source.tuning import Plan

_BUNDLED = Path(__file__).with_name("lessons.txt")


class Remedy(enum.Enum):
    ALONE = "alone"
    NO_HEADER = "no-header"


class Lessons:
    def __init__(self, store: Store, source: Path) -> None:
        self._store = store
        self._source = source

    def learn(self, remedy: Remedy, files: Sequence[str]) -> None:
        for file in files:
            line = self._line(remedy, file)
            trees.write_whole(self._store.folder(Kind.LESSONS) / key_of(line), f"{line}\n".encode())

    def apply_to(self, plan: Plan) -> None:
        """Loosens a finished plan. Planning anew without these files would make untried batches."""
        learnt = (
            f for f in self._store.folder(Kind.LESSONS).iterdir() if is_ours(Kind.LESSONS, f.name)
        )
        known = {line for file in (_BUNDLED, *learnt) for line in file.read_text().splitlines()}

        def needing(remedy: Remedy, files: Sequence[str]) -> list[str]:
            return [file for file in files if self._line(remedy, file) in known]

        for library, unit in plan.units():
            if len(unit.files) > 1:
                library.set_apart(unit, needing(Remedy.ALONE, unit.files))
        for _, unit in plan.units():
            if needing(Remedy.NO_HEADER, unit.files):
                unit.precompiled = False

    def _line(self, remedy: Remedy, file: str) -> str:
        return f"{remedy.value} {os.path.relpath(file, self._source)}"
