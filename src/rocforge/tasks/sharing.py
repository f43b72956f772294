"""Tasks that share builds: packages, the shared cache, and the store's size."""

import json as json_module
import time
from collections.abc import Sequence
from pathlib import Path

from invoke.collection import Collection
from invoke.context import Context

from rocforge.tasks.console import table
from rocforge.tasks.inputs import DEFAULT_RECIPE
from rocforge.tasks.support import make_forge, task

_KINDS = "bases, builds, overlays, toolchains or dialects. May be repeated."
_PATH_HELP = "The MLIR project that counts as the dialect. Default: the TDM dialect."
_FROM_SOURCE_HELP = "Take the recipe as `build-llvm --from-source` does."


@task(
    builds="toolchain",
    out="The .tar.zst to write, or a folder for it. Default: dist.",
    from_source=_FROM_SOURCE_HELP,
)
def package(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    out: str = "dist",
    from_source: bool = False,
    jobs: str = "",
    locked: bool = False,
    runtime: str = "auto",
) -> None:
    """Write the toolchain as a .tar.zst, with a manifest, an SBOM and a checksum beside it."""
    from rocforge import packaging, recipes
    from rocforge.toolchain.build import build

    forge, target = make_forge(context, jobs, locked), Path(out).expanduser()
    packaging.check_request(target)
    toolchain = build(forge, recipes.load(recipe, from_source))
    print(*packaging.package(forge, toolchain.prefix, target), sep="\n")


@task(
    repeatable=["only"],
    only=f"Just this kind: {_KINDS}",
    force="Also replace the entries that the cache has.",
    path=_PATH_HELP,
    from_source=_FROM_SOURCE_HELP,
)
def push(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    only: Sequence[str] | None = None,
    force: bool = False,
    path: str = "",
    from_source: bool = False,
    runtime: str = "auto",
) -> None:
    """Send what the store has of a recipe to ROCFORGE_CACHE. Builds nothing."""
    from rocforge import dialect, recipes
    from rocforge.cache import transfer

    forge, loaded = make_forge(context), recipes.load(recipe, from_source)
    for name, outcome in transfer.push(forge, loaded, dialect.project_at(path), only or (), force):
        print(f"{name}: {outcome}", flush=True)


@task(
    repeatable=["only"],
    only=f"This kind instead: {_KINDS}",
    path=_PATH_HELP,
    from_source=_FROM_SOURCE_HELP,
)
def pull(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    only: Sequence[str] | None = None,
    path: str = "",
    from_source: bool = False,
    locked: bool = False,
    runtime: str = "auto",
) -> None:
    """Take a recipe's toolchain and dialect from ROCFORGE_CACHE, or fail. Builds nothing."""
    from rocforge import dialect, recipes
    from rocforge.cache import transfer

    forge, loaded = make_forge(context, locked=locked), recipes.load(recipe, from_source)
    for name, outcome in transfer.pull(forge, loaded, dialect.project_at(path), only or ()):
        print(f"{name}: {outcome}", flush=True)


@task(json="Print the keys of the base, the dialect and so on too.", from_source=_FROM_SOURCE_HELP)
def key(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    from_source: bool = False,
    json: bool = False,
    locked: bool = False,
    runtime: str = "auto",
) -> None:
    """Print the key of a recipe's toolchain on this host. Builds nothing."""
    from rocforge import recipes
    from rocforge.cache import transfer
    from rocforge.toolchain import methods

    forge = make_forge(context, locked=locked)
    keys = transfer.keys(forge, methods.choose(forge, recipes.load(recipe, from_source)))
    print(json_module.dumps(keys, indent=2) if json else keys["toolchains"])


@task(from_source=_FROM_SOURCE_HELP)
def why(
    context: Context,
    recipe: str = DEFAULT_RECIPE,
    from_source: bool = False,
    runtime: str = "auto",
) -> None:
    """Say which inputs have changed since the nearest toolchain in the store."""
    from rocforge import recipes
    from rocforge.cache.why import explain

    print(*explain(make_forge(context), recipes.load(recipe, from_source)), sep="\n")


@task(read_only=True)
def list_entries(context: Context, json: bool = False) -> None:
    """List what the store holds, with each entry's size and last use."""
    from rocforge.cache import collect

    entries = collect.survey(make_forge(context).store)
    if json:
        print(json_module.dumps([entry.as_dict() for entry in entries], indent=2))
        return
    rows = [["kind", "key", "size", "last used", ""]]
    for entry in entries:
        used = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.last_used))
        rows.append([entry.kind, entry.path.name[:24], _size(entry.size), used, entry.spared])
    print(table(rows))
    print(f"{_size(collect.size(entries))} in all, with shared files counted once")


@task(read_only=True, max_size="The size to shrink the store to, such as 500M. Default: 10G.")
def gc(context: Context, max_size: str = "10G") -> None:
    """Shrink the store, sparing what is linked or in use. With --dry, only say what would go."""
    from rocforge.cache import collect

    forge, limit, dry = make_forge(context), collect.parse_size(max_size), context.config.run.dry
    removed, left = collect.collect(forge.store, limit, dry)
    for entry in removed:
        print(f"{'would remove' if dry else 'removed'} {entry.kind}/{entry.path.name}")
    print(f"{_size(left)} left")
    if left > limit:
        forge.reporter.warn(f"that is over {_size(limit)}, but all of it is linked or in use")


cache = Collection("cache", push, pull, key, why, gc, list=list_entries)


def _size(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
