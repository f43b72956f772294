"""Lists the recipes, and shows one with all that it inherits."""

from typing import Any

import msgspec

from rocforge.core.errors import UsageError
from rocforge.core.redaction import redact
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
    """The recipe as plain data, without the credentials in its addresses."""
    data: dict[str, Any] = msgspec.to_builtins(recipe.spec)
    del data["extends"]
    return {key: _redacted(value) for key, value in data.items()}


def _redacted(value: object) -> object:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value
