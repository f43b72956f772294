"""The only place that starts a process."""

import contextlib
import fnmatch
import os
import re
import select
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from rocforge.core import stopping
from rocforge.core.errors import BuildError, UsageError

Argv = Sequence[str | Path]
T = TypeVar("T")
R = TypeVar("R")

_EXCERPT_LINES = 30
_OUT_OF_MEMORY = re.compile(
    r"\[code=137\]|command: Killed|Killed signal|signal 9\b|LLVM ERROR: out of memory|^Killed$",
    re.MULTILINE,
)
# A linker writes through a mapping, and so meets a full disk as signal 7.
_OUT_OF_DISK = re.compile(
    r"No space left on device|Disk quota exceeded|signal 7\b|Bus error"
    r"|enough free space|Wrote only \d+ of"  # from apt and tar
)


@dataclass(frozen=True)
class CleanEnvironment:
    """An environment that has `values`, and of this process's variables only the `allowed`."""

    values: Mapping[str, str]
    allowed: tuple[str, ...] = ()  # names, or patterns such as LIT_*

    def plus(self, values: Mapping[str, str], allowed: Iterable[str] = ()) -> "CleanEnvironment":
        return CleanEnvironment({**self.values, **values}, (*self.allowed, *allowed))

    def inherited(self) -> dict[str, str]:
        names = {name for pattern in self.allowed for name in fnmatch.filter(os.environ, pattern)}
        return {n: os.environ[n] for n in sorted(names - set(self.values)) if n.isidentifier()}


# A mapping is added to this process's environment.
Environment = Mapping[str, str] | CleanEnvironment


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

    @property
    def ran_out_of_disk(self) -> bool:
        return bool(self.exit_code and _OUT_OF_DISK.search(self.output))


class CommandError(BuildError):
    """A process failed. The message starts at its first error, and ends with the command."""

    def __init__(self, result: Result, log: Path | None = None) -> None:
        lines = result.output.splitlines()
        errors = (n for n, line in enumerate(lines) if "error:" in line or "CMake Error" in line)
        start = next(errors, max(len(lines) - _EXCERPT_LINES, 0))
        outcome = f"failed with exit code {result.exit_code}"
        if result.exit_code < 0:
            outcome = f"was killed by signal {-result.exit_code}"
        self.ran_out_of_memory = bool(
            result.exit_code == -signal.SIGKILL or _OUT_OF_MEMORY.search(result.output)
        )
        self.cause = ""
        if result.ran_out_of_disk:
            self.cause = "the disk seems to be full: free some space, or move ROCFORGE_HOME"
        elif self.ran_out_of_memory:
            self.cause = "this usually means that memory ran out: try a lower --jobs"
        hints = filter(None, [f"the full output is in {log}" if log else "", self.cause])
        excerpt = lines[start : start + _EXCERPT_LINES]
        super().__init__(
            "\n".join([f"a command {outcome}", *excerpt, f"$ {result.command}"]), "; ".join(hints)
        )
        self.result = result


def quote(argv: Argv, cwd: Path | None = None, env: Environment | None = None) -> str:
    """The command in a form that can be pasted into a shell."""
    words = []
    if isinstance(env, CleanEnvironment):
        # By name, as a value may hold a token.
        words = ["env", "-i", *(f'{name}="${name}"' for name in env.inherited())]
        env = env.values
    words += [f"{name}={shlex.quote(value)}" for name, value in (env or {}).items()]
    command = " ".join([*words, shlex.join(map(str, argv))])
    return f"cd {shlex.quote(str(cwd))} && {command}" if cwd else command


