"""A recipe's source and patches as commits, and commits as a patch file."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rocforge.core.errors import UsageError
from rocforge.inputs import patches, sources
from rocforge.inputs.patches import applying, diffs, fitting, stack
from rocforge.inputs.patches.diffs import Commit
from rocforge.inputs.patches.stack import PatchedSource, StackedPatch
from rocforge.inputs.patches.worktree import WorkTree
from rocforge.inputs.recipes.recipe import PATCH_SUFFIXES, Recipe, is_path
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of

_NO_DESCRIPTION = "A patch without a description"


@dataclass(frozen=True)
class Position:
    """Where a patch stands in a recipe's stack. One that the recipe does not list goes on top."""

    source: PatchedSource
    below: list[StackedPatch]
    own: StackedPatch | None  # None for a new patch
    above: list[StackedPatch]
    is_listed: bool

    @classmethod
    def find(cls, forge: Forge, recipe: Recipe, name: str, folders: Sequence[str]) -> "Position":
        listed = patches.load(recipe)
        names = [patch.name for patch in listed]
        if names.count(name) > 1:
            raise UsageError(f"{recipe.path} has several patches named {name}", "rename one")
        if name not in names:
            if not re.fullmatch(r"\w[\w.+-]{0,99}", name) or is_path(name, PATCH_SUFFIXES):
                raise UsageError(
                    f"{name!r} cannot be the name of a patch",
                    "use letters, digits and dashes; a patch file goes by its name without suffix",
                )
            if folder := recipe.project.patch_folders().get(name):
                listed.append(patches.read(folder))
        source = stack.apply(forge, sources.fetch(forge, recipe.spec.source), listed, folders)
        at = [*names, name].index(name)
        below, own = source.stacked[:at], next(iter(source.stacked[at:]), None)
        dataclasses.replace(source, stacked=below).require_no_conflicts()
        if own and own.state.is_at_wrong_level:  # its hunks would go into the wrong files
            dataclasses.replace(source, stacked=[own]).require_no_conflicts()
        if own and own.state.status in ("upstream", "not-applicable") and not own.patch.is_empty:
            raise UsageError(
                f"{name} is {own.state.status} for {recipe.name}: {own.state.detail}",
                "edit it with a --recipe that it applies to, or start a patch of another name",
            )
        return cls(source, below, own, source.stacked[at + 1 :], name in names)

    @property
    def inputs(self) -> str:
        """A key for all that a work tree is made of."""
        stacked = [*self.below, *filter(None, [self.own])]
        return key_of(self.source.pristine.name, [each.patch.sha256 for each in stacked])


def commit_below(tree: WorkTree, position: Position) -> str:
    """The source, and on it the patches below. Returns the last commit."""
    pristine = position.source.pristine
    ref = f"refs/rocforge/{pristine.name}"
    if tree.run("rev-parse", "--verify", ref).exit_code:
        with tree.own_index() as env:
            as_one_pack = ["-c", "core.bigFileThreshold=1", "-c", "pack.compression=1"]
            env |= {"GIT_WORK_TREE": str(pristine)}
            tree.git(*as_one_pack, "add", "--all", "--force", env=env)
            files = tree.git("write-tree", env=env)
        tree.git("update-ref", ref, tree.commit(files, None, Commit(b"", "The recipe's source")))
    tip = tree.git("rev-parse", ref)
    for each in position.below:
        tip = [tip, *commit_patch(tree, each, tip)][-1]
    return tip


def commit_patch(tree: WorkTree, each: StackedPatch, onto: str) -> list[str]:
    """The patch's commits, or none unless all of them apply."""
    made = [onto]
    for commit in each.commits if each.state.status == "applies" else ():
        fits = fitting.fit(commit.diff, functools.partial(tree.read, made[-1]))
        if any(map(applying.unmet, fits)):
            return []
        if not (files := tree.applied(b"".join(fit.diff for fit in fits), made[-1])):
            return []
        made.append(tree.commit(files, made[-1], labelled(commit)))
    return made[1:]


def apply_what_fits(tree: WorkTree, commit: Commit) -> str:
    """Applies to the tree's files each hunk whose place is certain, and reports on the others.

    Those that are still to be worked in go to a .rej beside their file.
    """
    report = []
    for fit in fitting.fit(commit.diff, functools.partial(tree.read, tree.snapshot())):
        report += [f"{conflict}\n" for conflict in applying.unmet(fit)]
        rejected = [conflict.hunk for conflict in fit.conflicts]
        if fit.diff:
            result = tree.run("apply", "--whitespace=nowarn", stdin=fit.diff)
            if result.exit_code:
                report.append(result.stderr)
                rejected = [0]
        hunks = [h for n, h in enumerate(fit.file.hunks, 1) if n in rejected or 0 in rejected]
        reject = tree.root / f"{fit.file.new or fit.file.old}.rej"
        if hunks and reject.parent.resolve().is_relative_to(tree.root.resolve()):
            earlier = reject.read_bytes() if reject.is_file() else b""
            trees.write_whole(reject, earlier + fit.file.header + b"".join(map(bytes, hunks)))
    return "".join(report)


def labelled(commit: Commit) -> Commit:
    return dataclasses.replace(commit, message=commit.message or _NO_DESCRIPTION)


def is_mailbox(each: StackedPatch) -> bool:
    return len(each.commits) > 1 or any(commit.author for commit in each.commits)


def as_file(tree: WorkTree, base: str, commits: Sequence[str], as_mailbox: bool) -> bytes:
    diff = tree.diff(base, commits[-1])
    if as_mailbox:
        options = ["--zero-commit", "--no-signature", "--binary"]
        text = tree.output_of("format-patch", *options, f"{base}..{commits[-1]}")
    else:
        message = tree.described(commits[0]).message
        text = (b"" if message == _NO_DESCRIPTION else f"{message}\n\n".encode()) + diff

    # A message that quotes a diff would be read as part of the patch.
    files: str | None = base
    for commit in diffs.commits(text):
        files = files and tree.applied(commit.diff, files)
    return text if files == tree.files_of(commits[-1]) else diff
