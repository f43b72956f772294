"""The entries that belong to a recipe: their keys, and pushing and pulling them together."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rocforge import dialect
from rocforge.cache import Cache
from rocforge.errors import BuildError, UsageError, suggest
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store import layout
from rocforge.store.keys import key_of
from rocforge.toolchain import Toolchain, base, methods
from rocforge.toolchain.base import choices
from rocforge.toolchain.build import inputs_of

# All that `smoke` needs. The other kinds save time when a patch or the host's ROCm changes.
ESSENTIAL = ("toolchains", "dialects")


def keys(forge: Forge, method: methods.Method, project: Path = dialect.TDM) -> dict[str, str]:
    """By kind, from the base up. Builds nothing."""
    found = {"bases": base.key(method.packages)} if method.packages else {}
    if isinstance(method, methods.OnRecipe):
        found[method.below.kind] = method.below.key
    found |= {method.kind: method.key, "toolchains": key_of(inputs_of(method))}
    toolchain = Toolchain(forge.store.path("toolchains", found["toolchains"]))
    return found | {"dialects": dialect.key(forge, toolchain, project)}


def push(
    forge: Forge, recipe: Recipe, project: Path, only: Collection[str] = (), force: bool = False
) -> Iterator[tuple[str, str]]:
    """Sends what the store has of the recipe, and says of each entry how it fared."""
    cache, method = _require_cache(forge, only), methods.choose(forge, recipe)
    wanted = {k: key for k, key in keys(forge, method, project).items() if k in only or not only}
    stored = {kind for kind, key in wanted.items() if forge.store.has(kind, key)}
    if not stored:
        raise UsageError(
            f"the store has nothing of {recipe.name} to push",
            f"run `rocforge build-dialect --recipe {recipe.reference}` first",
        )
    for kind, key in wanted.items():
        if kind in stored:
            yield f"{kind}/{key}", "pushed" if cache.push(kind, key, force) else "already there"
        else:
            yield f"{kind}/{key}", "not in the store"
    # Last, so that it leads nobody to keys that are not there yet.
    used = [*method.packages, *method.layer.debians_hip]
    for key, record in choices.within(forge, used).items():
        cache.push_record(choices.KIND, key, record)


def pull(
    forge: Forge, recipe: Recipe, project: Path, only: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    """Takes entries from the cache and links them, as a build would. Builds nothing."""
    _require_cache(forge, only)

    def refuse(_: Path) -> None:
        raise _NotPulled

    missing = []
    for kind, key in keys(forge, methods.choose(forge, recipe), project).items():
        if kind in (only or ESSENTIAL):
            was_stored = forge.store.has(kind, key)
            try:
                entry = forge.store.ensure(kind, key, refuse)
            except _NotPulled:
                missing.append(f"{kind}/{key}")
                continue
            if link := {"toolchains": "prefix", "dialects": "dialect"}.get(kind):
                forge.store.link(link, recipe.link_name, entry)
            yield f"{kind}/{key}", "already in the store" if was_stored else "pulled"
    if missing:
        raise BuildError(
            f"the cache did not give {' or '.join(missing)}",
            "`rocforge build-dialect` builds it; `rocforge cache.why` says what differs",
        )


class _NotPulled(Exception):
    pass


def _require_cache(forge: Forge, kinds: Collection[str]) -> Cache:
    for kind in (kind for kind in kinds if kind not in layout.SHARED):
        raise UsageError(f"the cache has no kind {kind}", suggest(kind, layout.SHARED))
    if not forge.settings.cache:
        raise UsageError("no cache is named", "set ROCFORGE_CACHE to a folder or an HTTP address")
    if not forge.cache:
        raise UsageError("ROCFORGE_OFFLINE is set, so the cache is not used", "unset it")
    return forge.cache
