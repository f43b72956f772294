"""Decides whether a patch applies to a tree, is upstream there or conflicts, and applies it."""

import itertools
from pathlib import Path
from typing import Literal

import msgspec

from rocforge.inputs.patches import applying, diffs, landed
from rocforge.inputs.patches.applying import Conflict
from rocforge.inputs.patches.patch import Patch, Variant
from rocforge.store.store import Store

LOGIC_VERSION = 2


class PatchState(msgspec.Struct):
    name: str
    status: Literal["applies", "upstream", "conflicts", "not-applicable"]
    detail: str = ""
    variant: str = ""  # the patch file that applies or conflicts
    conflicts: list[Conflict] = []
    commits_upstream: int = 0  # at the start of a mailbox


def apply_one(store: Store, patch: Patch, tree: Path) -> PatchState:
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
