"""Takes work to a container: the choice of runtime, images, and the shell."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rocforge.containers import inside, runtime
from rocforge.containers.runtime import Needs, Runtime
from rocforge.core.errors import UsageError, suggest
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge

if TYPE_CHECKING:
    from rocforge.containers.commands import Commands

_STAGES = ("runtime", "builder", "dev")


def wants_container(
    forge: Forge,
    wanted: str,
    recipe: Callable[[], Recipe],
    needs: Callable[[], Needs] = Needs,
    preferred: bool = False,
) -> bool:
    """Chooses the runtime, and says why. `recipe` and `needs` are called only if they matter."""
    if inside.current():
        return False
    obstacle = runtime.find_obstacle(forge, recipe) if wanted != "host" else None

    def gpu_problem() -> str:
        if not needs().gpus:
            return ""
        with connect(forge, recipe()) as commands:
            return commands.gpu_problem(needs().gpus)

    if wanted == "auto" and obstacle and needs().uses_hip and not needs().compiles:
        chosen = Runtime("host", "a launch through HIP needs no toolchain")
    else:
        chosen = runtime.decide(wanted, obstacle, runtime.engine_problem, gpu_problem, preferred)
    forge.reporter.note(str(chosen))
    return chosen.name == "container"


def run_build(
    forge: Forge,
    recipe: Recipe,
    arguments: Sequence[str],
    reads: Sequence[Path],
    writes: Sequence[Path],
) -> None:
    """Runs a command of rocforge in the builder."""
    with connect(forge, recipe) as commands:
        commands.build(arguments, reads, writes)


def run_kernels(forge: Forge, recipe: Recipe, arguments: Sequence[str], needs: Needs) -> None:
    """Builds what is missing in the builder, and runs a command in the container for kernels."""
    with connect(forge, recipe) as commands:
        commands.run_kernels(arguments, commands.prepare(needs.compiles), needs)


def build_image(forge: Forge, recipe: Recipe, stage: str, fresh: bool) -> str:
    """Returns the image's tag."""
    if stage not in _STAGES:
        raise UsageError(f"there is no stage {stage}", suggest(stage, _STAGES))
    with connect(forge, recipe) as commands:
        tag = commands.dev_image(fresh) if stage == "dev" else commands.images.stage(stage, fresh)
        commands.images.mark_latest(tag)
    return tag


def shell(forge: Forge, recipe: Recipe, command: Sequence[str]) -> int:
    """Runs a command, or else a shell, in the dev image. Returns its exit code."""
    from rocforge.devices import visibility

    gpus = [gpu for gpu in visibility.allowed() if gpu.is_accessible]
    with connect(forge, recipe) as commands:
        return commands.shell(command, gpus)


def connect(forge: Forge, recipe: Recipe) -> "Commands":
    from rocforge.containers.commands import Commands  # the Docker SDK is slow to import

    return Commands(forge, recipe)
