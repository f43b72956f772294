"""Saves a new patch as the project keeps its others: in its series, its folder or its glob."""

import fnmatch
import os
from pathlib import Path

from rocforge.core import documents, text
from rocforge.inputs.patches import listing
from rocforge.inputs.patches.levels import LevelError
from rocforge.inputs.patches.listing import Entry
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees


def add_to_last_entry(recipe: Recipe, name: str, diff: bytes) -> list[Path]:
    """Returns the files written. None are, unless the patch then tops this recipe's stack."""
    # An inherited list is another recipe's too.
    if not recipe.spec.patches or "patches" not in documents.top_level_keys(recipe.path):
        return []
    entry = listing.entries(recipe)[-1]
    file = _place_on_top(entry, f"{name}.patch")
    if not file or os.path.lexists(file):
        return []
    try:
        diff = entry.level.from_root(diff, name)
    except LevelError:
        return []
    series = entry.series
    trees.write_whole(file, diff)
    return [file, _extend(series, file.name)] if series else [file]


def _place_on_top(entry: Entry, name: str) -> Path | None:
    if series := entry.series:
        return series.with_name(name)
    file, paths = entry.root / name, [each.path for each in entry.patches()]
    if entry.is_glob:
        is_listed = entry.root == entry.path.parent and fnmatch.fnmatchcase(name, entry.path.name)
    else:
        is_listed = paths != [entry.path]
    return file if is_listed and all(str(path) < str(file) for path in paths) else None


def _extend(series: Path, name: str) -> Path:
    old = text.decode(series.read_bytes())
    newline = "\r\n" if "\r\n" in old else "\n"
    ended = old + newline if old and not old.endswith("\n") else old
    trees.write_whole(series.resolve(), text.encode(ended + name + newline))
    return series