def run(
    argv: Argv,
    *,
    cwd: Path | None = None,
    env: Environment | None = None,
    stdin: Iterable[bytes] | None = None,
    on_line: Callable[[str], None] | None = None,
    timeout: float | None = None,
    check: bool = True,
    decode: Callable[[bytes], str] = lambda data: data.decode(errors="replace"),
) -> Result:
    """Run a command in a process group of its own, which never outlives this call.

    `on_line` sees each line of output as it comes.
    """
    try:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=_variables(env or {}) | stopping.marks(),
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise _cannot_run(argv, error) from error
    ended = threading.Event()
    with child, ThreadPoolExecutor(2) as readers, contextlib.ExitStack() as cleanup:
        cleanup.callback(ended.set)
        expired = cleanup.enter_context(stopping.process_group(child.pid, timeout))
        streams = [readers.submit(_read, p, on_line, ended) for p in (child.stdout, child.stderr)]
        if child.stdin and stdin is not None:
            with contextlib.suppress(BrokenPipeError), child.stdin:
                child.stdin.writelines(stdin)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    result = Result(
        command=quote(argv, cwd, env),
        exit_code=child.returncode,
        stdout=decode(streams[0].result()),
        stderr=decode(streams[1].result()),
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_bytes=usage.ru_maxrss * 1024,
        timed_out=expired.is_set(),
    )
    if check and result.exit_code:
        raise CommandError(result)
    return result


def run_attached(argv: Argv, env: Environment, on_signal: Callable[[int], None]) -> int:
    """Runs a user's command as a shell would, on our terminal, and returns its exit code.

    A signal that asks us to stop goes to the command, which decides when to end.
    """
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int) -> None:
        if not child:
            early.append(number)
        elif number != signal.SIGINT or not _is_in_foreground():  # else Ctrl-C reached it too
            child.send_signal(number)
        on_signal(number)

    with stopping.handling(pass_on):
        try:
            # What we inherited, such as make's job server, is the command's too.
            child = subprocess.Popen(argv, env=_variables(env), close_fds=False)
        except OSError as error:
            raise _cannot_run(argv, error) from error
        for number in early:
            child.send_signal(number)
        code = child.wait()
    return code if code >= 0 else 128 - code


class Server(contextlib.ExitStack):
    """A process that ends when its input does, and so never outlives us. It inherits `file`."""

    def __init__(self, argv: Argv, cwd: Path, env: Environment, file: int) -> None:
        super().__init__()
        self._child = self.enter_context(
            subprocess.Popen(
                argv,
                cwd=cwd,
                env=_variables(env),
                stdin=subprocess.PIPE,
                pass_fds=[file],
                start_new_session=True,
            )
        )
        self.enter_context(stopping.process_group(self._child.pid, None))

    def signal_all(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, number)

    def finish(self) -> int:
        """Lets it end, and returns its exit code."""
        self._child.communicate()
        return self._child.returncode


def in_parallel(work: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    """`work` on each item, started in order. The first failure stops the other processes."""
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            for future in as_completed(futures):
                future.result()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            with stopping.everything():
                pool.shutdown()
            raise
    return [future.result() for future in futures]


def _cannot_run(argv: Argv, error: OSError) -> UsageError:
    return UsageError(
        f"cannot run {argv[0]}: {error.strerror}", "install it, or put it on the PATH"
    )


def _is_in_foreground() -> bool:
    """Whether a terminal sends its Ctrl-C to our process group."""
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    group, terminals_group = fields[2], fields[5]
    return group == terminals_group


def _variables(env: Environment) -> dict[str, str]:
    if isinstance(env, CleanEnvironment):
        return {**env.inherited(), **env.values}
    return {**os.environ, **env}


def _read(
    pipe: IO[bytes] | None, on_line: Callable[[str], None] | None, ended: threading.Event
) -> bytes:
    """Stops once the command has ended, as a daemon that it started may hold the pipe for ever."""
    assert pipe
    data, reported = bytearray(), 0
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    is_open = True
    failure = None
    while is_open:
        had_ended = ended.is_set()
        block = os.read(pipe.fileno(), 1 << 16) if poll.poll(100) else None
        is_open = not had_ended if block is None else bool(block)
        data += block or b""
        if on_line and not failure:
            whole_lines = max(data.rfind(b"\n", reported) + 1, reported) if is_open else len(data)
            try:
                for line in data[reported:whole_lines].decode(errors="replace").splitlines(True):
                    on_line(line)
            except OSError as error:  # a log on a full disk: read on, or the command would hang
                failure = error
            reported = whole_lines
    if failure:
        raise failure
    return bytes(data)
