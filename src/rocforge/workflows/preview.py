"""What a build would do, found without fetching or building anything."""

from collections.abc import Mapping
from pathlib import Path

from rocforge.core.errors import UnavailableError
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain.plan import Stage, resolve, steps_of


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
