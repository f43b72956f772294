"""Reads the flags that several tasks share, and spells flags out again for a container."""

import dataclasses
import functools
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from invoke.context import Context

from rocforge.core.errors import UsageError, suggest
from rocforge.core.settings import Settings
from rocforge.store.forge import Forge
from rocforge.tasks import console

if TYPE_CHECKING:
    from rocforge.devices.choice import Request
    from rocforge.emulator.options import Options
    from rocforge.inputs.recipes.recipe import Recipe

Flags = Mapping[str, Any]

_RUNTIMES = ("auto", "host", "container")

HELP = {
    "allow": "Make this kind of fault a warning, and let the kernel go on. May be repeated.",
    "device": "Where kernels run: hip, emulator, or auto, which prefers a GPU of their chip.",
    "from_source": "Take the recipe without its base, as `build-llvm --from-source` does.",
    "junit": "Also write the results to this file as JUnit XML.",
    "iterate_bounds": "Whether TDM's bounds check sees an iteration's advance: blind or advance.",
    "launcher": "A command that wraps each HIP launch, such as AMD's emulator.",
    "timeout": "Seconds after which a HIP launch counts as hung. Default: 60.",
    "trace_tdm": "Print each TDM transfer, decoded. Needs the emulator.",
    "jobs": "Compilers at once, each taking up to 3 GB. Default: what cores and memory allow.",
    "json": "Print the result as JSON.",
    "locked": "Fail if the mirror lacks a locked package, rather than take another revision.",
    "recipe": "A recipe's name or path. Default: the project's, as `init` sets it, or llvm-22.",
    "runtime": "Where the work is done: host, container, or auto, which is the host if it can.",
}


def make_forge(
    context: Context, jobs: str = "", locked: bool = False, runtime: str = "auto"
) -> Forge:
    if runtime not in _RUNTIMES:
        raise UsageError(f"there is no runtime {runtime}", suggest(runtime, _RUNTIMES))
    settings = Settings.load(context.config.get("rocforge"))
    settings = dataclasses.replace(settings, locked=locked, dry=bool(context.config.run.dry))
    if jobs:
        settings = dataclasses.replace(settings, jobs=whole_number("jobs", jobs))
    return Forge(settings, console.reporter())


def load_recipe(recipe: str = "", from_source: bool = False) -> "Recipe":
    from rocforge.inputs import recipes

    return recipes.load(recipe, from_source)


def device_request(
    device: str,
    launcher: str = "",
    timeout: str = "",
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    step_limit: str = "",
    allow: Sequence[str] | None = None,
) -> "Request":
    from rocforge.devices import choice

    options = emulator_options(trace_tdm, iterate_bounds, step_limit, allow)
    seconds = whole_number("timeout", timeout) if timeout else choice.DEFAULT_TIMEOUT
    return choice.Request(device, launcher, seconds, options)


def emulator_options(
    trace_tdm: bool = False,
    iterate_bounds: str = "blind",
    step_limit: str = "",
    allow: Sequence[str] | None = None,
) -> "Options":
    from rocforge.emulator.options import IterateBounds, Options

    return Options(
        step_limit=whole_number("step-limit", step_limit) if step_limit else Options.step_limit,
        iterate_bounds=cast(IterateBounds, iterate_bounds),
        on_transfer=functools.partial(print, file=sys.stderr) if trace_tdm else None,
        allow=allow or (),
        on_output=lambda text, _: print(text, end="", file=sys.stderr),  # stdout has the report
    )


def command_after_dashes() -> list[str]:
    """What follows `--`. Invoke joins it into one string, which loses its quoting."""
    return sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []


def whole_number(flag: str, text: str) -> int:
    """Numeric flags are taken as text, as Invoke answers a bad integer with a traceback."""
    if not (text.isdecimal() and int(text) > 0):
        raise UsageError(f"--{flag} is {text!r}", "give a whole number above 0")
    return int(text)


def among(flags: Flags, *names: str) -> dict[str, Any]:
    """Those of these flags that a task has."""
    return {name: flags[name] for name in names if name in flags}


def spell(flags: Flags) -> list[str]:
    """The flags as they would be typed."""
    words = []
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        words += [f"--{flag}={text}" for text in texts_of(value)]
    return words


def texts_of(value: object) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item) for item in values if item not in (None, "") and not isinstance(item, bool)]
