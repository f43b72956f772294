"""Finds recipes by name or path, and resolves what they extend."""

import re
from pathlib import Path
from typing import Any

import msgspec

from rocforge.core import bundled, documents
from rocforge.core.errors import UsageError, suggest
from rocforge.inputs.project import RECIPE_SUFFIXES, Default, Project
from rocforge.inputs.recipes import lock, pins
from rocforge.inputs.recipes.recipe import DEFAULT, PATCH_SUFFIXES, Recipe, is_path, is_series
from rocforge.inputs.recipes.schema import RecipeSpec, WrittenRecipe


def available(project: Project | None = None) -> dict[str, Path]:
    """Recipe files by name."""
    return {path.stem: path for path in reversed([*(project or Project.here()).recipe_files()])}


def load(
    name_or_path: str = "", from_source: bool = False, project: Project | None = None
) -> Recipe:
    """Reads a recipe, or the project's default. It belongs to the project that it lies in."""
    project = project or Project.here()
    path = _find(name_or_path, Path.cwd(), project) if name_or_path else _find_default(project)
    if path.parent != bundled.ROOT / "recipes":
        project = Project.around(path.parent) or project
    data, base_file, files = _resolve(path, project, extended_by=[])
    files += _read_pins(data)
    spec = msgspec.convert(data, RecipeSpec, strict=False)
    for source in spec.source:
        source.locks.extend(file.with_suffix(".lock") for file in files)
    recipe = Recipe(path, spec, base_file.with_suffix(".lock"), project, tuple(files))
    recipe = recipe.from_source() if from_source else recipe
    _require_source(recipe)
    return _with_locked_release(recipe)


def load_bundled(name: str = DEFAULT) -> Recipe:
    """A recipe as rocforge ships it, whatever the user's project holds."""
    return load(str(bundled.ROOT / "recipes" / f"{name}.yaml"), project=Project(bundled.ROOT))


def _read_pins(data: dict[str, Any]) -> list[Path]:
    """Puts each pin file's commit in its place, and returns those files."""
    pinned = [source for source in data.get("source", []) if isinstance(source.get("ref"), dict)]
    files = [Path(source["ref"]["file"]) for source in pinned]
    for source, file in zip(pinned, files, strict=True):
        source["ref"] = pins.read(file, source["ref"].get("key", ""))
    return files


def _with_locked_release(recipe: Recipe) -> Recipe:
    """Debian's packages are chosen by their release, which the lock knows without the source."""
    base = recipe.spec.base
    if recipe.spec.llvm or not (base and base.apt):
        return recipe
    for locked in lock.candidates(recipe.lock_path):
        if locked.base == base.apt:
            return recipe.of_release(locked.llvm, "its lock")
    raise UsageError(
        f"{recipe.path}: llvm is missing, and no lock says which release of {base.apt} is meant",
        "add it, and run `rocforge fetch --update-lock`",
    )


def _require_source(recipe: Recipe) -> None:
    """Only a prefix that is used as it is can do without."""
    spec = recipe.spec
    is_on_prefix = spec.base and spec.base.is_prefix
    if spec.source:
        return
    if not is_on_prefix:
        raise UsageError(
            f"{recipe.path}: source is missing", f"add it, or add `extends: {DEFAULT}`"
        )
    if spec.patches or spec.debug:
        raise UsageError(
            f"{recipe.path}: source is missing, and {'patches' if spec.patches else 'debug'} "
            "cannot do without it",
            "add the source that the base was built from",
        )


def _find_default(project: Project) -> Path:
    if not (default := Default.around(project.root)):
        return _find(DEFAULT, project.root, project)
    try:
        return _find(default.reference, default.project.root / "recipes", default.project)
    except UsageError as error:
        raise UsageError(f"{default.named_in}: {error}", error.hint) from None


