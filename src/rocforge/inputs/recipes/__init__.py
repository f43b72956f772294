"""Recipes: the files that describe a toolchain, and their locks."""

from rocforge.inputs.recipes.loading import available, load, load_bundled
from rocforge.inputs.recipes.recipe import DEFAULT, Recipe

__all__ = ["DEFAULT", "Recipe", "available", "load", "load_bundled"]
