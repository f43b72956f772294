"""The only place that starts a process."""

import contextlib
import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from rocforge.errors import BuildError, UsageError

Argv = Sequence[str | Path]
T = TypeVar("T")
R = TypeVar("R")

_GRACE_SECONDS = 3.0
_EXCERPT_LINES = 30

_running_groups: set[int] = set()
_stopping = threading.Event()


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP. Raised so that `finally` blocks run for all three."""

    def __init__(self, signal_number: int) -> None:
        self.exit_code = 128 + signal_number


@dataclass(frozen=True)
class Result:
    """A finished process. The usage covers the children that it waited for."""

    command: str
    exit_code: int
    stdout: str
    stderr: str
    cpu_seconds: float
    peak_bytes: int
    timed_out: bool = False

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


class CommandError(BuildError):
    """A process failed. The message starts at its first error, and ends with the command."""

    def __init__(self, result: Result, log: Path | None = None) -> None:
        lines = result.output.splitlines()
        errors = (n for n, line in enumerate(lines) if "error:" in line or "CMake Error" in line)
        start = next(errors, max(len(lines) - _EXCERPT_LINES, 0))
        outcome = f"failed with exit code {result.exit_code}"
        if result.exit_code < 0:
            outcome = f"was killed by signal {-result.exit_code}"
        hints = [f"the full output is in {log}"] if log else []
        if result.exit_code == -signal.SIGKILL:
            hints.append("this usually means that memory ran out: try a lower --jobs")
        excerpt = lines[start : start + _EXCERPT_LINES]
        super().__init__(
            "\n".join([f"a command {outcome}", *excerpt, f"$ {result.command}"]), "; ".join(hints)
        )
        self.result = result


def quote(argv: Argv, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """The command in a form that can be pasted into a shell."""
    words = [f"{name}={shlex.quote(value)}" for name, value in (env or {}).items()]
    command = " ".join([*words, shlex.join(map(str, argv))])
    return f"cd {shlex.quote(str(cwd))} && {command}" if cwd else command


def run(
    argv: Argv,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: Iterable[bytes] | None = None,
    on_line: Callable[[str], None] | None = None,
    timeout: float | None = None,
    check: bool = True,
) -> Result:
    """Run a command in a process group of its own, which never outlives this call.

    `env` is added to the environment, and `on_line` sees each line of output as it comes.
    """
    if _stopping.is_set():
        raise Interrupted(signal.SIGTERM)
    try:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise UsageError(
            f"cannot run {argv[0]}: {error.strerror}", "install it, or put it on the PATH"
        ) from error
    with child, ThreadPoolExecutor(2) as readers, _process_group(child.pid, timeout) as expired:
        streams = [readers.submit(_read, pipe, on_line) for pipe in (child.stdout, child.stderr)]
        if child.stdin and stdin is not None:
            with contextlib.suppress(BrokenPipeError), child.stdin:
                child.stdin.writelines(stdin)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    result = Result(
        command=quote(argv, cwd, env),
        exit_code=child.returncode,
        stdout=streams[0].result(),
        stderr=streams[1].result(),
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_bytes=usage.ru_maxrss * 1024,
        timed_out=expired.is_set(),
    )
    if check and result.exit_code:
        raise CommandError(result)
    return result


def in_parallel(work: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    """`work` on each item, started in order. The first failure stops the other processes."""
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            for future in as_completed(futures):
                future.result()
        except BaseException:
            _stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
            _stop(set(_running_groups))
            pool.shutdown()
            _stopping.clear()
            raise
    return [future.result() for future in futures]


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Turn the signals that ask for a stop into `Interrupted`."""

    def interrupt(number: int, _frame: object) -> None:
        raise Interrupted(number)

    wanted = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        wanted.append(signal.SIGHUP)
    previous = {number: signal.signal(number, interrupt) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _read(pipe: IO[bytes] | None, on_line: Callable[[str], None] | None) -> str:
    lines = []
    for raw in pipe or ():
        lines.append(raw.decode(errors="replace"))
        if on_line:
            on_line(lines[-1])
    return "".join(lines)


@contextlib.contextmanager
def _process_group(group: int, timeout: float | None) -> Iterator[threading.Event]:
    """Stops the group on the way out, or at the timeout, which sets the event."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        _stop({group})

    timer = threading.Timer(timeout or 0, expire)
    _running_groups.add(group)
    try:
        if _stopping.is_set():  # the stop came while this process was starting
            raise Interrupted(signal.SIGTERM)
        if timeout:
            timer.start()
        yield expired
    finally:
        timer.cancel()
        _stop({group})
        _running_groups.discard(group)


def _stop(groups: set[int]) -> None:
    """SIGTERM first, as Ninja passes it on to the groups that it started. Then SIGKILL."""
    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        groups = _signal(groups, signal.SIGTERM)
        while groups and time.monotonic() < deadline:
            time.sleep(0.02)
            groups = {group for group in groups if _is_alive(group)}
    finally:
        _signal(groups, signal.SIGKILL)


def _signal(groups: set[int], number: int) -> set[int]:
    reached = set()
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.add(group)
    return reached


def _is_alive(group: int) -> bool:
    """Whether the group has a member other than a zombie, which a signal cannot tell."""
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _parent, its_group = stat.read_text().rpartition(")")[2].split()[:3]
            if int(its_group) == group and state != "Z":
                return True
    return False
