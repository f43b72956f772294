"""Takes an unpacked package, wherever it is, in place of building a toolchain."""

import contextlib
import re
from pathlib import Path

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

    forge.reporter.note(f"Using the package in {folder}")
    manifest = Toolchain(folder).manifest()
    built_from = manifest.llvm, [patch.sha256 for patch in manifest.patches or ()]
    if built_from != (recipe.spec.llvm, [patch.sha256 for patch in patches.load(recipe)]):
        forge.reporter.warn(f"the package has another LLVM or other patches than {recipe.name}")
    return forge.store.link(Kind.PACKAGE_LINKS, listed.key, folder)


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
