"""Shows that a source is the one which a prefix was built from, and finds what its builder added.

The overlay goes on from here: it compares the members of every archive with what CMake lists, and
each object that it replaces with the source of that object.
"""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from rocforge.bases import type_ids
from rocforge.bases.base import Changes, not_its_source
from rocforge.bases.prefix import Toolchain
from rocforge.inputs.patches import errata, stack
from rocforge.inputs.patches.stack import PatchedSource
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import release
from rocforge.store import binaries
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest

_HEADER = re.compile(r"(?:llvm|mlir|lld)/(include/.*\.(?:def|h|inc|td))")


def builders_changes(
    forge: Forge, recipe: Recipe, base: Toolchain, patched: PatchedSource, pristine: Path
) -> Changes:
    """The files that the base is known to have in a patched form. Refuses another source.

    Any other file of a patch counts as unpatched, and is compiled again. That is right whether or
    not the builder had applied the patch.
    """
    _require_same_release(base, patched, pristine)
    installed, ours = (forge.store.inventories[folder] for folder in (base.prefix, pristine))
    changes = dict(_errata_in(forge, recipe, base, patched))
    adapted = type_ids.changes(forge.store, pristine, base.prefix)
    for name in sorted({*ours, *patched.changes}):
        if (match := _HEADER.fullmatch(name)) and (header := installed.get(match[1])):
            digest = (
                file_digest(base.prefix / match[1]) if header.mode == "link" else header.content
            )
            if name in ours and ours[name].content == digest:
                continue
            if name in adapted and file_digest(adapted[name]) == digest:
                continue
            forms = (
                file for file in _forms_of(forge, patched, name) if file_digest(file) == digest
            )
            if not (form := next(forms, None)):
                raise not_its_source(f"{name} differs from the base's {match[1]}")
            changes[name] = form
    return changes


def _require_same_release(base: Toolchain, patched: PatchedSource, pristine: Path) -> None:
    ours = release.version_of(pristine.joinpath) or "of no known version"
    parts = [f"LLVM_VERSION_{part}" for part in ("MAJOR", "MINOR", "PATCH")]
    if ours != (theirs := ".".join(base.llvm_config()[part] for part in parts)):
        raise not_its_source(f"it is LLVM {ours}, and the base is LLVM {theirs}")
    known, source = base.manifest().prefix, patched.source
    if known and known.commit and source.spec.git and not source.identity.startswith(known.commit):
        raise not_its_source(f"it is the commit {source.identity}, and the base is {known.commit}")


def _errata_in(forge: Forge, recipe: Recipe, base: Toolchain, patched: PatchedSource) -> Changes:
    """A prefix that rocforge built has some of the fixes. Each leaves its switch in the code."""
    archives = list(base.prefix.glob("lib/libLLVMAMDGPU*.a"))
    spec = msgspec.structs.replace(recipe.spec, errata=True)
    fixes = errata.load(dataclasses.replace(recipe, spec=spec), listed=())
    present = [
        fix
        for fix in fixes
        if any(binaries.search(file, b"amdgpu-mend-" + fix.name.encode()) for file in archives)
    ]
    return stack.apply(forge, patched.source, [], errata=present).changes if present else {}


def _forms_of(forge: Forge, patched: PatchedSource, name: str) -> Iterator[Path]:
    """A file after all of the patches, after all but the last, and so on."""
    patches = [each.patch for each in patched.stacked]
    if name not in patched.changes:
        return
    if file := patched.changes[name]:
        yield file
    for count in range(len(patches), 0, -1):
        if file := stack.apply(forge, patched.source, patches[:count]).changes.get(name):
            yield file
