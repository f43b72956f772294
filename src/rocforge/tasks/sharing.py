"""Tasks that share builds, and keep the store small."""

import time
from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context

from rocforge.tasks.console import table, to_json
from rocforge.tasks.declaring import task
from rocforge.tasks.flags import (
    load_recipe,
    make_forge,
)

_KINDS = "bases, builds, overlays, toolchains or dialects. May be repeated."
_KEY_FILE = "~/.config/rocforge/signing-key"
_PATH_HELP = "The MLIR project that counts as the dialect. Default: the TDM dialect."


@task(
    builds="toolchain",
    out="The .tar.zst to write, or a folder for it. Default: dist.",
)
def package(
    context: Context,
    recipe: str = "",
    out: str = "dist",
    from_source: bool = False,
    jobs: str = "",
    locked: bool = False,
    runtime: str = "auto",
) -> None:
    """Write the toolchain as a .tar.zst, with a manifest, an SBOM and a checksum beside it."""
    from rocforge.workflows.share import write_package

    forge, loaded = make_forge(context, jobs, locked), load_recipe(recipe, from_source)
    print(*write_package(forge, loaded, Path(out).expanduser()), sep="\n")


@task(
    "cache.push",
    repeatable=["only"],
    only=f"Just this kind: {_KINDS}",
    force="Also replace the entries that the cache has.",
    path=_PATH_HELP,
)
def push(
    context: Context,
    recipe: str = "",
    only: Sequence[str] | None = None,
    force: bool = False,
    path: str = "",
    from_source: bool = False,
    runtime: str = "auto",
) -> None:
    """Send what the store has of a recipe to ROCFORGE_CACHE. Builds nothing."""
    from rocforge.toolchain.projects import dialect
    from rocforge.workflows import share

    forge, loaded = make_forge(context), load_recipe(recipe, from_source)
    for name, outcome in share.push(forge, loaded, dialect.project_at(path), only or (), force):
        print(f"{name}: {outcome}", flush=True)


@task(
    "cache.pull",
    repeatable=["only"],
    only=f"This kind instead: {_KINDS}",
    path=_PATH_HELP,
)
def pull(
    context: Context,
    recipe: str = "",
    only: Sequence[str] | None = None,
    path: str = "",
    from_source: bool = False,
    locked: bool = False,
    runtime: str = "auto",
) -> None:
    """Take a recipe's toolchain and dialect from ROCFORGE_CACHE, or fail. Builds nothing."""
    from rocforge.toolchain.projects import dialect
    from rocforge.workflows import share

    forge, loaded = make_forge(context, locked=locked), load_recipe(recipe, from_source)
    for name, outcome in share.pull(forge, loaded, dialect.project_at(path), only or ()):
        print(f"{name}: {outcome}", flush=True)


@task("cache.key", json="Print the keys of the base, the dialect and so on too.")
def key(
    context: Context,
    recipe: str = "",
    from_source: bool = False,
    json: bool = False,
    locked: bool = False,
    runtime: str = "auto",
) -> None:
    """Print the key of a recipe's toolchain on this host. Builds nothing."""
    from rocforge.store.kinds import Kind
    from rocforge.workflows import share

    keys = share.keys(make_forge(context, locked=locked), load_recipe(recipe, from_source))
    print(to_json(keys) if json else keys[Kind.TOOLCHAINS])


@task("cache.keygen", out=f"The new file for the private key. Default: {_KEY_FILE}.")
def keygen(context: Context, out: str = _KEY_FILE) -> None:
    """Make a key that signs what you push, and print its public half."""
    from rocforge.store.cache import signatures

    reporter = make_forge(context).reporter
    file, public_key = signatures.generate(out)
    reporter.note(f"To sign, set {signatures.SIGNING_VARIABLE} to {file}")
    reporter.note(f"To accept only what it signs, set {signatures.TRUSTED_VARIABLE} to:")
    print(public_key)


@task("cache.why")
def why(
    context: Context,
    recipe: str = "",
    from_source: bool = False,
    runtime: str = "auto",
) -> None:
    """Say which inputs have changed since the nearest toolchain in the store."""
    from rocforge.workflows.why import explain

    print(*explain(make_forge(context), load_recipe(recipe, from_source)), sep="\n")


@task(read_only=True)
def list_entries(context: Context, json: bool = False) -> None:
    """List what the store holds, with each entry's size and last use."""
    from rocforge.store import collect

    entries = collect.survey(make_forge(context).store)
    if json:
        print(to_json([entry.as_dict() for entry in entries]))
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
    from rocforge.store import collect

    forge, limit, dry = make_forge(context), collect.parse_size(max_size), context.config.run.dry
    removed, left = collect.collect(forge.store, limit, dry)
    for entry in removed:
        print(f"{'would remove' if dry else 'removed'} {entry.kind}/{entry.path.name}")
    print(f"{_size(left)} left")
    if left > limit:
        forge.reporter.warn(f"that is over {_size(limit)}, but all of it is linked or in use")


@task(read_only=True, all="Also remove the downloads, toolchains and dialects.")
def clean(context: Context, all: bool = False) -> None:
    """Remove the build folders and logs. The next change to a patch then costs a full overlay."""
    from rocforge.workflows.clean import clean

    for line in clean(make_forge(context), all):
        print(line)


def _size(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
