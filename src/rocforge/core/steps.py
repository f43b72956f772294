"""Steps of work: each has a log file, a count, an estimate, and a record of what it cost."""

import re
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO, TypeVar

from rocforge.core import host, process
from rocforge.core.redaction import redact

T = TypeVar("T")

_SHARE_THAT_GIVES_A_RATE = 0.02
# Ninja counts its calls of CMake ("Re-running", "Re-checking") apart from the build.
_NINJA_STATUS = re.compile(r"\[(\d+)/(\d+)\] (?!Re-)")
_NINJA_FAILURE = "FAILED: "


class Reporter:
    """Is told how the work goes. This one stays silent; the command line has others."""

    def started(self, step: "Step") -> None: ...
    def advanced(self, step: "Step") -> None: ...
    def finished(self, step: "Step", succeeded: bool) -> None: ...
    def note(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...


class Step:
    """One titled piece of work. Several threads may run commands in it at once."""

    def __init__(self, title: str, total: int, log: TextIO, reporter: Reporter) -> None:
        self.title = title
        self.total = total
        self.done = 0
        self.cpu_seconds = 0.0  # of its commands
        self.log_path = Path(log.name)
        self._share_done = 0.0
        self._log = log
        self._reporter = reporter
        self._start = self._counting_since = time.monotonic()
        self._lock = threading.Lock()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def remaining(self) -> float | None:
        """Seconds left at the rate so far, once there is a rate."""
        if not 0 < self.done < self.total:
            return None
        fraction = self._share_done or self.done / self.total
        if fraction < _SHARE_THAT_GIVES_A_RATE:
            return None
        return (time.monotonic() - self._counting_since) * (1 - fraction) / fraction

    def advance(self, count: int = 1, share: float = 0.0) -> None:
        """Where items differ in cost, `share` is how much of the whole step these were."""
        with self._lock:
            self.done += count
            self._share_done += share
            self._reporter.advanced(self)

    def set_count(self, done: int, total: int) -> None:
        if done < self.done:  # the work has been started again
            self._counting_since = time.monotonic()
        self.total = total
        self.advance(done - self.done)

    def ninja_follower(self) -> Callable[[str], None]:
        """An `on_line` for one run of Ninja, which counts on from where an earlier run stopped."""
        earlier = self.done
        failures = 0

        def follow(line: str) -> None:
            nonlocal failures
            if status := _NINJA_STATUS.match(line):
                self.set_count(earlier + int(status[1]) - failures, earlier + int(status[2]))
            elif line.startswith(_NINJA_FAILURE):  # Ninja has just counted it as finished
                failures += 1
                self.advance(-1)

        return follow

    def within_memory(self, work: Callable[[int], T], jobs: int) -> T:
        """`work(jobs)`, and again with fewer each time that memory runs out."""
        while True:
            try:
                return work(jobs)
            except process.CommandError as failure:
                if jobs == 1 or not failure.ran_out_of_memory:
                    raise
                jobs = max(1, min(jobs, host.cores()) // 2)
                self._reporter.warn(f"memory ran out; going on with {jobs} at a time")

    def log(self, text: str) -> None:
        with self._lock:
            self._log.write(redact(text))
            self._log.flush()

    def run(
        self,
        argv: process.Argv,
        *,
        cwd: Path | None = None,
        env: process.Environment | None = None,
        stdin: Iterable[bytes] | None = None,
        on_line: Callable[[str], None] | None = None,
        check: bool = True,
        log_output: bool = True,
    ) -> process.Result:
        """`process.run`, with the command, its output and its cost in this step's log."""

        def follow(line: str) -> None:
            if log_output:
                self.log(line)
            if on_line:
                on_line(line)

        self.log(f"$ {process.quote(argv, cwd, env)}\n")
        result = process.run(argv, cwd=cwd, env=env, stdin=stdin, on_line=follow, check=False)
        with self._lock:
            self.cpu_seconds += result.cpu_seconds
        if not log_output:
            self.log(result.stderr)
        self.log(
            f"# exit {result.exit_code}, {result.cpu_seconds:.1f} CPU-seconds, "
            f"{result.peak_bytes / 1e6:.0f} MB: {Path(argv[0]).name} ... {argv[-1]}\n"
        )
        if check and result.exit_code:
            raise process.CommandError(result, self.log_path)
        return result