def _find(
    reference: str, folder: Path, project: Project, asked_by: Path | None = None, key: str = ""
) -> Path:
    def missing(what: str, hint: str = "") -> UsageError:
        place = f"{documents.place_of(asked_by, key)}: " if asked_by else ""
        return UsageError(f"{place}there is no {what}", hint)

    if is_path(reference, RECIPE_SUFFIXES):
        path = (folder / Path(reference).expanduser()).resolve()
        if not path.is_file():
            raise missing(f"recipe file {path}")
        return path
    # A recipe can extend its neighbour, or the bundled recipe that it hides.
    neighbours = [folder / (reference + suffix) for suffix in RECIPE_SUFFIXES] if asked_by else []
    for path in [*neighbours, *project.recipe_files(reference)]:
        if path.stem == reference and path != asked_by and path.is_file():
            return path
    if asked_by and asked_by.stem == reference:
        return asked_by
    raise missing(f"recipe {reference}", suggest(reference, available(project)))


def _resolve(
    path: Path, project: Project, extended_by: list[Path]
) -> tuple[dict[str, Any], Path, list[Path]]:
    """The merged data, the file that its base comes from, and all the files that were read."""
    if path in extended_by:
        cycle = " -> ".join(file.name for file in [*extended_by, path])
        place = documents.place_of(extended_by[-1], "extends")
        raise UsageError(f"{place}: extends forms a cycle: {cycle}", "remove one of them")
    data = documents.read(path, WrittenRecipe)
    _anchor_paths(data, path.parent)
    if pinned := (data.get("base") or {}).get("recipe"):
        data["base"]["recipe"] = str(_find(pinned, path.parent, project, path, "base"))
    if "cmake" in data:  # names as they are pasted from a script: -DNAME:BOOL
        data["cmake"] = {re.sub(r"^-D|:\w+$", "", k): v for k, v in data["cmake"].items()}
    parent = data.pop("extends", None)
    if not parent:
        return data, path, [*extended_by, path]
    parent_path = _find(parent, path.parent, project, path, "extends")
    inherited, base_file, files = _resolve(parent_path, project, [*extended_by, path])
    base = data.get("base") or {}
    has_own_source = data.get("source", inherited.get("source")) != inherited.get("source")
    if (has_own_source and not base.get("apt")) or base.get("path") or base.get("url"):
        inherited.pop("llvm", None)  # these say their own version
    if "base" in data or data.get("source", inherited.get("source")) != inherited.get("source"):
        inherited.pop("base", None)  # a base is named whole, and belongs to its source
        base_file = path
    return _merge(inherited, data), base_file, files


def _anchor_paths(data: dict[str, Any], folder: Path) -> None:
    """A path means the same wherever its recipe is used or extended."""

    def anchor(path: str) -> str:
        return str((folder / Path(path).expanduser()).resolve())

    if "/" in data.get("compiler", ""):  # not resolved: clang++ is a link to clang
        data["compiler"] = str(folder / Path(data["compiler"]).expanduser())
    for source in [*data.get("source", []), data.get("base") or {}]:
        if "path" in source:
            source["path"] = anchor(source["path"])
        if "git" in source and ":" not in source["git"]:
            source["git"] = anchor(source["git"])
        if isinstance(source.get("ref"), dict):
            source["ref"]["file"] = anchor(source["ref"]["file"])
        if "sha256" in source:
            source["sha256"] = source["sha256"].lower()
    for index, patch in enumerate(data.get("patches", [])):
        if isinstance(patch, dict):
            patch["file"] = anchor(patch["file"])
        elif (
            is_path(patch, PATCH_SUFFIXES)
            or "*" in patch
            or (is_series(Path(patch)) and (folder / patch).is_file())
        ):
            data["patches"][index] = anchor(patch)


def _merge(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    merged = parent | child
    for key in parent.keys() & child.keys():
        if isinstance(parent[key], dict) and isinstance(child[key], dict):
            merged[key] = _merge(parent[key], child[key])
    return merged
