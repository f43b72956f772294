"""Declares a task: its help, --dry, its runtime, and how an error becomes a message."""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from invoke.collection import Collection
from invoke.context import Context
from invoke.exceptions import Exit
from invoke.program import Program
from invoke.tasks import Task

from rocforge.containers import inside
from rocforge.core import stopping
from rocforge.core.errors import RocforgeError, UsageError, explaining_memory
from rocforge.core.redaction import redact
from rocforge.store.forge import Forge
from rocforge.tasks import console, streams
from rocforge.tasks.flags import (
    HELP,
    Flags,
    among,
    command_after_dashes,
    load_recipe,
    make_forge,
    spell,
    texts_of,
)

if TYPE_CHECKING:
    from rocforge.containers.runtime import Needs

Builds = Literal["", "toolchain", "dialect"]


def task(
    command: str = "",
    /,
    *,
    repeatable: Sequence[str] = (),
    read_only: bool = False,
    builds: Builds = "",
    forward: bool = True,
    needs: "Callable[[Flags], Needs] | None" = None,
    **flag_help: str,
) -> Callable[[Callable[..., None]], Task[Any]]:
    """Declares a task. Each keyword is the help of the flag of that name.

    `command` is the name that users type, where that is not the function's.

    Under --dry, only a `read_only` task runs. Of the others, the plan is printed, starting with
    what the task `builds` first.

    Unless `forward` is off, a task with a `runtime` flag may be run again in a container: in the
    builder, or in the one for kernels if `needs` says what it takes there.
    """

    def declare(body: Callable[..., None]) -> Task[Any]:
        signature = inspect.signature(body)
        name = command or body.__name__.replace("_", "-")

        def run(context: Context, flags: Flags) -> None:
            if any(flags[flag] in ("-h", "--help") for flag in declared.positional):
                _print_help(name, declared)
            if context.config.run.dry and not read_only:
                print(_plan(_forge_for(context, flags), flags, builds, body.__doc__ or ""))
                return
            if forward and "runtime" in flags:
                given = {f: v for f, v in flags.items() if v != signature.parameters[f].default}
                if _ran_in_container(
                    _forge_for(context, flags), [name, *spell(given)], flags, needs
                ):
                    return
            body(context, **flags)
            if "recipe" in flags and (builds or "runtime" in flags) and inside.current():
                _remember_for_host(_forge_for(context, flags), flags)
            if builds and (times := console.where_the_time_went()):
                print(f"\n{times}", file=sys.stderr)

        @functools.wraps(body)
        def guarded(context: Context, *args: object, **kwargs: object) -> None:
            call = signature.bind(context, *args, **kwargs)
            call.apply_defaults()
            streams.harden()
            try:
                with stopping.interruptible(), explaining_memory():
                    run(context, dict(list(call.arguments.items())[1:]))
            except RocforgeError as error:
                raise Exit(f"error: {error.with_hint()}", error.exit_code) from None
            except stopping.Interrupted as stop:
                raise Exit("stopped; finished steps are kept", stop.exit_code) from None
            except OSError as error:
                raise Exit(redact(f"error: {error}"), 1) from None
            except UnicodeError as error:
                hint = "use a UTF-8 locale, and folders whose names are UTF-8"
                raise Exit(f"error: {error}\nhint: {hint}", UsageError.exit_code) from None

        texts = {flag: (HELP | flag_help)[flag] for flag in list(signature.parameters)[1:]}
        declared: Task[Any] = Task(guarded, help=texts, iterable=repeatable, auto_shortflags=False)
        return declared

    return declare


def _print_help(name: str, declared: Task[Any]) -> None:
    """Prints a task's help and exits. Invoke takes the flag for a missing positional argument."""
    *groups, own_name = name.split(".")
    collection = Collection(**{own_name: declared})
    for group in groups:
        collection = Collection(**{group: collection})
    Program(namespace=collection).run([sys.argv[0], "--help", name])


def _forge_for(context: Context, flags: Flags) -> Forge:
    return make_forge(context, **among(flags, "jobs", "locked", "runtime"))


def _remember_for_host(forge: Forge, flags: Flags) -> None:
    """Lets the host's `env` and `prefix` find what this container has built or pulled."""
    from rocforge.toolchain import current

    if not inside.prepared_tools():  # the container for kernels cannot write to the store
        current.remember_for_host(forge, load_recipe(**among(flags, "recipe", "from_source")))


def _plan(forge: Forge, flags: Flags, builds: Builds, description: str) -> str:
    """What --dry prints in place of running a task."""
    itself = description.partition(". ")[0].rstrip(".")
    if not builds or flags.get("fast"):
        return console.table([["to do", itself]])

    from rocforge.toolchain.projects import dialect
    from rocforge.workflows import contained, preview

    recipe = functools.partial(load_recipe, **among(flags, "recipe", "from_source"))
    if contained.wants_container(forge, flags["runtime"], recipe):
        forge.reporter.note("What is stored is judged for the host; an image may need its own")
    project = dialect.project_at(flags.get("path", "")) if builds == "dialect" else None
    defines = dialect.parse_defines(flags.get("define") or ())
    stages = preview.stages(forge, recipe(), project, defines)
    if forge.settings.cache:
        forge.reporter.note("ROCFORGE_CACHE is tried before each build")
    rows = [["stored" if stage.is_stored else "to do", stage.what] for stage in stages]
    parts = [console.table([*rows, ["then", itself]])]
    for heading, options in preview.cmake_options(forge, recipe(), project, defines).items():
        parts.append("\n  ".join([f"{heading}:", *options]))
    return "\n\n".join(parts)


def _ran_in_container(
    forge: Forge, arguments: list[str], flags: Flags, describe: "Callable[[Flags], Needs] | None"
) -> bool:
    """Runs the same command in a container, if that is where it belongs."""
    from rocforge.containers.runtime import Needs
    from rocforge.workflows import contained

    recipe = functools.partial(load_recipe, **among(flags, "recipe", "from_source"))
    needs = functools.cache(lambda: describe(flags) if describe else Needs())
    if not contained.wants_container(forge, flags["runtime"], recipe, needs):
        return False
    if rest := command_after_dashes():
        arguments = [*arguments, "--", *rest]
    if describe:
        contained.run_kernels(forge, recipe(), arguments, needs())
        return True
    # Any path that a flag names can be read, and the folder of --out can be written to.
    texts = [text for value in flags.values() for text in texts_of(value)]
    reads = [_path(part) for text in texts for part in (text, text.partition("=")[2]) if part]
    writes = [_path(flags["out"] or "default").parent] if "out" in flags else []
    writes += [recipe().lock_path.parent] if flags.get("update_lock") else []
    contained.run_build(forge, recipe(), arguments, reads, writes)
    return True


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's own raises for `~nobody`
