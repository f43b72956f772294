"""The links with stable names that lead to what was last built of a recipe."""

from pathlib import Path

from rocforge.core import bundled
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind

TDM = bundled.ROOT / "dialect"


def to_toolchain(recipe: Recipe) -> Entry:
    return Entry(Kind.PREFIX_LINKS, recipe.link_name)


def to_project(recipe: Recipe, source: Path = TDM) -> Entry:
    """The TDM dialect's link is never another project's."""
    if source == TDM:
        return Entry(Kind.DIALECT_LINKS, recipe.link_name)
    return Entry(Kind.PROJECT_LINKS, f"{source.name}-{key_of(source, recipe.link_name)[:8]}")
