"""Takes an unpacked package, wherever it is, in place of building a toolchain."""

import contextlib
import re
from pathlib import Path

from rocforge.bases.manifest import Manifest
from rocforge.bases.prefix import Toolchain
from rocforge.core.errors import UsageError
from rocforge.inputs import patches
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import contents, inventory
from rocforge.store.archive import SUFFIX
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind


def adopt(forge: Forge, folder: Path, recipe: Recipe) -> Path:
    """Returns a link in the store. Dialects name only that, and so outlast a move of the folder."""
    folder, key = check(forge, folder, recipe)
    forge.reporter.note(f"Using the package in {folder}")
    return forge.store.link(Kind.PACKAGE_LINKS, key, folder)


def check(forge: Forge, folder: Path, recipe: Recipe) -> tuple[Path, str]:
    """Returns the package's own folder and key, if it is whole and what the recipe asks for."""
    folder = _root(folder)
    try:
        listed = contents.decode((folder / contents.NAME).read_bytes())
        listed.require_fit_host()
        if not re.fullmatch(r"\w+", listed.key):
            raise contents.ArchiveError(f"{listed.key!r} is not a key")
        _require_whole(forge, folder, listed)
    except contents.ArchiveError as error:
        way_out = "unpack it again"
        if isinstance(error, contents.UnfitError):
            way_out = "use a newer host or a container"
        raise UsageError(
            f"cannot use the package in {folder}: {error}",
            f"{way_out}, or unset ROCFORGE_TOOLCHAIN to build a toolchain here",
        ) from None

    if difference := _difference(Toolchain(folder).manifest(), recipe):
        raise UsageError(
            f"the package in {folder} is not the toolchain of {recipe.name}: {difference}",
            "name the recipe that it was made from with --recipe, make a new one with "
            f"`{recipe.command('package')}`, or unset ROCFORGE_TOOLCHAIN to build here",
        )
    return folder, listed.key


def _difference(manifest: Manifest, recipe: Recipe) -> str:
    """How the package's LLVM or patches differ from the recipe's. Empty if they do not."""
    if not recipe.admits(manifest.llvm):
        return f"it has LLVM {manifest.llvm}, not {recipe.spec.llvm}"
    base, prefix = recipe.spec.base, manifest.prefix
    if base and base.url and not (prefix and prefix.identity == base.sha256):
        return "it was not made from the recipe's base"
    if base and base.path and not prefix:  # the folder need not be on this machine
        return "it was not made from a prefix"
    # A branch, a tag or a folder would have to be fetched or read to tell.
    pins = {source.sha256 or source.ref.lower() for source in recipe.spec.source}
    is_pinned = pins and all(re.fullmatch("[0-9a-f]{40,}", pin) for pin in pins)
    if is_pinned and manifest.source and pins.isdisjoint(manifest.source.identity.split()):
        return f"it was built from another source, {manifest.source.identity}"
    has, wanted = manifest.patches or [], patches.load(recipe)
    digests, wanted_digests = [p.sha256 for p in has], [p.sha256 for p in wanted]
    if missing := [patch.name for patch in wanted if patch.sha256 not in digests]:
        return f"it lacks, or has another version of, the patches {', '.join(missing)}"
    if extra := [patch.name for patch in has if patch.sha256 not in wanted_digests]:
        return f"it also has the patches {', '.join(extra)}"
    return "" if digests == wanted_digests else "it has the patches in another order"


def _root(folder: Path) -> Path:
    """The package's own folder, given that or the one that it was unpacked in."""
    found = [*folder.glob(contents.NAME)] or [*folder.glob(f"*/{contents.NAME}")]
    if len(found) == 1:
        return found[0].parent
    hint = "name the folder of one package that `rocforge package` wrote"
    raise UsageError(
        f"ROCFORGE_TOOLCHAIN is {folder}, which is not an unpacked package",
        "unpack it first, with `tar -xf`" if folder.name.endswith(SUFFIX) else hint,
    )


def _require_whole(forge: Forge, folder: Path, listed: contents.Contents) -> None:
    """Every file is read the first time, and later only one whose size or time has changed."""
    record = forge.store.path(Kind.INVENTORIES, f"packages-{key_of(folder, listed.key)}")
    seen = inventory.load(record) or {}
    for name, file in listed.files.items():
        if name in seen and seen[name].content == file.content:
            file.time = seen[name].time
    damage, has_changed = inventory.check(folder, listed.files)
    if damage:
        raise contents.ArchiveError(inventory.summary(damage))
    if has_changed:
        with contextlib.suppress(OSError):
            inventory.save(record, listed.files)
