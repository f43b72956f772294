"""Applies patches in order to a clone of the source, and tells how each one fared."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.core.errors import UsageError
from rocforge.inputs import sources
from rocforge.inputs.patches import applying, diffs, judging
from rocforge.inputs.patches.diffs import Commit
from rocforge.inputs.patches.judging import PatchState
from rocforge.inputs.patches.patch import Patch, Variant
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import unpacking
from rocforge.inputs.sources.source import pinned_identity
from rocforge.inputs.sources.unpacking import part_of
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

_USUAL_FOLDERS = ("cmake", "llvm", "mlir")


class ConflictError(UsageError):
    """A patch does not fit the source."""


@dataclass(frozen=True)
class StackedPatch:
    """A patch, and the form of it that is meant for one tree."""

    patch: Patch
    state: PatchState

    @property
    def variant(self) -> Variant:
        return next(v for v in self.patch.variants if v.spec.patch == self.state.variant)

    @property
    def commits(self) -> list[Commit]:
        return diffs.commits(self.variant.diff)[self.state.commits_upstream :]


@dataclass(frozen=True)
class PatchedSource:
    """How the patches fared. Only the files that they change are stored, until a tree is needed."""

    forge: Forge
    source: sources.Source
    names: Sequence[str]  # the files and folders that its trees have
    entry: Path
    stacked: list[StackedPatch]
    errata: list[StackedPatch]  # which come last, and are left out where they do not fit
    changes: Mapping[str, Path | None]  # each changed file, or None if it is gone

    @property
    def states(self) -> list[PatchState]:
        return [each.state for each in self.stacked]

    @property
    def applied(self) -> list[StackedPatch]:
        return [each for each in self.stacked if each.state.status == "applies"]

    @functools.cached_property
    def pristine(self) -> Path:
        return sources.unpack(self.forge, self.source, self.names)

    @functools.cached_property
    def tree(self) -> Path:
        def make(entry: Path) -> None:
            trees.clone(self.pristine, entry)
            for name, file in sorted(self.changes.items(), key=lambda change: bool(change[1])):
                target = trees.vacate(entry / name)
                if file:
                    trees.share(file, target)

        key = key_of(self.entry.name, self.pristine.name)
        return self.forge.store.ensure(Kind.PATCHED, key, make)

    def file(self, name: str) -> Path | None:
        """One file of the patched source, if it has that."""
        if name in self.changes:
            return self.changes[name]
        file = unpacking.ensure_parts(self.forge, self.source, [name])[part_of(name)] / name
        return file if file.exists() else None

    def require_no_conflicts(self) -> None:
        for state in self.states:
            if state.is_at_wrong_level:
                raise ConflictError(
                    f"the patch {state.name} was not applied: {state.detail}",
                    "`directory` and `strip` are what `git apply` calls --directory and -p",
                )
            if state.status == "conflicts":
                raise ConflictError(
                    f"the patch {state.name} does not apply: {state.detail}",
                    "rebase it with `rocforge patch.edit`, or take it off the recipe",
                )


@dataclass(frozen=True)
class Stack:
    """A source and the patches on it, known well enough for a key. Nothing is unpacked yet."""

    specs: Sequence[SourceSpec]
    identity: str
    patches: Sequence[Patch]
    errata: Sequence[Patch] = ()
    folders: Sequence[str] = ()  # that the tree needs besides the usual ones
    fetched: sources.Source | None = None  # where it took that to learn the identity

    @classmethod
    def resolve(
        cls,
        forge: Forge,
        specs: Sequence[SourceSpec],
        patches: Sequence[Patch],
        errata: Sequence[Patch] = (),
        folders: Sequence[str] = (),
        may_fetch: bool = True,
    ) -> "Stack":
        if identity := pinned_identity(specs):
            return cls(specs, identity, patches, errata, folders)
        fetched = sources.fetch(forge, specs, may_fetch)
        return cls(specs, fetched.identity, patches, errata, folders, fetched)

    def inputs(self) -> dict[str, object]:
        return {
            "source": self.identity,
            "patches": [[patch.name, patch.sha256] for patch in self.patches],
            "errata": {patch.name: patch.sha256 for patch in self.errata},
            "patch_logic": judging.LOGIC_VERSION,
        }

    def apply(self, forge: Forge) -> PatchedSource:
        """The patched tree. Raises `ConflictError` if a patch does not fit."""
        patched = self.attempt(forge)
        patched.require_no_conflicts()
        return patched

    def attempt(self, forge: Forge) -> PatchedSource:
        """The tree with those patches that fit."""
        source = self.fetched or sources.fetch(forge, self.specs)
        return apply(forge, source, self.patches, self.folders, self.errata)


class _Record(msgspec.Struct):
    states: list[PatchState]
    changed: list[str]


def apply(
    forge: Forge,
    source: sources.Source,
    patches: Sequence[Patch],
    needed: Iterable[str] = (),
    errata: Sequence[Patch] = (),
) -> PatchedSource:
    """Applies the patches. One that conflicts is left out whole, so that the rest get a verdict.

    Its trees have LLVM, MLIR, what the patches touch or ask about, and the `needed` folders.
    """
    everything = [*patches, *errata]
    touched = {name for patch in everything for name in touched_files(patch)}
    asked = {n for p in everything for v in p.variants for n in (*v.spec.has, *v.spec.lacks)}
    names = sorted({*_USUAL_FOLDERS, *needed, *touched, *asked})

    def make(entry: Path) -> None:
        unpacking.require_llvm(forge, source, names)
        parts = unpacking.ensure_parts(forge, source, {*_USUAL_FOLDERS, *touched, *asked})
        files = entry / "files"

        def find(name: str) -> Path | None:
            """As the patches so far have left it."""
            roots = [files] if name in touched else [parts.get(part_of(name)), files]
            found = (root / name for root in roots if root)
            return next(filter(os.path.exists, found), None)

        with forge.step("Apply the patches"):
            files.mkdir()
            for name in touched | asked:
                _bring(parts[part_of(name)], name, files)
            states = [judging.apply_one(forge.store, patch, files, find) for patch in everything]
            changed = [
                n for n in sorted(touched) if not trees.is_same(parts[part_of(n)] / n, files / n)
            ]
            trees.seal(files)
        (entry / "record.json").write_bytes(msgspec.json.encode(_Record(states, changed)))

    key = key_of(judging.LOGIC_VERSION, source.identity, [(p.name, p.sha256) for p in everything])
    entry = forge.store.ensure(Kind.PATCHED, key, make)
    record = msgspec.json.decode((entry / "record.json").read_bytes(), type=_Record)
    stacked = list(map(StackedPatch, everything, record.states))
    files = {name: entry / "files" / name for name in record.changed}
    changes = {name: file if os.path.lexists(file) else None for name, file in files.items()}
    count = len(patches)
    return PatchedSource(forge, source, names, entry, stacked[:count], stacked[count:], changes)


def touched_files(patch: Patch) -> list[str]:
    """The files that any of its variants changes."""
    each = [diffs.commits(variant.diff) for variant in patch.variants if variant.diff]
    if not all(each):
        raise UsageError(
            f"{patch.name} is not a valid patch: it holds no diff",
            "make it with `git diff` or `git format-patch`; "
            "if it is empty on purpose, start each of its lines with #",
        )
    return applying.files_of(patch.name, [c for commits in each for c in commits]) if each else []


def _bring(source: Path, name: str, target: Path) -> None:
    """Links a file into another tree, with as much of the way to it as the source has."""
    for part in reversed([Path(name), *Path(name).parents[:-1]]):
        if (source / part).is_dir() and not (source / part).is_symlink():
            (target / part).mkdir(exist_ok=True)
            continue
        if os.path.lexists(source / part) and not os.path.lexists(target / part):
            trees.share(source / part, target / part)
        return
