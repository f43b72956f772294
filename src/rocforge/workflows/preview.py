"""What a build would do, found without fetching or building anything."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from rocforge.core import cmake
from rocforge.core.errors import UnavailableError
from rocforge.core.redaction import redact
from rocforge.inputs.recipes import options
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain import current, links
from rocforge.toolchain.plan import Stage, resolve, steps_of
from rocforge.toolchain.projects.build_folder import FIXED_OPTIONS, BuildFolder
from rocforge.toolchain.source import workspace


def stages(
    forge: Forge,
    recipe: Recipe,
    project: Path | None = None,
    defines: Mapping[str, str] | None = None,
) -> list[Stage]:
    """Up to the toolchain, and then the project if there is one. Raises what a build would."""
    plan = None
    if package := forge.settings.toolchain:
        listed = [Stage(f"use the package in {package}", is_stored=True)]
    else:
        try:
            plan = resolve(forge, recipe, may_fetch=False)
            listed = plan.stages(forge.store)
        except UnavailableError:  # the keys depend on what a download will bring
            listed = list(map(Stage, steps_of(recipe)))
    if project:
        is_stored = plan and forge.store.has(*plan.project(forge.store, project, defines))
        listed.append(Stage(f"build {project}", bool(is_stored)))
    return listed


def cmake_options(
    forge: Forge,
    recipe: Recipe,
    project: Path | None = None,
    defines: Mapping[str, str] | None = None,
) -> dict[str, list[str]]:
    """The -D options of a source build and of the user's project, each under a heading."""
    lists: dict[str, cmake.Options] = {}
    if not (recipe.spec.base or forge.settings.toolchain):
        heading = "LLVM's CMake options, besides the compiler and the tools that are left out"
        lists[heading] = {**workspace.FIXED_OPTIONS, **options.of(recipe.spec)}
    if project and (project != links.TDM or defines):
        heading = f"{project.name}'s CMake options"
        if toolchain := current.toolchain(forge, recipe):
            lists[heading] = BuildFolder(forge, toolchain, project, defines or {}).options
        else:
            heading += ", besides those that come from the toolchain once it is built"
            lists[heading] = {**FIXED_OPTIONS, **(defines or {})}
    return {
        heading: [redact(shlex.quote(f"-D{n}={cmake.spell(v)}")) for n, v in sorted(each.items())]
        for heading, each in lists.items()
    }
