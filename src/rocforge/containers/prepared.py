"""Remembers what the builder answered, so that a run with nothing to build need not start it."""

import json
from collections.abc import Callable
from pathlib import Path

import msgspec

from rocforge import patches
from rocforge.containers import context
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store.keys import file_digest, key_of, tree_digest

_FORMAT = 1
_LINKS = {"toolchain": "prefix", "dialect": "dialect"}


def tools(forge: Forge, recipe: Recipe, image: str, build: Callable[[], str]) -> dict[str, str]:
    """The toolchain's and the dialect's folders. `build` makes them, and answers in JSON."""
    if not (key := _key(forge, recipe, image)):
        return dict(json.loads(build()))
    record = forge.store.path("prepared", key)
    found: dict[str, str] = json.loads(record.read_text()) if record.exists() else {}
    if found and all(forge.store.has(*Path(folder).parts[-2:]) for folder in found.values()):
        for name, kind in _LINKS.items():  # as a build would have
            forge.store.link(kind, recipe.link_name, Path(found[name]))
        return found
    answer = build()
    if _key(forge, recipe, image) == key:  # nothing was edited meanwhile
        with forge.store.scratch() as scratch:
            (scratch / key).write_text(answer)
            (scratch / key).replace(forge.store.folder("prepared") / key)
    return dict(json.loads(answer))


def _key(forge: Forge, recipe: Recipe, image: str) -> str:
    """Covers all that the builder reads. Empty where only the builder can tell what changed."""
    spec, settings = recipe.spec, forge.settings
    is_pinned = all(source.sha256 for source in spec.source) and spec.base and spec.base.apt
    if settings.toolchain or not is_pinned:
        return ""
    return key_of(
        _FORMAT,
        image,
        context.own_digest(),
        msgspec.to_builtins(spec),
        recipe.lock_path.exists() and file_digest(recipe.lock_path),
        [(p.name, p.sha256, p.probes and tree_digest(p.probes)) for p in patches.load(recipe)],
        [settings.home, settings.hip_platform, settings.locked],
    )
