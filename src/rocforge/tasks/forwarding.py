"""Takes a task to its runtime: where that is a container, the same command runs again in it."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocforge import containers
from rocforge.containers.needs import Needs
from rocforge.forge import Forge

if TYPE_CHECKING:
    from rocforge.recipes import Recipe

Flags = Mapping[str, Any]


def wants_container(
    forge: Forge, flags: Flags, needs: Callable[[], Needs] = Needs, preferred: bool = False
) -> bool:
    """Chooses the runtime from the flags `runtime` and `recipe`, and says why."""
    from rocforge.containers import choice

    if containers.current():
        return False
    wanted = flags["runtime"]
    recipe = functools.partial(recipe_of, flags)
    obstacle = choice.find_obstacle(forge, recipe) if wanted != "host" else None

    def gpu_problem() -> str:
        from rocforge.containers.commands import Commands

        if not needs().gpus:
            return ""
        with Commands(forge, recipe()) as commands:
            return commands.gpu_problem(needs().gpus)

    if wanted == "auto" and obstacle and needs().uses_hip and not needs().compiles:
        chosen = choice.Choice("host", "a launch through HIP needs no toolchain")
    else:
        chosen = choice.decide(wanted, obstacle, choice.engine_problem, gpu_problem, preferred)
    forge.reporter.note(str(chosen))
    return chosen.runtime == "container"


def run_build(forge: Forge, arguments: Sequence[str], flags: Flags) -> None:
    """Any path that a flag names can be read, and the folder of `--out` can be written to."""
    from rocforge.containers.commands import Commands

    recipe = recipe_of(flags)
    texts = [text for value in flags.values() for text in _texts(value)]
    reads = [_path(part) for text in texts for part in (text, text.partition("=")[2]) if part]
    writes = [_path(flags["out"] or "default").parent] if "out" in flags else []
    writes += [recipe.lock_path.parent] if flags.get("update_lock") else []
    with Commands(forge, recipe) as commands:
        commands.build(arguments, reads, writes)


def run_kernels(forge: Forge, arguments: Sequence[str], flags: Flags, needs: Needs) -> None:
    """What is missing is built first, in a container that may use the network and the store."""
    from rocforge.containers.commands import Commands

    with Commands(forge, recipe_of(flags)) as commands:
        commands.run_kernels(arguments, commands.prepare(needs.compiles), needs)


def recipe_of(flags: Flags) -> "Recipe":
    from rocforge import recipes

    return recipes.load(flags.get("recipe", recipes.DEFAULT), flags.get("from_source", False))


def spell(flags: Flags) -> list[str]:
    """As they would be typed."""
    words = []
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        words += [f"--{flag}={text}" for text in _texts(value)]
    return words


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [str(item) for item in values if item not in (None, "") and not isinstance(item, bool)]


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's own raises for `~nobody`
