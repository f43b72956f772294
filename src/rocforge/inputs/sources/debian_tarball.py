"""The upstream tarball of a Debian source package."""

from collections.abc import Iterator
from pathlib import Path

from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.schema import SourceSpec
from rocforge.inputs.sources.apt import private_apt
from rocforge.inputs.sources.debian_files import Downloader
from rocforge.inputs.sources.mirror import SUITES
from rocforge.store.forge import Forge

# Any suite will do, and a mirror may list a file in one that it serves only in another.
_SUITE_GROUPS = [*([suite, f"{suite}-security"] for suite in reversed(SUITES)), ["sid"]]


def download(forge: Forge, step: Step, spec: SourceSpec) -> Path:
    """From where a lock says that it is, or else from where the mirror lists it today."""
    downloader, problems = Downloader(forge, step), []
    if locked := lock.find_source(spec.sha256, spec.locks):
        try:
            return downloader.download(locked)
        except UnavailableError as problem:
            problems.append(problem)
    try:
        for file in listed(forge, step, spec):
            try:
                return downloader.download(file)
            except UnavailableError as problem:
                problems.append(problem)
    except UnavailableError as problem:
        problems.append(problem)
    raise problems[0]


def listed(forge: Forge, step: Step, spec: SourceSpec) -> Iterator[Package]:
    """The places at which the mirror lists the tarball. There is one, or else this raises."""
    unreadable, is_listed = [], False
    for suites in _SUITE_GROUPS:
        try:
            with private_apt(forge, step, "deb-src", suites) as apt:
                found = [file for file in apt.tarballs(spec.apt) if file.sha256 == spec.sha256]
        except UnavailableError as problem:
            unreadable.append(problem)
        else:
            is_listed |= bool(found)
            yield from found
    if len(unreadable) == len(_SUITE_GROUPS):
        raise UnavailableError(
            f"no lock says where Debian keeps {spec.apt}, and {unreadable[0]}", unreadable[0].hint
        )
    if not is_listed:
        raise UnavailableError(
            f"no Debian suite lists a tarball of {spec.apt} with the sha256 {spec.sha256}",
            "check the recipe's source, or add a url for the same file",
        )
