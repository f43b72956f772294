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
from rocforge.containers.needs import Needs
from rocforge.errors import RocforgeError, UsageError, suggest
from rocforge.forge import Forge
from rocforge.settings import Settings
from rocforge.tasks import console, dry_run, forwarding
from rocforge.tasks.dry_run import Builds
from rocforge.tasks.forwarding import Flags

RUNTIMES = ("auto", "host", "container")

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
    "runtime": "Where the work is done: host, container, or auto, which is the host if it can.",
}


def task(
    *,
    repeatable: Sequence[str] = (),
    read_only: bool = False,
    builds: Builds = "",
    forward: bool = True,
    needs: Callable[[Flags], Needs] | None = None,
    **flag_help: str,
) -> Callable[[Callable[..., None]], Task[Any]]:
    """Declares a task. Each keyword is the help of the flag of that name.

    Under --dry, only a `read_only` task runs. Of the others, the plan is printed, starting with
    what the task `builds` first.

    Unless `forward` is off, a task with a `runtime` flag may be run again in a container: in the
    builder, or in the one for kernels if `needs` says what it takes there.
    """

    def declare(body: Callable[..., None]) -> Task[Any]:
        @functools.wraps(body)
        def guarded(context: Context, *args: object, **kwargs: object) -> None:
            try:
                with stopping.interruptible():
                    call = inspect.signature(body).bind(context, *args, **kwargs)
                    call.apply_defaults()
                    may_move = forward and "runtime" in flags
                    if context.config.run.dry and not read_only:
                        print(dry_run.plan(*_forge_and_flags(call), builds, body.__doc__ or ""))
                    elif not (may_move and _ran_in_container(declared, call, needs)):
                        body(context, *args, **kwargs)
                        if builds and (times := console.where_the_time_went()):
                            print(f"\n{times}", file=sys.stderr)
            except RocforgeError as error:
                raise Exit(f"error: {error.with_hint()}", error.exit_code) from None
            except stopping.Interrupted as stop:
                raise Exit("stopped; finished steps are kept", stop.exit_code) from None
            except OSError as error:
                raise Exit(f"error: {error}", 1) from None

        flags = list(inspect.signature(body).parameters)[1:]
        texts = {flag: (_COMMON_HELP | flag_help)[flag] for flag in flags}
        declared: Task[Any] = Task(guarded, help=texts, iterable=repeatable, auto_shortflags=False)
        return declared

    return declare


def _forge_and_flags(call: inspect.BoundArguments) -> tuple[Forge, Flags]:
    context, flags = call.args[0], dict(list(call.arguments.items())[1:])
    shared = {name: flags[name] for name in ("jobs", "locked", "runtime") if name in flags}
    return make_forge(context, **shared), flags


def _ran_in_container(
    declared: Task[Any], call: inspect.BoundArguments, describe: Callable[[Flags], Needs] | None
) -> bool:
    from rocforge.tasks import namespace

    forge, flags = _forge_and_flags(call)
    needs = functools.cache(lambda: describe(flags) if describe else Needs())
    if not forwarding.wants_container(forge, flags, needs):
        return False
    name = next(name for name in namespace.task_names if namespace[name] is declared)
    given = {
        f: value for f, value in flags.items() if value != call.signature.parameters[f].default
    }
    rest = command_after_dashes()
    arguments = [name, *forwarding.spell(given), *(["--", *rest] if rest else [])]
    if describe:
        forwarding.run_kernels(forge, arguments, flags, needs())
    else:
        forwarding.run_build(forge, arguments, flags)
    return True


def command_after_dashes() -> list[str]:
    """What follows `--`. Invoke joins it into one string, which loses its quoting."""
    return sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []


def make_forge(
    context: Context, jobs: str = "", locked: bool = False, runtime: str = "auto"
) -> Forge:
    if runtime not in RUNTIMES:
        raise UsageError(f"there is no runtime {runtime}", suggest(runtime, RUNTIMES))
    settings = dataclasses.replace(Settings.load(context.config.get("rocforge")), locked=locked)
    if jobs:
        settings = dataclasses.replace(settings, jobs=whole_number("jobs", jobs))
    return Forge(settings, console.reporter())


def whole_number(flag: str, text: str) -> int:
    """Numeric flags are taken as text, as Invoke answers a bad integer with a traceback."""
    if not (text.isdecimal() and int(text) > 0):
        raise UsageError(f"--{flag} is {text!r}", "give a whole number above 0")
    return int(text)


def echo(line: str) -> None:
    """An `on_line` that passes a child's output on."""
    sys.stdout.write(line)
    sys.stdout.flush()
