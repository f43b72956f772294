"""What every stage is handed: the settings, the store, and a way to report its steps."""

import contextlib
import itertools
import os
import re
import time
from collections.abc import Iterator

from rocforge.progress import Reporter, Step
from rocforge.settings import Settings
from rocforge.store import Store


class Forge:
    def __init__(self, settings: Settings, reporter: Reporter | None = None) -> None:
        self.settings = settings
        self.reporter = reporter or Reporter()
        self.store = Store(settings.home, on_wait=self.reporter.note)
        self._run_name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        self._step_numbers = itertools.count(1)

    @contextlib.contextmanager
    def step(self, title: str, total: int = 0) -> Iterator[Step]:
        """A step with a log file of its own. `total` is how often it will advance, if known."""
        slug = re.sub(r"\W+", "-", title.lower()).strip("-")[:60]
        folder = self.store.folder("logs", self._run_name)
        with (folder / f"{next(self._step_numbers):02}-{slug}.log").open("a") as log:
            step = Step(title, total, log, self.reporter)
            self.reporter.started(step)
            succeeded = False
            try:
                yield step
                succeeded = True
            finally:
                step.log(f"# {title}: {step.elapsed:.1f} s\n")
                self.reporter.finished(step, succeeded)
