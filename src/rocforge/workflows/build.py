"""Fetching and building: a toolchain, and MLIR projects against it."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from rocforge.bases.debian import locking, packages
from rocforge.bases.prefix import Toolchain
from rocforge.core import host
from rocforge.core.errors import UsageError
from rocforge.inputs import sources
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import conda
from rocforge.store.forge import Forge
from rocforge.toolchain import current, environment, links
from rocforge.toolchain.build import build, settled
from rocforge.toolchain.layers import nanobind
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.projects import dialect
from rocforge.toolchain.projects.build_folder import BuildFolder
from rocforge.toolchain.source import portable
from rocforge.toolchain.source.builder import SourceBuild


def fetch(forge: Forge, recipe: Recipe, update_lock: bool = False) -> Iterator[str]:
    """Downloads all that a build needs, with a line for each part."""
    if update_lock:
        locking.update(forge, recipe)
        yield f"lock: {recipe.lock_path}"
    if recipe.spec.source:
        source = sources.fetch(forge, recipe.spec.source)
        yield f"source: {source.spec} ({source.identity})"
    files = packages.retry_if_withdrawn(
        forge, lambda: packages.files(forge, resolve(forge, recipe).packages)
    )
    yield f"base: {len(files)} packages"
    plan = resolve(forge, recipe)
    if not isinstance(plan.binaries.start, SourceBuild):
        plan.binaries.start.fetch(forge)
    elif plan.binaries.start.compiler.is_portable:
        yield f"compiler: {len(conda.fetch(forge, portable.parts()))} packages"
    if plan.compiler:
        plan.compiler.fetch(forge)
    if plan.python:
        pin = nanobind.asked_by(plan.binaries.stack.attempt(forge).file)
        nanobind.fetch(forge, pin)
        yield f"python: {pin}"


def build_toolchain(forge: Forge, recipe: Recipe) -> Path:
    """Builds what is missing of the toolchain, and returns the link to it."""
    build(forge, recipe)
    return forge.store.path(*links.to_toolchain(recipe))


def build_project(
    forge: Forge,
    recipe: Recipe,
    source: Path = links.TDM,
    defines: Mapping[str, str] | None = None,
    check_target: str | None = None,
    check: Callable[[BuildFolder, str], str] = BuildFolder.check,
) -> Path:
    """Builds the toolchain and the project, and returns the link to the project.

    With a `check_target`, the project is then checked. An empty one stands for its usual target.
    """
    defines = defines or {}
    dialect.check_request(recipe, source, defines)
    toolchain = build(forge, recipe)
    if source == links.TDM:
        dialect.require_tdm(settled(recipe, toolchain))
    built = dialect.build(forge, toolchain, source, defines)
    current.remember_defines(forge, built, defines)
    link = forge.store.link(*links.to_project(recipe, source), built)
    if check_target is not None:
        forge.reporter.note(
            check(BuildFolder(forge, toolchain, source, defines), check_target).strip()
        )
    return link


def build_with_tdm(forge: Forge, recipe: Recipe) -> tuple[Toolchain, Path]:
    """The recipe's toolchain, and the prefix of the TDM dialect built against it."""
    dialect.require_tdm(recipe)
    toolchain = build(forge, recipe)
    dialect.require_tdm(settled(recipe, toolchain))
    built = dialect.build(forge, toolchain)
    forge.store.link(*links.to_project(recipe), built)
    return toolchain, built


def locate(forge: Forge, recipe: Recipe, of_dialect: bool = False) -> Path:
    """The link to the toolchain of the recipe as it is now, or to its dialect. Builds nothing."""
    if not of_dialect:
        prefix = current.require_toolchain(forge, recipe).prefix
        return current.through_link(forge, links.to_toolchain(recipe), prefix)
    toolchain = current.toolchain(forge, recipe)
    if not (toolchain and (built := current.tdm(forge, recipe, toolchain))):
        raise current.not_built("dialect", "build-dialect", recipe)
    return current.through_link(forge, links.to_project(recipe), built)


def shell_variables(forge: Forge, recipe: Recipe, project: Path | None = None) -> dict[str, str]:
    """What makes the recipe's tools, and a project's, work in a shell. Builds nothing."""
    runs_anywhere = forge.settings.toolchain or recipe.spec.compiler == portable.NAME
    if not runs_anywhere and (problem := host.glibc_problem()):
        raise UsageError(f"the tools run only in a container, as {problem}", "use `rocforge shell`")
    return environment.variables(forge, recipe, project)
