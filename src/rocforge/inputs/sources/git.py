"""Commits of a git repository, fetched into a bare copy in the store."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from rocforge.core import process
from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.sources import archive, downloads
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

# For work on rocforge's own repositories, whose result a user's settings must not change.
NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C"}
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "rocforge"), ("EMAIL", "rocforge@localhost"))
}
_EVERYTHING = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_FETCHING = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}  # so that git says what follows
_NO_SUCH_NAME = "couldn't find remote ref"
_ONLY_BY_NAME = "does not allow request for unadvertised object"
_NO_FILTER = "filtering not recognized by server"
_SIZE_OF_HISTORY = "gigabytes for llvm-project"


def fetch(forge: Forge, url: str, ref: str, may_fetch: bool = True) -> tuple[Path, str]:
    """The bare copy, and the commit that `ref` names. Offline, that is what it named last."""
    whole = forge.store.path(Kind.GIT, _history_key(url))
    if re.fullmatch(r"[0-9a-f]{40}", ref) and whole.exists() and _commit(whole, ref) == ref:
        return whole, ref
    key = key_of(url)
    repository = forge.store.path(Kind.GIT, key)
    local_ref = f"refs/rocforge/{key_of(ref)}"
    is_hash = re.fullmatch(r"[0-9a-fA-F]{7,40}", ref)
    is_settled = is_hash or forge.settings.offline or not may_fetch
    if is_settled and forge.store.has(Kind.GIT, key) and (commit := _commit(repository, local_ref)):
        return repository, commit

    downloads.require_online(forge, f"{url} at {ref}", may_fetch)
    forge.store.ensure(Kind.GIT, key, _create)
    with forge.store.lock(Kind.GIT, key), forge.step(f"Fetch {ref} with git") as step:
        for stale in repository.rglob("*.lock"):  # from a git that was killed
            stale.unlink()
        git_fetch = functools.partial(_fetch, step, repository, url)
        result, wanted = git_fetch("--depth=1", f"+{ref}:{local_ref}"), ref
        if is_hash and _NO_SUCH_NAME in result.stderr:
            wanted = _whole_hash(forge, step, url, ref)
            result = git_fetch("--depth=1", f"+{wanted}:{local_ref}")
        commit = "" if result.exit_code else _commit(repository, local_ref)
        if _ONLY_BY_NAME in result.stderr:
            forge.reporter.warn(
                f"{url} serves no commit by its hash, so all of its history is fetched: "
                f"{_SIZE_OF_HISTORY}. A tag or a branch would spare that"
            )
            git_fetch(f"--depth={2**31 - 1}", *_EVERYTHING)
            if commit := _commit(repository, wanted):
                step.run(_git(repository, "update-ref", local_ref, commit))
        if not commit:
            reason = result.stderr.strip().partition("\n")[0]
            raise UnavailableError(
                f"cannot fetch {ref} from {url}: {reason}", "check the recipe's git and ref"
            )
    return repository, commit


def history(forge: Forge, url: str, refs: Sequence[str]) -> tuple[Path, list[str]]:
    """A copy with all commits, and those that `refs` name. `fetch` keeps a shallow one."""
    key = _history_key(url)
    if not (forge.settings.offline or forge.store.has(Kind.GIT, key)):
        forge.reporter.note(f"All history of {url} is fetched, once: {_SIZE_OF_HISTORY}")
    repository = forge.store.ensure(Kind.GIT, key, _create)
    problem = "ROCFORGE_OFFLINE is set"
    if not forge.settings.offline:
        with forge.store.lock(Kind.GIT, key), forge.step("Fetch the history with git") as step:
            git_fetch = functools.partial(_fetch, step, repository, url, "--update-shallow")
            result = git_fetch(*_EVERYTHING, "+refs/remotes/*:refs/remotes/*")
            if result.exit_code:
                reason = result.stderr.strip().partition("\n")[0]
                raise UnavailableError(f"cannot fetch {url}: {reason}", "check the recipe's git")
            git_fetch("+HEAD:refs/rocforge/HEAD")
            step.run(_git(repository, "symbolic-ref", "HEAD", "refs/rocforge/HEAD"))
            for ref in refs:
                if re.fullmatch(r"[0-9a-f]{40}", ref) and not _commit(repository, ref):
                    git_fetch(f"+{ref}:refs/rocforge/{ref}")  # on no branch, as in a pull request
        problem = "it is no commit, tag or branch there"
    commits = [_commit(repository, ref) for ref in refs]
    if "" in commits:
        raise UnavailableError(f"cannot find {refs[commits.index('')]} in {url}: {problem}")
    return repository, commits


def unpack(
    step: Step,
    repository: Path,
    commit: str,
    parts: Sequence[str],
    target: Path,
    without: Sequence[str] = (),
) -> None:
    listing = _git(repository, "ls-tree", "-z", "-t", "--name-only", commit, "--", *parts)
    listed = step.run(listing, log_output=False).stdout.split("\0")
    if present := [part for part in parts if part in listed]:
        tarball = target / ".export.tar"
        export = ["-c", "core.autocrlf=false", "archive", "--prefix=tree/", f"--output={tarball}"]
        left_out = [f":(exclude){folder}" for folder in without]
        step.run(_git(repository, *export, commit, "--", *present, *left_out))
        archive.unpack(step, tarball, present, target)
        tarball.unlink()


def _whole_hash(forge: Forge, step: Step, url: str, short: str) -> str:
    """A server cannot be asked for a short hash, so it is looked up among all of its commits."""
    for at_hand in (Path(url, ".git"), Path(url), forge.store.path(Kind.GIT, _history_key(url))):
        if os.path.isdir(at_hand) and (commit := _commit(at_hand, short)):  # noqa: PTH112
            return commit

    def watch(line: str) -> None:
        if _NO_FILTER in line:
            forge.reporter.warn(f"the server sends every file's history too: {_SIZE_OF_HISTORY}")

    forge.reporter.warn(
        f"{short} is a short hash, so the list of all commits of {url} is fetched to find it. "
        "All 40 digits would spare that"
    )
    with forge.store.scratch() as commits:
        clone = ["git", "clone", "--bare", "--filter=tree:0", "--", url, str(commits)]
        if (result := step.run(clone, env=_FETCHING, on_line=watch, check=False)).exit_code:
            reason = result.stderr.strip().rpartition("\n")[2]
            raise UnavailableError(f"cannot fetch {url}: {reason}", "check the recipe's git")
        commit = _commit(commits, short)
    if not commit:
        raise UnavailableError(
            f"cannot fetch {short} from {url}: no commit of its branches and tags starts so, "
            "or several do",
            "give all 40 digits",
        )
    forge.reporter.note(f"{short} is {commit}")
    return commit


def _fetch(step: Step, repository: Path, url: str, option: str, *refspecs: str) -> process.Result:
    command = _git(repository, "fetch", option, "--", url, *refspecs)
    return step.run(command, env=_FETCHING, check=False)


def _history_key(url: str) -> str:
    return key_of(url, "history")


def _create(folder: Path) -> None:
    process.run(["git", "init", "--quiet", "--bare", folder])


def _git(repository: Path, *arguments: str) -> list[str]:
    return ["git", f"--git-dir={repository}", *arguments]


def _commit(repository: Path, ref: str) -> str:
    arguments = ["rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}"]
    result = process.run(_git(repository, *arguments), check=False)
    return "" if result.exit_code else result.stdout.strip()
