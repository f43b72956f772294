"""Commits of a git repository, fetched into a bare copy in the store."""

import re
from collections.abc import Sequence
from pathlib import Path

from rocforge import process
from rocforge.errors import UnavailableError
from rocforge.forge import Forge
from rocforge.progress import Step
from rocforge.sources import archive, downloads
from rocforge.store.keys import key_of


def fetch(forge: Forge, url: str, ref: str) -> tuple[Path, str]:
    """The bare copy, and the commit that `ref` names. Offline, that is what it named last."""
    key = key_of(url)
    repository = forge.store.ensure("git", key, _create)
    local_ref = f"refs/rocforge/{key_of(ref)}"
    is_hash = re.fullmatch(r"[0-9a-fA-F]{7,40}", ref)
    if (is_hash or forge.settings.offline) and (commit := _commit(repository, local_ref)):
        return repository, commit

    downloads.require_online(forge, f"{url} at {ref}")
    with forge.store.lock("git", key), forge.step(f"Fetch {ref} with git") as step:
        for stale in repository.rglob("*.lock"):  # from a git that was killed
            stale.unlink()

        def git_fetch(depth: int, *refspecs: str) -> process.Result:
            command = _git(repository, "fetch", f"--depth={depth}", "--", url, *refspecs)
            return step.run(command, env={"GIT_TERMINAL_PROMPT": "0"}, check=False)

        result = git_fetch(1, f"+{ref}:{local_ref}")
        commit = "" if result.exit_code else _commit(repository, local_ref)
        if not commit and is_hash:  # a server cannot be asked for a short hash
            git_fetch(2**31 - 1, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            if commit := _commit(repository, ref):
                step.run(_git(repository, "update-ref", local_ref, commit))
        if not commit:
            reason = result.stderr.strip().partition("\n")[0]
            raise UnavailableError(
                f"cannot fetch {ref} from {url}: {reason}", "check the recipe's git and ref"
            )
    return repository, commit


def unpack(
    step: Step,
    repository: Path,
    commit: str,
    parts: Sequence[str],
    target: Path,
    without: Sequence[str] = (),
) -> None:
    listed = step.run(_git(repository, "ls-tree", "-z", "--name-only", commit)).stdout.split("\0")
    if present := [part for part in parts if part in listed]:
        tarball = target / ".export.tar"
        export = ["-c", "core.autocrlf=false", "archive", "--prefix=tree/", f"--output={tarball}"]
        left_out = [f":(exclude){folder}" for folder in without]
        step.run(_git(repository, *export, commit, "--", *present, *left_out))
        archive.unpack(step, tarball, present, target)
        tarball.unlink()


def _create(folder: Path) -> None:
    process.run(["git", "init", "--quiet", "--bare", folder])


def _git(repository: Path, *arguments: str) -> list[str]:
    return ["git", f"--git-dir={repository}", *arguments]


def _commit(repository: Path, ref: str) -> str:
    command = _git(repository, "rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}")
    return process.run(command, check=False).stdout.strip()
