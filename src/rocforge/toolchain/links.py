"""The links with stable names that lead to what was last built of a recipe."""

from pathlib import Path

from rocforge.core import bundled
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.recipe import DEFAULT, Recipe
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.store.store import Store

TDM = bundled.ROOT / "dialect"


def to_toolchain(recipe: Recipe) -> Entry:
    return Entry(Kind.PREFIX_LINKS, recipe.link_name)


def to_project(recipe: Recipe, source: Path = TDM) -> Entry:
    """The TDM dialect's link is never another project's."""
    if source == TDM:
        return Entry(Kind.DIALECT_LINKS, recipe.link_name)
    return Entry(Kind.PROJECT_LINKS, f"{source.name}-{key_of(source, recipe.link_name)[:8]}")


def require(store: Store, recipe: Recipe, link: Entry) -> Path:
    """The link's path. Says how to build what it leads to, if that is missing."""
    if not store.path(*link).exists():
        is_toolchain = link.kind == Kind.PREFIX_LINKS
        what, task = ("toolchain", "build-llvm") if is_toolchain else ("dialect", "build-dialect")
        option = "" if recipe.link_name == DEFAULT else " with the same --recipe"
        raise UsageError(
            f"the {what} of {recipe.name} is not built yet", f"run `rocforge {task}`{option}"
        )
    return store.path(*link)
