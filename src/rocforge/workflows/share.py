"""Sharing builds: a recipe's entries in the shared cache, and its toolchain as a package."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rocforge.bases.debian import substitutes
from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import BuildError, UsageError, suggest
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import kinds
from rocforge.store.cache.client import Cache
from rocforge.store.forge import Forge
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain.build import build
from rocforge.toolchain.packaging import package
from rocforge.toolchain.plan import BuildPlan, resolve
from rocforge.toolchain.projects import lookup

# All that `smoke` needs. The other kinds save time when a patch or the host's ROCm changes.
ESSENTIAL = (Kind.TOOLCHAINS, Kind.DIALECTS, Kind.CORES)


def write_package(forge: Forge, recipe: Recipe, out: Path) -> list[Path]:
    """Builds what is missing, and returns the package's files."""
    package.check_request(out)
    return package.write(forge, build(forge, recipe).prefix, out)


def keys(forge: Forge, recipe: Recipe) -> dict[Kind, str]:
    """The key of each kind of entry, from the base up. Builds nothing."""
    return dict(resolve(forge, recipe).entries(forge.store))


def push(
    forge: Forge, recipe: Recipe, project: Path, only: Collection[str] = (), force: bool = False
) -> Iterator[tuple[str, str]]:
    """Sends what the store has of the recipe, and says of each entry how it fared."""
    cache, plan = _require_cache(forge, only), resolve(forge, recipe)
    entries = [*plan.entries(forge.store, project), _core()]
    wanted = [e for e in entries if e.kind in only or not only]
    stored = {entry for entry in wanted if forge.store.has(*entry)}
    if not (stored or any(_parts(forge, plan, kind) for kind in kinds.PARTS if kind in only)):
        raise UsageError(
            f"the store has nothing of {recipe.name} to push",
            f"run `rocforge build-dialect --recipe {recipe.reference}` first",
        )
    for entry in wanted:
        if entry in stored:
            was_sent = cache.push(*entry, force)
            lookup.publish(cache, forge.store.path(*entry))
            yield str(entry), "pushed" if was_sent else "already there"
        else:
            yield str(entry), "not in the store"
    for kind in (kind for kind in kinds.PARTS if kind in only or not only):
        if parts := [part for part in _parts(forge, plan, kind) if forge.store.has(*part)]:
            sent = sum(cache.push(*part, force) for part in parts)
            yield f"{len(parts)} of {kind}", f"{sent} pushed" if sent else "already there"
    # Last, so that it leads nobody to keys that are not there yet.
    for key, record in substitutes.within(forge, plan.packages).items():
        cache.push_record(Kind.SUBSTITUTES, key, record)


def pull(
    forge: Forge, recipe: Recipe, project: Path, only: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    """Takes entries from the cache and links them, as a build would. Builds nothing."""
    cache = _require_cache(forge, only)
    plan, missing = resolve(forge, recipe), []
    for entry in [*plan.entries(forge.store, project, cache), _core()]:
        if entry.kind not in (only or ESSENTIAL):
            continue
        was_stored = forge.store.has(*entry)
        if not (folder := forge.store.find(*entry)):
            # A core takes seconds to compile, and a host of another kind pushes another.
            if entry.kind is not Kind.CORES or only:
                missing.append(str(entry))
            continue
        lookup.remember(forge.store, folder)
        if link := plan.link_to(entry, project):
            forge.store.link(*link, folder)
        yield str(entry), "already in the store" if was_stored else "pulled"
    for kind in (kind for kind in kinds.PARTS if kind in only):
        parts = _parts(forge, plan, kind)
        found = [part for part in parts if forge.store.find(*part)]
        yield f"{len(parts)} of {kind}", f"{len(found)} in the store"
    if missing:
        raise BuildError(
            f"the cache did not give {' or '.join(missing)}",
            "`rocforge build-dialect` builds it; `rocforge cache.why` says what differs",
        )


def _core() -> Entry:
    from rocforge.workflows.tools import core_entry  # it imports numpy, which `keys` does without

    return core_entry()


def _parts(forge: Forge, plan: BuildPlan, kind: Kind) -> list[Entry]:
    """What the stored overlay was made from, and so what a change to it can start from."""
    for entry in (plan.toolchain, plan.binaries.entry):
        if forge.store.has(*entry):
            overlay = Toolchain(forge.store.path(*entry)).manifest().overlay
            named = (part.partition("/") for part in (overlay.parts if overlay else ()))
            return [Entry(kind, key) for of_kind, _, key in named if of_kind == kind]
    return []


def _require_cache(forge: Forge, only: Collection[str]) -> Cache:
    if unknown := [name for name in only if name not in kinds.SHARED]:
        hint = suggest(unknown[0], map(str, kinds.SHARED))
        raise UsageError(f"the cache has no kind {unknown[0]}", hint)
    if not forge.settings.cache:
        raise UsageError(
            "no cache is named", "set ROCFORGE_CACHE to a folder, a server or a bucket"
        )
    if not forge.cache:
        raise UsageError("ROCFORGE_OFFLINE is set, so the cache is not used", "unset it")
    return forge.cache
