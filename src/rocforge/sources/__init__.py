"""Gets a recipe's source from the first place that has it, and unpacks the parts that count."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.errors import UnavailableError, UsageError
from rocforge.forge import Forge
from rocforge.progress import Step
from rocforge.recipes.schema import SourceSpec
from rocforge.sources import archive, debian_tarball, downloads, git
from rocforge.store import trees
from rocforge.store.keys import key_of, tree_digest


@dataclass(frozen=True)
class Source:
    spec: SourceSpec
    identity: str  # a tarball's sha256, a commit, or the digest of a folder
    location: Path


def fetch(forge: Forge, specs: Sequence[SourceSpec]) -> Source:
    problems = []
    for spec in specs:
        try:
            return _fetch_one(forge, spec)
        except UnavailableError as problem:
            problems.append(problem)
            if len(problems) < len(specs):
                forge.reporter.warn(f"{problem}; trying the next source")
    raise UnavailableError("\n".join(map(str, problems)), problems[0].hint)


def identity(forge: Forge, specs: Sequence[SourceSpec]) -> str:
    """Names the source for a key. Tarballs are named by their hashes, with no download."""
    if all(spec.sha256 for spec in specs):
        return " ".join(dict.fromkeys(spec.sha256 for spec in specs))
    return fetch(forge, specs).identity


def unpack(forge: Forge, source: Source, parts: Iterable[str], without: Iterable[str] = ()) -> Path:
    """A stored tree with those of these files and folders that the source has."""
    named = set(parts)
    wanted = sorted(part for part in named if not _is_below(part, named))
    unwanted = sorted(folder for folder in without if _is_below(folder, wanted))

    def make(tree: Path) -> None:
        with forge.step("Unpack the source") as step:
            _unpack_into(step, source, wanted, unwanted, tree)
        if not any(tree.iterdir()):
            raise UsageError(
                f"{source.spec} has none of {', '.join(wanted)}",
                "name the root of an llvm-project tree",
            )
        trees.seal(tree)

    return forge.store.ensure("sources", key_of(source.identity, wanted, *unwanted), make)


def _is_below(name: str, folders: Iterable[str]) -> bool:
    return any(name.startswith(f"{folder}/") for folder in folders)


def _fetch_one(forge: Forge, spec: SourceSpec) -> Source:
    if spec.git:
        repository, commit = git.fetch(forge, spec.git, spec.ref)
        return Source(spec, commit, repository)
    if spec.path:
        folder = Path(spec.path)
        if not folder.is_dir():
            raise UnavailableError(f"there is no folder {folder}", "check the recipe's source")
        return Source(spec, tree_digest(folder), folder)
    tarball = downloads.ensure(forge, spec.sha256, str(spec), lambda: _download(forge, spec))
    return Source(spec, spec.sha256, tarball)


def _download(forge: Forge, spec: SourceSpec) -> Path:
    partial = forge.store.folder("partial") / spec.sha256
    with forge.step("Download the source") as step:
        if spec.apt:
            return debian_tarball.download(forge, step, spec.apt, spec.sha256, partial)
        from rocforge.sources import url  # requests is slow to import

        return url.download(step, spec.url, spec.sha256, partial)


def _unpack_into(
    step: Step, source: Source, parts: Sequence[str], without: Sequence[str], tree: Path
) -> None:
    if source.spec.git:
        git.unpack(step, source.location, source.identity, parts, tree, without)
    elif source.spec.path:
        for name in trees.walk(source.location):
            if (name in parts or _is_below(name, parts)) and not _is_below(name, without):
                copy = trees.vacate(tree / name)
                shutil.copy(source.location / name, copy, follow_symlinks=False)
    else:
        archive.unpack(step, source.location, parts, tree, without)
