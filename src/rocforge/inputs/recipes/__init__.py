"""Recipes: the files that describe a toolchain, and their locks."""

from rocforge.inputs.recipes.recipe import DEFAULT, Recipe, available, load, load_bundled

__all__ = ["DEFAULT", "Recipe", "available", "load", "load_bundled"]
