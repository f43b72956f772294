"""Opens a git work tree for one patch. Nothing here ever removes one, or drops a change in it."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.patches import worktree
from rocforge.inputs.patches.editing import history
from rocforge.inputs.patches.editing.history import Position, commit_below, commit_patch, labelled
from rocforge.inputs.patches.patch import Patch
from rocforge.inputs.patches.stack import StackedPatch
from rocforge.inputs.patches.worktree import Record, WorkTree
from rocforge.inputs.project import Project
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import release
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

CONFLICTS = "CONFLICTS.rej"


def default_folder(forge: Forge, recipe: Recipe, name: str) -> Path:
    """The store's work tree for this patch of this recipe, or else the place for a new one."""
    for folder in sorted(forge.store.root.joinpath(Kind.EDITS).glob("*")):
        if worktree.is_one(folder):
            record = WorkTree(folder).record()
            is_ours = record.recipe == str(recipe.path) and project_of(record) == recipe.project
            if record.name == name and is_ours:
                return folder
    # By the recipe's name where it has one, as saving may put a recipe of that name before it.
    is_named = recipes.available(recipe.project).get(recipe.name) == recipe.path
    key = key_of(recipe.project.root, name, recipe.name if is_named else recipe.path)
    return forge.store.path(Kind.EDITS, re.sub(r"[^\w.-]", "_", f"{recipe.name}-{name}-{key[:8]}"))


def project_of(record: Record) -> Project:
    return Project.here(Path(record.project))


def around(folder: Path) -> WorkTree | None:
    """The work tree that this folder lies in."""
    return next((WorkTree(f) for f in (folder, *folder.parents) if worktree.is_one(f)), None)


def require(root: Path, name: str) -> WorkTree:
    if not worktree.is_one(root):
        raise UsageError(
            f"there is no work tree for {name} at {root}",
            "open one with `rocforge patch.edit`, and give both tasks the same --recipe and --dir",
        )
    if (other := WorkTree(root).record().name) != name:
        raise UsageError(f"{root} is the work tree of {other}, not of {name}", "use another --dir")
    return WorkTree(root)


def open_tree(
    forge: Forge, recipe: Recipe, name: str, root: Path, folders: Sequence[str] = ()
) -> WorkTree:
    """`folders` are those of the source that it needs besides MLIR's."""
    if root.exists() and not worktree.is_one(root) and (root.is_file() or any(root.iterdir())):
        raise UsageError(f"{root} is not an empty folder", "name a new one with --dir")
    position = Position.find(forge, recipe, name, folders)
    release.settle(recipe, position.source.file)
    record = Record(
        worktree.FORMAT, name, str(recipe.path), str(recipe.project.root), list(folders)
    )
    with forge.store.lock(Kind.EDITS, key_of(root)):
        if worktree.is_one(root):
            _reopen(forge, require(root, name), position, record)
        else:
            _create(forge, root, position, record)
        write_recipe(WorkTree(root), position)
    if rejects := rejects_in(WorkTree(root)):
        forge.reporter.warn(f"{name} conflicts: work in by hand, then delete, {', '.join(rejects)}")
    return WorkTree(root)


def rejects_in(tree: WorkTree) -> list[str]:
    return list(filter(None, tree.git("ls-files", "-z", "--others", "*.rej").split("\0")))


def write_recipe(tree: WorkTree, position: Position) -> None:
    below, above = ([_as_listed(c.patch) for c in cs] for cs in (position.below, position.above))
    recipe = {"extends": tree.record().recipe, "patches": [*below, str(tree.root), *above]}
    text = "# Builds this tree as it stands. patch.edit and patch.save write it anew.\n"
    trees.write_whole(tree.root / worktree.RECIPE, (text + yaml.safe_dump(recipe)).encode())


def _as_listed(patch: Patch) -> object:
    path = str(patch.path)
    return {"file": path, **patch.level.as_written()} if patch.level.is_stated else path


def _create(forge: Forge, root: Path, position: Position, record: Record) -> None:
    if not position.own:
        forge.reporter.note(f"{record.name} is a new patch, and goes on top of the stack")
    root.parent.mkdir(parents=True, exist_ok=True)
    with (
        forge.step("Make the work tree"),
        tempfile.TemporaryDirectory(dir=root.parent, prefix=".unfinished-") as scratch,
    ):
        tree = WorkTree(Path(scratch, "tree"))
        tree.root.mkdir()
        tree.create()
        _check_out(tree, position, record)
        tree.root.rename(root)


def _reopen(forge: Forge, tree: WorkTree, position: Position, record: Record) -> None:
    old = tree.record()
    if old.inputs == position.inputs:
        return
    files, head = tree.snapshot(), tree.git("rev-parse", "HEAD")
    is_staged = tree.run("write-tree").stdout.strip() not in (files, tree.files_of(head))
    if (files, head) != (old.saved, old.head) or is_staged or rejects_in(tree):
        forge.reporter.warn(
            "the source or the patches have changed since this tree was opened. It has unsaved "
            "edits, so it stays as it is, and patch.save will merge them"
        )
        return
    with forge.step("Bring the work tree up to date"):
        branch = f"before-{head[:8]}"
        tree.git("branch", "--force", branch, head)
        tree.git("read-tree", files)  # so that saved files which git did not track go too
        _check_out(tree, position, record)
    forge.reporter.note(f"Its earlier commits are on the branch {branch}")


def _check_out(tree: WorkTree, position: Position, record: Record) -> None:
    own, record.base = position.own, commit_below(tree, position)
    commits = commit_patch(tree, own, record.base) if own else None
    tree.git("reset", "--quiet", "--hard", commits[-1] if commits else record.base)
    if own and own.state.status == "conflicts":
        _apply_what_fits(tree, own)
    record.tests = list(own.patch.tests) if own else []
    record.inputs = position.inputs
    record.saved, record.head = tree.snapshot(), tree.git("rev-parse", "HEAD")
    tree.keep(record)


def _apply_what_fits(tree: WorkTree, own: StackedPatch) -> None:
    """A .rej holds only hunks, so one more says why each did not fit."""
    report = [f"What did not fit of {own.patch.name}. Delete each .rej once it is dealt with.\n"]
    for commit in own.commits:
        report.append(history.apply_what_fits(tree, commit))
        tree.git("reset", "--quiet", tree.commit(tree.snapshot(), "HEAD", labelled(commit)))
    (tree.root / CONFLICTS).write_text("\n".join(report))
