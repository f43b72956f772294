"""What every stage is handed: the settings, the store, and a way to report its steps."""

import contextlib
import functools
import itertools
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from rocforge.progress import Reporter, Step
from rocforge.settings import Settings
from rocforge.store import Store
from rocforge.store.trouble import ReadOnlyError

if TYPE_CHECKING:
    from rocforge.cache import Cache
    from rocforge.store.inventory import Files


class Forge:
    def __init__(self, settings: Settings, reporter: Reporter | None = None) -> None:
        self.settings = settings
        self.reporter = reporter or Reporter()
        self.store = Store(
            settings.home, self.reporter.note, self.reporter.warn, self._from_cache, settings.dry
        )
        self._logs = self.store.path("logs", f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        self._step_numbers = itertools.count(1)

    @functools.cached_property
    def cache(self) -> "Cache | None":
        """The shared cache, if one is named and may be used."""
        if not self.settings.cache or self.settings.offline:
            return None
        from rocforge.cache import Cache

        return Cache(self)

    @contextlib.contextmanager
    def step(self, title: str, total: int = 0) -> Iterator[Step]:
        """A step with a log file of its own. `total` is how often it will advance, if known."""
        slug = re.sub(r"\W+", "-", title.lower()).strip("-")[:60]
        with self._open_log(f"{next(self._step_numbers):02}-{slug}.log") as log:
            step = Step(title, total, log, self.reporter)
            self.reporter.started(step)
            succeeded = False
            try:
                yield step
                succeeded = True
            finally:
                self.reporter.finished(step, succeeded)
                with self.store.writing(), log:
                    step.log(f"# {title}: {step.elapsed:.1f} s\n")

    def _open_log(self, name: str) -> TextIO:
        try:
            with self.store.writing():
                while not self.store.holds.take(self._logs):
                    self.store.folder("logs", self._logs.name)
                return (self._logs / name).open("a")
        except ReadOnlyError:
            self._logs = Path(tempfile.mkdtemp(prefix="rocforge-logs-"))
            self.reporter.note(f"The store is read-only, so the logs go to {self._logs}")
            return (self._logs / name).open("a")

    def _from_cache(self, kind: str, key: str, folder: Path) -> "Files | None":
        return self.cache.pull(kind, key, folder) if self.cache else None
