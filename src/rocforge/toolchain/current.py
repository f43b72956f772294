"""Finds what is built of a recipe as it is now. Nothing is fetched or built.

A link only tells what was built last. So the recipe is resolved, and the link follows.
"""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from rocforge.bases.installed.base import InstalledBase
from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.core.version import __version__
from rocforge.inputs import patches, recipes
from rocforge.inputs.patches import errata
from rocforge.inputs.patches.stack import Stack
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain import links, plan
from rocforge.toolchain.projects import dialect


def toolchain(forge: Forge, recipe: Recipe) -> Toolchain | None:
    """The package that ROCFORGE_TOOLCHAIN names, or else the recipe's toolchain if it is stored."""
    store = forge.store
    if forge.settings.toolchain:
        from rocforge.toolchain.packaging import unpacked

        folder, key = unpacked.check(forge, forge.settings.toolchain, recipe)
        return Toolchain(through_link(forge, Entry(Kind.PACKAGE_LINKS, key), folder))
    linked = store.path(*links.to_toolchain(recipe)).resolve().name
    # Where both this host and a container have built it, the later build counts.
    for key in sorted(_keys(forge, recipe, linked), key=lambda key: key != linked):
        if store.has(Kind.TOOLCHAINS, key):
            return Toolchain(store.path(Kind.TOOLCHAINS, key))
    return None


def tdm(forge: Forge, recipe: Recipe, against: Toolchain) -> Path | None:
    """The TDM dialect from today's sources, with the options of the recipe's last build of it."""
    return project(forge, recipe, against, links.TDM)


def project(forge: Forge, recipe: Recipe, against: Toolchain, source: Path) -> Path | None:
    """The same for any MLIR project."""
    entry = dialect.entry(forge.store, against, source, last_defines(forge, recipe, source))
    return forge.store.path(*entry) if forge.store.has(*entry) else None


def last_defines(forge: Forge, recipe: Recipe, source: Path) -> dict[str, str]:
    linked = forge.store.path(*links.to_project(recipe, source)).resolve().name
    return dict(_recall(forge, key_of("defines", linked)) or {})


def require_toolchain(forge: Forge, recipe: Recipe) -> Toolchain:
    if found := toolchain(forge, recipe):
        return found
    raise not_built("toolchain", "build-llvm", recipe)


def not_built(what: str, task: str, recipe: Recipe) -> UsageError:
    return UsageError(
        f"the {what} of {recipe.name}, as it is now, is not built yet",
        f"run `{recipe.command(task)}`",
    )


def through_link(forge: Forge, link: Entry, target: Path) -> Path:
    """The link, now leading to `target`. If the store is read-only and it does not, the target."""
    path = forge.store.path(*link)
    if path.resolve() != target.resolve():
        with contextlib.suppress(UsageError, OSError):
            forge.store.link(*link, target)
    return path if path.resolve() == target.resolve() else target


def remember_for_host(forge: Forge, recipe: Recipe) -> None:
    """In a container: notes the toolchain's key, which the host may not arrive at by itself."""
    with contextlib.suppress(UsageError):
        entry = plan.resolve(forge, recipe, may_fetch=False).toolchain
        if forge.store.path(*entry).exists():
            _remember(forge, _portable_key(forge, recipe), [entry.key])


def remember_defines(forge: Forge, built: Path, defines: Mapping[str, str]) -> None:
    """Notes the options of a build, without which its key cannot be worked out again."""
    if defines:
        _remember(forge, key_of("defines", built.name), dict(defines))


def _keys(forge: Forge, recipe: Recipe, linked: str) -> list[str]:
    """The toolchain's key on this host and, unless the link has that, its key in a container."""
    try:
        own = [plan.resolve(forge, recipe, may_fetch=False).toolchain.key]
    except UnavailableError:
        own = []  # this host has not even fetched what it would build from
    except UsageError:
        if keys := _keys_from_container(forge, recipe):  # a host that cannot build it at all
            return keys
        raise
    return own if linked in own else own + _keys_from_container(forge, recipe)


def _keys_from_container(forge: Forge, recipe: Recipe) -> list[str]:
    try:
        return list(_recall(forge, _portable_key(forge, recipe)) or ())
    except UnavailableError:
        return []


def _portable_key(forge: Forge, recipe: Recipe) -> str:
    """Covers what the recipe says, and nothing of the host."""
    if key := plan.portable_key(recipe):
        return key_of("toolchain", __version__, key)
    spec = recipe.spec
    listed = patches.load(recipe)
    stack = Stack((), "", (), errata.load(recipe, listed))
    if spec.source:
        stack = Stack.resolve(forge, spec.source, listed, stack.errata, may_fetch=False)
    below = ""
    if spec.base and spec.base.recipe:
        pinned = recipes.load(spec.base.recipe, from_source=True, project=recipe.project)
        below = _portable_key(forge, pinned)
    elif spec.base and spec.base.is_prefix:
        below = InstalledBase.resolve(forge, recipe, None).identity
    return key_of("toolchain", __version__, msgspec.to_builtins(spec), stack.inputs(), below)


def _remember(forge: Forge, key: str, value: object) -> None:
    if _recall(forge, key) != value:
        with forge.store.writing():
            trees.write_whole(forge.store.folder(Kind.PREPARED) / key, json.dumps(value).encode())


def _recall(forge: Forge, key: str) -> Any:
    record = forge.store.path(Kind.PREPARED, key)
    return json.loads(record.read_bytes()) if record.exists() else None
