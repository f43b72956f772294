"""What all tasks share: their common flags, and the one place where an error becomes a message."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.tasks import Task

from rocforge import stopping
from rocforge.errors import RocforgeError, UsageError, suggest
from rocforge.forge import Forge
from rocforge.settings import Settings
from rocforge.tasks import console

_COMMON_HELP = {
    "device": "Where kernels run: hip, emulator, or auto, which prefers a GPU of their chip.",
    "iterate_bounds": "Whether TDM's bounds check sees an iteration's advance: blind or advance.",
    "launcher": "A command that wraps each HIP launch, such as AMD's emulator.",
    "timeout": "Seconds after which a HIP launch counts as hung. Default: 60.",
    "trace_tdm": "Print each TDM transfer, decoded. Needs the emulator.",
    "jobs": "Compilers at once, each taking up to 2.5 GB. Default: what cores and memory allow.",
    "json": "Print the result as JSON.",
    "locked": "Fail if the mirror lacks a locked package, rather than take another revision.",
    "recipe": "A recipe's name or path. Default: llvm-22.",
    "runtime": "Where the work is done: auto or host.",
}


def task(
    *, repeatable: Sequence[str] = (), read_only: bool = False, **flag_help: str
) -> Callable[[Callable[..., None]], Task[Any]]:
    """Declares a task. Each keyword is the help of the flag of that name."""

    def declare(body: Callable[..., None]) -> Task[Any]:
        @functools.wraps(body)
        def guarded(context: Context, *args: object, **kwargs: object) -> None:
            try:
                with stopping.interruptible():
                    if context.config.run.dry and not read_only:
                        raise UsageError("this task has no dry run", "leave out --dry")
                    body(context, *args, **kwargs)
            except RocforgeError as error:
                hint = f"\nhint: {error.hint}" if error.hint else ""
                raise Exit(f"error: {error}{hint}", error.exit_code) from None
            except stopping.Interrupted as stop:
                raise Exit("stopped; finished steps are kept", stop.exit_code) from None
            except OSError as error:
                raise Exit(f"error: {error}", 1) from None

        flags = list(inspect.signature(body).parameters)[1:]
        texts = {flag: (_COMMON_HELP | flag_help)[flag] for flag in flags}
        return Task(guarded, help=texts, iterable=repeatable, auto_shortflags=False)

    return declare


def make_forge(
    context: Context, jobs: str = "", locked: bool = False, runtime: str = "auto"
) -> Forge:
    if runtime == "container":
        raise UsageError("this version of rocforge cannot use containers yet", "use --runtime host")
    if runtime not in ("auto", "host"):
        raise UsageError(f"there is no runtime {runtime}", suggest(runtime, ["auto", "host"]))
    settings = dataclasses.replace(Settings.load(context.config.get("rocforge")), locked=locked)
    if jobs:
        settings = dataclasses.replace(settings, jobs=whole_number("jobs", jobs))
    return Forge(settings, console.reporter())


def whole_number(flag: str, text: str) -> int:
    """Numeric flags are taken as text, as Invoke answers a bad integer with a traceback."""
    if not (text.isdecimal() and int(text) > 0):
        raise UsageError(f"--{flag} is {text!r}", "give a whole number above 0")
    return int(text)


def command_after_dashes() -> list[str]:
    """Invoke joins what follows `--` into one string, which loses its quoting."""
    return sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []


def echo(line: str) -> None:
    """An `on_line` that passes a child's output on."""
    sys.stdout.write(line)
    sys.stdout.flush()


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
