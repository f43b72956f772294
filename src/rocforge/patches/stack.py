"""Applies patches in order to a clone of the source, and tells how each one fared."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec

from rocforge import process, sources
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.patches import Patch
from rocforge.store import trees
from rocforge.store.keys import key_of

_LOGIC_VERSION = 1
_PARTS_THAT_MLIR_NEEDS = {"cmake", "mlir"}
_LARGE_TEST_SUITES = ("clang/test", "lld/test", "llvm/test")  # four fifths of the files

# Inside a repository `git apply` silently skips files, and a user's settings change its result.
_PLAIN_GIT = {
    "GIT_DIR": os.devnull,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "LC_ALL": "C",
}


class PatchState(msgspec.Struct):
    name: str
    status: Literal["applies", "upstream", "conflicts", "not-applicable"]
    detail: str = ""


@dataclass(frozen=True)
class PatchedSource:
    pristine: Path
    tree: Path
    states: list[PatchState]

    def require_no_conflicts(self) -> None:
        for state in self.states:
            if state.status == "conflicts":
                raise UsageError(
                    f"the patch {state.name} does not apply: {state.detail}",
                    "rebase it on this source and the patches before it, or take it off the recipe",
                )


def apply(
    forge: Forge, source: sources.Source, patches: Sequence[Patch], needed: Iterable[str] = ()
) -> PatchedSource:
    """A patch that conflicts is left out whole, so that the later ones still get a verdict.

    The tree has MLIR, what the patches touch, and the `needed` folders.
    """
    names = [*needed, *(name for patch in patches for name in touched_files(patch))]
    parts = _PARTS_THAT_MLIR_NEEDS | {name.partition("/")[0] for name in names}
    unused = [s for s in _LARGE_TEST_SUITES if not any(name.startswith(s) for name in names)]
    pristine = sources.unpack(forge, source, parts, without=unused)

    def make(entry: Path) -> None:
        with forge.step("Apply the patches"):
            trees.clone(pristine, entry / "tree")
            states = [_apply_one(patch, entry / "tree") for patch in patches]
            trees.seal(entry / "tree")
        (entry / "states.json").write_bytes(msgspec.json.encode(states))

    key = key_of(_LOGIC_VERSION, pristine.name, [(p.name, p.sha256) for p in patches])
    entry = forge.store.ensure("patched", key, make)
    states = msgspec.json.decode((entry / "states.json").read_bytes(), type=list[PatchState])
    return PatchedSource(pristine, entry / "tree", states)


def touched_files(patch: Patch) -> list[str]:
    """The files that a patch changes, with both names of one that it renames."""
    if patch.diff is None:
        return []
    names: set[str] = set()
    for direction in ([], ["--reverse"]):
        result = _git_apply(patch.diff, Path("/"), "--numstat", "-z", *direction)
        if result.exit_code:
            raise UsageError(
                f"{patch.name} is not a valid patch: {_problems(result)}",
                "make it with `git diff` or `git format-patch` at the root of llvm-project",
            )
        names.update(row.split("\t", 2)[2] for row in result.stdout.split("\0") if row)
    for name in names:
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise UsageError(f"the patch {patch.name} names {name}, which is outside the source")
    return sorted(names)


def _apply_one(patch: Patch, tree: Path) -> PatchState:
    if patch.diff is None:
        return PatchState(patch.name, "not-applicable", "it has no variant for this LLVM version")
    result = _git_apply(patch.diff, tree)
    if not result.exit_code:
        return PatchState(patch.name, "applies")
    if not _git_apply(patch.diff, tree, "--reverse", "--check").exit_code:
        return PatchState(patch.name, "upstream", "the source already has this change")
    return PatchState(patch.name, "conflicts", _problems(result))


def _git_apply(diff: bytes, tree: Path, *options: str) -> process.Result:
    command = ["git", "apply", "--whitespace=nowarn", *options]
    result = process.run(command, cwd=tree, env=_PLAIN_GIT, stdin=[diff], check=False)
    if result.exit_code < 0 or result.ran_out_of_disk:  # must not be stored as a conflict
        raise process.CommandError(result)
    return result


def _problems(result: process.Result) -> str:
    lines = (line for line in result.stderr.splitlines() if not line.endswith("does not apply"))
    return "; ".join(line.removeprefix("error: ") for line in lines)
