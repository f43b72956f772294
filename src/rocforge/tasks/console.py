"""Shows progress on stderr: a live bar on a terminal, and plain lines anywhere else."""

import json
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rocforge.core.redaction import redact
from rocforge.core.steps import Reporter, Step

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_WORTH_A_TABLE = 20.0
_ROWS = 6

_finished: list[tuple[float, float, str]] = []  # wall and CPU seconds, and the title


def reporter() -> Reporter:
    return LiveReporter() if sys.stderr.isatty() else PlainReporter()


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{int(seconds) // 60} min {int(seconds) % 60:02} s"


def status(step: Step) -> str:
    count = f"{step.done}/{step.total}" if step.total else ""
    return f"{count}, about {duration(step.remaining)} left" if step.remaining else count


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def where_the_time_went() -> str:
    """The longest of the steps since the last call. Empty if all were quick."""
    steps = sorted(_finished, reverse=True)
    _finished.clear()
    total = sum(wall for wall, _, _ in steps)
    if total < _SECONDS_WORTH_A_TABLE or len(steps) < 2:
        return ""
    if len(rest := steps[_ROWS:]) > 1:
        summed = sum(step[0] for step in rest), sum(step[1] for step in rest)
        steps[_ROWS:] = [(*summed, f"{len(rest)} other steps")]
    rows = [[f"{wall / total:.0%}", duration(wall), duration(cpu), t] for wall, cpu, t in steps]
    return table([["share", "wall", "CPU", "step"], *rows])


class PlainReporter(Reporter):
    def __init__(self) -> None:
        self._last_line = 0.0

    def started(self, step: Step) -> None:
        self.note(f"{step.title} ...")

    def advanced(self, step: Step) -> None:
        if step.done < step.total and time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self.note(f"{step.title}: {status(step)}")

    def finished(self, step: Step, succeeded: bool) -> None:
        _finished.append((step.elapsed, step.cpu_seconds, step.title))
        count = f"{step.total}/{step.total} " if step.total and succeeded else ""
        outcome = "done in" if succeeded else "stopped after"
        self.note(f"{step.title}: {count}{outcome} {duration(step.elapsed)}")

    def note(self, text: str) -> None:
        self._last_line = time.monotonic()
        print(redact(text), file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        self.note(f"warning: {text}")


class LiveReporter(PlainReporter):
    def __init__(self) -> None:
        super().__init__()
        self._bar: Progress | None = None

    def started(self, step: Step) -> None:
        from rich import progress
        from rich.console import Console

        self._stop_bar()
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[status]}"),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(step.title, total=step.total or None, status="")
        self._bar.start()

    def advanced(self, step: Step) -> None:
        if self._bar:
            task = self._bar.task_ids[0]
            self._bar.update(
                task, completed=step.done, total=step.total or None, status=status(step)
            )

    def finished(self, step: Step, succeeded: bool) -> None:
        self._stop_bar()
        super().finished(step, succeeded)

    def _stop_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def echo(line: str) -> None:
    """An `on_line` that passes a child's output on."""
    sys.stdout.write(line)
    sys.stdout.flush()


def to_json(data: object) -> str:
    return json.dumps(data, indent=2)
