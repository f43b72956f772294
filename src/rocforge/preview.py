"""What a build would do, found without changing anything."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from rocforge import dialect
from rocforge.errors import UnavailableError
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store.keys import key_of
from rocforge.toolchain import Toolchain, build, methods


@dataclass(frozen=True)
class Stage:
    what: str
    is_stored: bool = False


def mode(recipe: Recipe) -> str:
    """How the recipe's binaries come about, and why."""
    base = recipe.spec.base
    if not base:
        return "a build from source, as there is no base"
    below = f"Debian's {base.apt}" if base.apt else f"the source build of {Path(base.recipe).stem}"
    return f"an overlay on {below}, which {recipe.name} names as its base"


def stages(
    forge: Forge, recipe: Recipe, project: Path | None = None, defines: dict[str, str] | None = None
) -> list[Stage]:
    """Up to the toolchain, and then the project if there is one. Raises what a build would."""
    forge = Forge(dataclasses.replace(forge.settings, offline=True, dry=True), forge.reporter)
    if package := forge.settings.toolchain:
        listed, prefix = [Stage(f"use the package in {package}", is_stored=True)], None
    else:
        listed, prefix = _toolchain_stages(forge, recipe)
    if project:
        key = prefix and dialect.key(forge, Toolchain(prefix), project, defines)
        listed.append(Stage(f"build {project}", bool(key and forge.store.has("dialects", key))))
    return listed


def _toolchain_stages(forge: Forge, recipe: Recipe) -> tuple[list[Stage], Path | None]:
    layers = "the ROCm layer and the bindings" if recipe.spec.python else "the ROCm layer"
    work = [
        f"get the source ({recipe.spec.source[0]}) and the packages that the build takes",
        f"apply {len(recipe.spec.patches)} patches, and make {mode(recipe)}",
        f"add {layers}, and run the probes",
    ]
    try:
        method = methods.choose(forge, recipe)
        key = key_of(build.inputs_of(method))
    except UnavailableError:  # the key depends on what a download will bring
        return list(map(Stage, work)), None
    is_complete = forge.store.has("toolchains", key)
    has_binaries = is_complete or forge.store.has(method.kind, method.key)
    files = [package.sha256 for package in method.packages] + [method.places[0].sha256]
    has_inputs = has_binaries or all(forge.store.path("downloads", f).exists() for f in files)
    done = (has_inputs, has_binaries, is_complete)
    return list(map(Stage, work, done)), forge.store.path("toolchains", key)
