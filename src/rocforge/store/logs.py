"""Gives each step of a run a log file in the store."""

import contextlib
import itertools
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from rocforge.core.steps import Reporter, Step
from rocforge.store.kinds import Kind
from rocforge.store.store import Store
from rocforge.store.write_errors import ReadOnlyError


class Logs:
    def __init__(self, store: Store, reporter: Reporter) -> None:
        self.reporter = reporter
        self._store = store
        self._folder = store.path(Kind.LOGS, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        self._numbers = itertools.count(1)

    @contextlib.contextmanager
    def step(self, title: str, total: int = 0, is_quiet: bool = False) -> Iterator[Step]:
        """Starts a step. `total` is how often it will advance, if that is known."""
        reporter = Reporter() if is_quiet else self.reporter
        slug = re.sub(r"\W+", "-", title.lower()).strip("-")[:60]
        with self._open(f"{next(self._numbers):02}-{slug}.log") as log:
            step = Step(title, total, log, reporter)
            reporter.started(step)
            succeeded = False
            try:
                yield step
                succeeded = True
            finally:
                reporter.finished(step, succeeded)
                with self._store.writing(), log:
                    step.log(f"# {title}: {step.elapsed:.1f} s\n")

    def _open(self, name: str) -> TextIO:
        try:
            with self._store.writing():
                while not self._store.holds.take(self._folder):
                    self._store.folder(Kind.LOGS, self._folder.name)
                return (self._folder / name).open("a", encoding="utf-8", errors="surrogateescape")
        except ReadOnlyError:
            self._folder = Path(tempfile.mkdtemp(prefix="rocforge-logs-"))
            self.reporter.note(f"The store is read-only, so the logs go to {self._folder}")
            return (self._folder / name).open("a", encoding="utf-8", errors="surrogateescape")
