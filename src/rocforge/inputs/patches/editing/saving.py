"""Writes a work tree back as its patch, and refreshes the patches above. The tree is only read."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.patches import diffs
from rocforge.inputs.patches.diffs import Commit
from rocforge.inputs.patches.editing import files, history, joining, opening, unfinished
from rocforge.inputs.patches.editing.history import Position
from rocforge.inputs.patches.stack import PatchedSource, StackedPatch
from rocforge.inputs.patches.worktree import Record, WorkTree
from rocforge.inputs.sources import release
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind


@dataclass(frozen=True)
class Saved:
    written: list[Path]
    source: PatchedSource  # with the stack as it is now


def save(forge: Forge, tree: WorkTree) -> Saved:
    with forge.store.lock(Kind.EDITS, key_of(tree.root)):
        record = tree.record()
        if rejects := opening.rejects_in(tree):
            raise UsageError(
                f"{tree.root} still has {', '.join(rejects)}",
                "work in what did not fit, then delete those files",
            )
        branch = unfinished.require_none(tree)
        recipe = recipes.load(record.recipe, project=opening.project_of(record))
        position = Position.find(forge, recipe, record.name, record.folders)
        own, snapshot, head = position.own, tree.snapshot(), tree.git("rev-parse", "HEAD")
        is_current = record.inputs == position.inputs
        is_edited = (snapshot, head) != (record.saved, record.head)

        recipe = release.settle(recipe, position.source.file)
        written, is_listed = [], position.is_listed
        if is_edited or not own or own.state.status == "conflicts":
            with forge.step(f"Save {record.name}"):
                text, refreshed = _render(tree, record, position, snapshot)
                if own:
                    written += files.rewrite_patches(recipe, [(own, text), *refreshed])
                elif joined := joining.add_to_last_entry(recipe, record.name, text):
                    written, is_listed = joined, True
                else:
                    written += files.start_patch(recipe, record.name, text)
        if not is_listed:
            written.append(files.add_to_recipe(recipe, record.name))
            recipe = recipes.load(str(written[-1]), project=recipe.project)

        now = Position.find(forge, recipe, record.name, record.folders)
        record.recipe, record.saved, record.head = str(recipe.path), snapshot, head
        record.branch = branch
        # A patch that now reaches another folder has more of the source than the tree does.
        is_current = is_current and now.source.pristine == position.source.pristine
        record.inputs = now.inputs if is_current else ""
        tree.keep(record)
        opening.write_recipe(tree, now)
        return Saved(written, now.source)


def _render(
    tree: WorkTree, record: Record, position: Position, snapshot: str
) -> tuple[bytes, list[tuple[StackedPatch, bytes]]]:
    """The patch's new text, and that of each patch above which needs one."""
    own, base = position.own, history.commit_below(tree, position)
    old = history.commit_patch(tree, own, base) if own else []
    old_tip = [base, *old][-1]
    result, models = snapshot, old
    if record.inputs != position.inputs:
        result = _merge_into_newer_stack(tree, record, position, snapshot, old_tip)
    elif not tree.run("merge-base", "--is-ancestor", record.base, "HEAD").exit_code:
        models = tree.git("rev-list", "--first-parent", "--reverse", f"{record.base}..HEAD").split()
    if result == tree.files_of(base):
        raise UsageError(
            f"{record.name} would be empty, so nothing was saved",
            f"edit the files in {tree.root}, or take the patch off the recipe",
        )

    commits = [base]
    for model in models[:-1]:
        commits.append(tree.commit(tree.files_of(model), commits[-1], tree.described(model)))
    last = tree.described(models[-1]) if models else history.labelled(Commit(b""))
    commits.append(tree.commit(result, commits[-1], last))  # takes in what is not committed
    as_mailbox = history.is_mailbox(own) if own else bool(models)
    text = history.as_file(tree, base, commits[1:], as_mailbox)
    if len(text) > diffs.MAX_BYTES:
        raise UsageError(
            f"{record.name} would be larger than the limit of {diffs.MAX_BYTES} bytes",
            f"see `git status` in {tree.root} for files that do not belong in it",
        )
    return text, _refresh(tree, position, old_tip, commits[-1])


def _merge_into_newer_stack(
    tree: WorkTree, record: Record, position: Position, snapshot: str, tip: str
) -> str:
    is_whole = not position.own or position.own.state.status != "conflicts"
    since = record.saved if position.own else record.base
    if is_whole and (merged := tree.merged(since, snapshot, tip)):
        return merged
    raise UsageError(
        f"the source or the patches have changed since {tree.root} was opened, and its edits "
        "conflict with that. Nothing was saved, and the tree is as it was",
        "open a second tree with `rocforge patch.edit --dir`, and carry the edits over",
    )


def _refresh(
    tree: WorkTree, position: Position, old: str, new: str
) -> list[tuple[StackedPatch, bytes]]:
    """A patch that still applies as it did keeps its bytes, and so does one that conflicts."""
    refreshed = []
    for each in position.above:
        before = [old, *history.commit_patch(tree, each, old)]
        after = history.commit_patch(tree, each, new)
        # The merge knows where the lines went, while the patch may now fit a look-alike.
        merged = _rebased(tree, before, new)
        if merged and (not after or tree.diff(after[-1], merged[-1])):
            after = merged
            if tree.diff(new, after[-1]):
                text = history.as_file(tree, new, after, history.is_mailbox(each))
                refreshed.append((each, text))
        old, new = before[-1], [new, *after][-1]
    return refreshed


def _rebased(tree: WorkTree, commits: list[str], onto: str) -> list[str]:
    """All but the first, which is their base. None unless all of them merge."""
    made = [onto]
    for parent, commit in itertools.pairwise(commits):
        if not (merged := tree.merged(parent, commit, made[-1])):
            return []
        made.append(tree.commit(merged, made[-1], tree.described(commit)))
    return made[1:]
