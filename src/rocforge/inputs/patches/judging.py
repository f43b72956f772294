"""Decides whether a patch applies to a tree, is upstream there or conflicts, and applies it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from rocforge.core.errors import UsageError
from rocforge.inputs.patches import applying, diffs, wrong_level
from rocforge.inputs.patches.applying import Attempt
from rocforge.inputs.patches.diffs import Commit
from rocforge.inputs.patches.fitting import Conflict
from rocforge.inputs.patches.patch import Patch, Variant
from rocforge.store import trees
from rocforge.store.store import Store

LOGIC_VERSION = 3

_IF_AMBIGUOUS = (
    ". If the change has landed, take the patch off the recipe. If not, put it in its place with "
    "`rocforge patch.edit`, or make it anew with `git diff` on this source"
)


class PatchState(msgspec.Struct):
    name: str
    status: Literal["applies", "upstream", "conflicts", "not-applicable"]
    detail: str = ""
    variant: str = ""  # the patch file that applies or conflicts
    conflicts: list[Conflict] = []
    commits_upstream: int = 0  # at the start of a mailbox

    @property
    def is_at_wrong_level(self) -> bool:
        """Such a patch conflicts as a whole: none of its hunks is tried."""
        return self.status == "conflicts" and not self.conflicts


def apply_one(store: Store, patch: Patch, tree: Path, find: wrong_level.Find) -> PatchState:
    """The first variant that fits decides. If it conflicts, any other that fits may still serve.

    `tree` has the files that the patch names, and `find` looks in the rest of the source too.
    """
    fitting = [variant for variant in patch.variants if variant.spec.fits(tree)]
    if not fitting:
        return PatchState(patch.name, "not-applicable", "none of its variants is for this source")
    if reason := fitting[0].spec.upstream:
        return PatchState(patch.name, "upstream", reason)
    if reason := fitting[0].spec.not_applicable:
        return PatchState(patch.name, "not-applicable", reason)
    failures = []
    for variant in (variant for variant in fitting if variant.diff):
        if problem := wrong_level.problem(patch, variant, find):
            return PatchState(patch.name, "conflicts", problem, variant.spec.patch)
        state = _apply_variant(store, patch.name, variant, tree)
        if state.status != "conflicts":
            return state
        failures.append(state)
    return failures[0]


def _apply_variant(store: Store, name: str, variant: Variant, tree: Path) -> PatchState:
    commits, file = diffs.commits(variant.diff), variant.spec.patch
    names = applying.files_of(name, commits)
    for each in names:
        if not (tree / each).parent.resolve().is_relative_to(tree.resolve()):
            raise UsageError(f"the patch {name} names {each}, which is outside the source")
    if len(commits) == 1:
        attempts = [applying.attempt(commits[0], tree, tree)]
    else:
        attempts = _apply_mailbox(store, name, commits, names, tree)

    upstream = attempts.count(Attempt())
    if conflicts := attempts[-1].conflicts:
        detail = "; ".join(map(str, conflicts))
        if any(" is ambiguous: " in each.problem for each in conflicts):
            detail += _IF_AMBIGUOUS
        return PatchState(name, "conflicts", detail, file, conflicts, upstream)
    if upstream == len(commits):
        return PatchState(name, "upstream", "the source already has this change")
    detail = f"{upstream} of its {len(commits)} commits upstream already" if upstream else ""
    return PatchState(name, "applies", detail, file, commits_upstream=upstream)


def _apply_mailbox(
    store: Store, name: str, commits: Sequence[Commit], names: Sequence[str], tree: Path
) -> list[Attempt]:
    """How each commit fares, up to the first that conflicts. The tree gets all of them or none."""

    def try_out(chosen: Sequence[Commit], reverse: bool = False) -> list[Attempt]:
        with store.scratch() as copy:
            for each in names:
                if (tree / each).is_file() or (tree / each).is_symlink():
                    trees.share(tree / each, trees.vacate(copy / each))
            return _in_turn(chosen, copy, tree, reverse)

    attempts = try_out(commits)
    if attempts[-1].conflicts:
        # A later commit that has landed can hide an earlier one, until it is taken back.
        for count in range(len(commits), max(attempts.count(Attempt()), 1), -1):
            if not try_out(commits[:count][::-1], reverse=True)[-1].conflicts:
                attempts = [Attempt()] * count + try_out(commits[count:])
                break
    if not attempts[-1].conflicts:
        for done in attempts[attempts.count(Attempt()) :]:
            applying.repeat(name, done, tree)
    return attempts


def _in_turn(commits: Sequence[Commit], copy: Path, tree: Path, reverse: bool) -> list[Attempt]:
    attempts: list[Attempt] = []
    for commit in commits:
        done = applying.attempt(commit, copy, tree, reverse)
        if done == Attempt() and attempts and attempts[-1].diff:
            done = Attempt([Conflict("the tree", "lacks an earlier commit, but has the change")])
        attempts.append(done)
        for conflict in done.conflicts:
            conflict.commit = commit.message.partition("\n")[0]
        if done.conflicts:
            break
    return attempts
