"""Applies patches in order to a clone of the source, and tells how each one fared."""

from collections.abc import Iterable, Sequence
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
    pristine: Path
    tree: Path
    stacked: list[StackedPatch]

    @property
    def states(self) -> list[PatchState]:
        return [each.state for each in self.stacked]

    @property
    def applied(self) -> list[StackedPatch]:
        return [each for each in self.stacked if each.state.status == "applies"]

    def require_no_conflicts(self) -> None:
        for state in self.states:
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
    folders: Sequence[str] = ()  # that the tree needs besides the usual ones
    fetched: sources.Source | None = None  # where it took that to learn the identity

    @classmethod
    def resolve(
        cls,
        forge: Forge,
        specs: Sequence[SourceSpec],
        patches: Sequence[Patch],
        folders: Sequence[str] = (),
        may_fetch: bool = True,
    ) -> "Stack":
        if identity := pinned_identity(specs):
            return cls(specs, identity, patches, folders)
        fetched = sources.fetch(forge, specs, may_fetch)
        return cls(specs, fetched.identity, patches, folders, fetched)

    def inputs(self) -> dict[str, object]:
        return {"source": self.identity, "patches": [[p.name, p.sha256] for p in self.patches]}

    def apply(self, forge: Forge) -> PatchedSource:
        """The patched tree. Raises `ConflictError` if a patch does not fit."""
        patched = self.attempt(forge)
        patched.require_no_conflicts()
        return patched

    def attempt(self, forge: Forge) -> PatchedSource:
        """The tree with those patches that fit."""
        source = self.fetched or sources.fetch(forge, self.specs)
        return apply(forge, source, self.patches, self.folders)

    def parts(self, forge: Forge) -> list[Path]:
        """The store's entries that hold the source's files."""
        source = self.fetched or sources.fetch(forge, self.specs)
        return unpacking.entries(forge, source, _names_needed(self.patches, self.folders))


def apply(
    forge: Forge, source: sources.Source, patches: Sequence[Patch], needed: Iterable[str] = ()
) -> PatchedSource:
    """Applies the patches. One that conflicts is left out whole, so that the rest get a verdict.

    The tree has LLVM, MLIR, what the patches touch or ask about, and the `needed` folders.
    """
    pristine = sources.unpack(forge, source, _names_needed(patches, needed))

    def make(entry: Path) -> None:
        with forge.step("Apply the patches"):
            trees.clone(pristine, entry / "tree")
            states = [judging.apply_one(forge.store, patch, entry / "tree") for patch in patches]
            trees.seal(entry / "tree")
        (entry / "states.json").write_bytes(msgspec.json.encode(states))

    key = key_of(judging.LOGIC_VERSION, pristine.name, [(p.name, p.sha256) for p in patches])
    entry = forge.store.ensure(Kind.PATCHED, key, make)
    states = msgspec.json.decode((entry / "states.json").read_bytes(), type=list[PatchState])
    return PatchedSource(pristine, entry / "tree", list(map(StackedPatch, patches, states)))


def touched_files(patch: Patch) -> list[str]:
    """The files that any of its variants changes."""
    each = [diffs.commits(variant.diff) for variant in patch.variants if variant.diff]
    if not all(each):
        raise UsageError(
            f"{patch.name} is not a valid patch: it holds no diff",
            "make it with `git diff` or `git format-patch` at the root of llvm-project",
        )
    return applying.files_of(patch.name, [c for commits in each for c in commits]) if each else []


def _names_needed(patches: Sequence[Patch], needed: Iterable[str]) -> list[str]:
    touched = [name for patch in patches for name in touched_files(patch)]
    asked = [n for p in patches for v in p.variants for n in (*v.spec.has, *v.spec.lacks)]
    return [*_USUAL_FOLDERS, *needed, *touched, *asked]
