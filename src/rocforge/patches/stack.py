"""Applies patches in order to a clone of the source, and tells how each one fared."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from rocforge import sources
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.patches import Patch, Variant, applying, diffs, landed
from rocforge.patches.applying import Conflict
from rocforge.patches.diffs import Commit
from rocforge.store import Store, trees
from rocforge.store.keys import key_of

_LOGIC_VERSION = 2
# Variants often ask for an intrinsic. Were those not always there, such a patch would cost a
# second unpacking.
_USUAL_PARTS = {"cmake", "mlir", "llvm/include/llvm/IR"}
_LARGE_TEST_SUITES = ("clang/test", "lld/test", "llvm/test")  # four fifths of the files


class ConflictError(UsageError):
    """A patch does not fit the source."""


class PatchState(msgspec.Struct):
    name: str
    status: Literal["applies", "upstream", "conflicts", "not-applicable"]
    detail: str = ""
    variant: str = ""  # the patch file that applies or conflicts
    conflicts: list[Conflict] = []
    commits_upstream: int = 0  # at the start of a mailbox


@dataclass(frozen=True)
class Choice:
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
    choices: list[Choice]

    @property
    def states(self) -> list[PatchState]:
        return [choice.state for choice in self.choices]

    @property
    def applied(self) -> list[Choice]:
        return [choice for choice in self.choices if choice.state.status == "applies"]

    def require_no_conflicts(self) -> None:
        for state in self.states:
            if state.status == "conflicts":
                raise ConflictError(
                    f"the patch {state.name} does not apply: {state.detail}",
                    "rebase it with `rocforge patch.edit`, or take it off the recipe",
                )


def apply(
    forge: Forge, source: sources.Source, patches: Sequence[Patch], needed: Iterable[str] = ()
) -> PatchedSource:
    """A patch that conflicts is left out whole, so that the later ones still get a verdict.

    The tree has MLIR, what the patches touch or ask about, and the `needed` folders.
    """
    names = [*needed, *(name for patch in patches for name in touched_files(patch))]
    asked = [n for p in patches for v in p.variants for n in (*v.spec.has, *v.spec.lacks)]
    parts = {*_USUAL_PARTS, *asked, *(name.partition("/")[0] for name in names)}
    unused = [s for s in _LARGE_TEST_SUITES if not any(n.startswith(s) for n in names + asked)]
    pristine = sources.unpack(forge, source, parts, without=unused)

    def make(entry: Path) -> None:
        with forge.step("Apply the patches"):
            trees.clone(pristine, entry / "tree")
            states = [_apply_one(forge.store, patch, entry / "tree") for patch in patches]
            trees.seal(entry / "tree")
        (entry / "states.json").write_bytes(msgspec.json.encode(states))

    key = key_of(_LOGIC_VERSION, pristine.name, [(p.name, p.sha256) for p in patches])
    entry = forge.store.ensure("patched", key, make)
    states = msgspec.json.decode((entry / "states.json").read_bytes(), type=list[PatchState])
    return PatchedSource(pristine, entry / "tree", list(map(Choice, patches, states)))


def touched_files(patch: Patch) -> list[str]:
    """The files that any of its variants changes."""
    each = [diffs.commits(variant.diff) for variant in patch.variants if variant.diff]
    if not all(each):
        raise UsageError(
            f"{patch.name} is not a valid patch: it holds no diff",
            "make it with `git diff` or `git format-patch` at the root of llvm-project",
        )
    return applying.files_of(patch.name, [c for commits in each for c in commits]) if each else []


def _apply_one(store: Store, patch: Patch, tree: Path) -> PatchState:
    """The first variant that fits decides. If it conflicts, any other that fits may still serve."""
    fitting = [variant for variant in patch.variants if variant.spec.fits(tree)]
    if not fitting:
        return PatchState(patch.name, "not-applicable", "none of its variants is for this source")
    if reason := fitting[0].spec.upstream:
        return PatchState(patch.name, "upstream", reason)
    if reason := fitting[0].spec.not_applicable:
        return PatchState(patch.name, "not-applicable", reason)
    failures = []
    for variant in (variant for variant in fitting if variant.diff):
        state = _apply_variant(store, patch.name, variant, tree)
        if state.status != "conflicts":
            return state
        failures.append(state)
    return failures[0]


def _apply_variant(store: Store, name: str, variant: Variant, tree: Path) -> PatchState:
    commits, file = diffs.commits(variant.diff), variant.spec.patch
    pending = list(itertools.dropwhile(lambda c: landed.has_landed(c.diff, tree), commits))
    conflicts = applying.try_out(store, name, pending, tree) if pending else []
    if not pending or (conflicts and not applying.try_out(store, name, commits, tree, True)):
        return PatchState(name, "upstream", "the source already has this change")
    upstream = len(commits) - len(pending)
    if conflicts:
        detail = "; ".join(map(str, conflicts))
        return PatchState(name, "conflicts", detail, file, conflicts, upstream)
    applying.apply(name, pending, tree)
    detail = f"{upstream} of its {len(commits)} commits upstream already" if upstream else ""
    return PatchState(name, "applies", detail, file, commits_upstream=upstream)
