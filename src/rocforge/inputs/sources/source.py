"""Gets a recipe's source from the first place that has it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources import debian_tarball, downloads, folder, git
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind


@dataclass(frozen=True)
class Source:
    spec: SourceSpec
    identity: str  # a tarball's sha256, a commit, or the digest of a folder
    location: Path
    files: Mapping[str, object] = field(default_factory=dict, repr=False)  # of a folder


def fetch(
    forge: Forge, specs: Sequence[SourceSpec], may_fetch: bool = True, what: str = "the source"
) -> Source:
    if not specs:
        raise UsageError("the recipe has no source", "add the one that its base was built from")
    problems = []
    for spec in specs:
        try:
            return _fetch_one(forge, spec, may_fetch, what)
        except UnavailableError as problem:
            problems.append(problem)
            if may_fetch and len(problems) < len(specs):
                forge.reporter.warn(f"{problem}; trying the next source")
    raise UnavailableError("\n".join(map(str, problems)), problems[0].hint)


def pinned_identity(specs: Sequence[SourceSpec]) -> str:
    """Names tarballs for a key, by their hashes. Empty if the source must be looked at."""
    is_pinned = all(spec.sha256 for spec in specs)
    return " ".join(dict.fromkeys(spec.sha256 for spec in specs)) if is_pinned else ""


def _fetch_one(forge: Forge, spec: SourceSpec, may_fetch: bool, what: str) -> Source:
    if spec.git:
        repository, commit = git.fetch(forge, spec.git, spec.ref, may_fetch)
        return Source(spec, commit, repository)
    if spec.path:
        root = Path(spec.path)
        if not root.is_dir():
            raise UnavailableError(f"there is no folder {root}", "check the recipe's source")
        files = folder.survey(root)
        return Source(spec, folder.identity(files), root, files)
    if not downloads.is_stored(forge, spec.sha256):
        downloads.require_online(forge, str(spec), may_fetch)
    tarball = downloads.ensure(forge, spec.sha256, str(spec), lambda: _download(forge, spec, what))
    return Source(spec, spec.sha256, tarball)


def _download(forge: Forge, spec: SourceSpec, what: str) -> Path:
    partial = forge.store.folder(Kind.PARTIAL) / spec.sha256
    with forge.step(f"Download {what}") as step:
        if spec.apt:
            return debian_tarball.download(forge, step, spec)
        from rocforge.inputs.sources import url

        return url.download(step, spec.url, spec.sha256, partial)
