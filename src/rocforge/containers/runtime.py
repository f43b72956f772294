"""Where work is done: on the host, or in a container.

Every build comes through here, so the Docker SDK, which is slow to import, is left alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rocforge.core import host
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import mirror
from rocforge.store.forge import Forge

if TYPE_CHECKING:
    from rocforge.devices.topology import Gpu


@dataclass(frozen=True)
class Needs:
    """What a command that compiles or runs kernels needs of its container."""

    gpus: Sequence["Gpu"] = ()
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()  # files, or folders that exist
    launch_seconds: float = 0  # how long all its launches may take
    compiles: bool = True  # if not, the emulator's tools are all that it needs
    uses_hip: bool = False


@dataclass(frozen=True)
class Runtime:
    name: Literal["host", "container"]
    reason: str

    def __str__(self) -> str:
        return f"Runtime: {self.name}, as {self.reason}"


@dataclass(frozen=True)
class Obstacle:
    """Why the host cannot get or run the base."""

    reason: str
    way_out: str  # other than a container


def decide(
    wanted: str,
    obstacle: Obstacle | None,
    engine_problem: Callable[[], str],
    gpu_problem: Callable[[], str] = lambda: "",
    prefer_container: bool = False,
) -> Runtime:
    """The problems are empty where there is none, and are asked for only if they matter."""
    if wanted == "host":
        return Runtime("host", "--runtime asks for it")
    if wanted == "auto" and not obstacle and not prefer_container:
        return Runtime("host", "it can get and run the base")
    needed = "--runtime asks for it" if wanted == "container" else obstacle and obstacle.reason
    if problem := engine_problem():
        if not needed:
            return Runtime("host", "no container engine answers")
        raise UsageError(
            f"this needs a container, as {needed}, but {problem}",
            "start Docker or Podman and name its socket in DOCKER_HOST, or "
            + (obstacle.way_out if obstacle else "use --runtime host"),
        )
    if problem := gpu_problem():
        if not needed:
            return Runtime("host", problem)
        raise UsageError(
            f"this needs a container, as {needed}, but {problem}",
            "set ROCFORGE_BASE_IMAGE to a ROCm image that knows this GPU, or use --device emulator",
        )
    return Runtime("container", needed or "an engine answers")


def find_obstacle(forge: Forge, recipe: Callable[[], Recipe]) -> Obstacle | None:
    """`recipe` is called only on a host with nowhere to download from."""
    if forge.settings.toolchain:  # a package says for itself what it needs
        return None
    if reason := host.glibc_problem():
        return Obstacle(reason, "move to Debian 12, Ubuntu 24.04 or later")
    if not (problem := mirror.problem(forge.settings)):
        return None
    # The packages may be a container's, and then this host need not be able to compile.
    if host.has_c_headers() and has_packages(forge, recipe()):
        return None
    return Obstacle(str(problem), problem.hint)


def has_packages(forge: Forge, recipe: Recipe) -> bool:
    """Whether the store has all that this host would take from Debian for the recipe."""
    from rocforge.toolchain.plan import resolve

    try:
        resolve(forge, recipe, may_fetch=False)
    except UsageError as error:
        return not isinstance(error, UnavailableError)  # the build itself reports the others
    return True


def engine_problem() -> str:
    """Why no engine answers. Empty if one does."""
    from rocforge.containers import engine

    return engine.problem()
