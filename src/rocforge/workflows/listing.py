"""Lists the recipes, and shows one with all that it inherits."""

from typing import Any

import msgspec

from rocforge.core.errors import UsageError
from rocforge.core.steps import Reporter
from rocforge.inputs import recipes
from rocforge.inputs.recipes.recipe import Recipe


def summaries(reporter: Reporter) -> list[dict[str, str]]:
    """A row for each recipe. One that cannot be read gets a warning instead."""
    rows = []
    for name, path in sorted(recipes.available().items()):
        try:
            spec = recipes.load(str(path)).spec
        except UsageError as error:
            reporter.warn(str(error))
            continue
        mode = "overlay" if spec.base else "source"
        rows.append({"name": name, "llvm": spec.llvm, "mode": mode, "path": str(path)})
    return rows


def describe(recipe: Recipe) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(recipe.spec)
    del data["extends"]
    return data
