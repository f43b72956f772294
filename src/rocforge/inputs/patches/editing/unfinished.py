"""Finds work that git has put aside, which a patch made of the tree's files would lack."""

from rocforge.core.errors import UsageError
from rocforge.inputs.patches.worktree import WorkTree

# What git keeps in .git while a command is paused. `git am` shares its folder with a rebase.
_PAUSED = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
}


def require_none(tree: WorkTree) -> str:
    """Raises unless the tree's files have all of its work. Returns the branch that it is on."""
    git_folder, last = tree.root / ".git", tree.record().branch
    command = next((name for file, name in _PAUSED.items() if (git_folder / file).exists()), "")
    if command:
        raise _refusal(
            tree,
            f"is in the middle of `git {command}`",
            f"end it with `git {command} --continue` or `git {command} --abort`",
        )
    if (git_folder / "BISECT_START").exists():
        raise _refusal(tree, "is in the middle of `git bisect`", "end it with `git bisect reset`")
    if tree.git("ls-files", "--unmerged"):
        raise _refusal(tree, "has an unfinished merge", "resolve it and `git add`")
    if tree.git("stash", "list"):
        raise _refusal(
            tree,
            "has stashed changes",
            "`git stash pop` to have them in the patch, or `git stash drop`",
        )
    branch = tree.git("branch", "--show-current")
    if not branch:
        raise _refusal(
            tree,
            "is on no branch",
            f"go back with `git switch {last}`, or go on from here with `git switch -C {last}`",
        )
    if tree.git("for-each-ref", "--no-merged=HEAD", f"refs/heads/{last}"):
        raise _refusal(
            tree,
            f"is on the branch {branch}, which lacks commits of {last}",
            f"`git switch {last}` or `git merge {last}`, or give them up: `git branch -D {last}`",
        )
    return branch


def _refusal(tree: WorkTree, problem: str, way_out: str) -> UsageError:
    return UsageError(f"{tree.root} {problem}, so nothing was saved", f"{way_out}, and save again")
