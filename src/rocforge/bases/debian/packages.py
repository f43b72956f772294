"""Turns a recipe's lock into packages in the store."""

import platform
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

from rocforge.bases.debian import substitutes
from rocforge.core import host
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.core.steps import Step
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import downloads, mirror
from rocforge.inputs.sources.apt import private_apt
from rocforge.inputs.sources.debian_files import Downloader
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind

T = TypeVar("T")

# Of the GCC that each suite's LLVM was built with: the licence, start files and C++ headers.
GCC = {
    "bookworm": ("gcc-12-base", "libgcc-12-dev", "libstdc++-12-dev"),
    "trixie": ("gcc-14-base", "libgcc-14-dev", "libstdc++-14-dev"),
}
_HIP = ("libamdhip64-dev", "libamdhip64-5")  # in locks of format 1, but no part of a base


class WithdrawnError(UnavailableError):
    """A package that was chosen earlier can no longer be had. The choice is now forgotten."""


def llvm_names(major: str) -> list[str]:
    templates = """
        clang-{0} clang-tools-{0} libclang-common-{0}-dev libclang-cpp{0} libllvm{0} libmlir-{0}
        libmlir-{0}-dev lld-{0} llvm-{0} llvm-{0}-dev llvm-{0}-linker-tools llvm-{0}-runtime
        llvm-{0}-tools mlir-{0}-tools
    """
    return templates.format(major).split()


def release_of(version: str) -> str:
    """`1:22.1.8-1~deb12u1` is a revision of the release 22.1.8."""
    return re.sub(r"^\d+:|-[^-]*$", "", version)


def suite_of(selected: Sequence[Package]) -> str:
    """The suite of a whole base."""
    return next(suite for suite in GCC if any(p.name in GCC[suite] for p in selected))


def select(
    forge: Forge,
    recipe: Recipe,
    without: Collection[str] = (),
    may_fetch: bool = True,
) -> list[Package]:
    """The locked packages or, if they can be had nowhere, what the mirror has in their place.

    Only a download shows what can be had. But where the store or the shared cache remembers the
    choice, nothing is downloaded until `files` is called.
    """
    _require_suitable_host()
    candidates = {
        suite: [p for p in pinned if p.name not in without]
        for suite, pinned in _locked(recipe).items()
    }
    for pinned in candidates.values():
        if selected := _known(forge, recipe, pinned, may_fetch):
            break
    else:
        downloads.require_online(forge, f"the base of {recipe.name}", may_fetch)
        pinned, selected = _download_either(forge, recipe, candidates)
    if may_fetch:
        substitutes.remember(forge, pinned, selected)
        if others := [str(p) for p in selected if p.sha256 not in _hashes(pinned)]:
            forge.reporter.warn(f"the mirror lacks locked packages; using {', '.join(others)}")
    return selected


def files(forge: Forge, selected: Sequence[Package]) -> list[Path]:
    """The packages' files, checked, and downloaded where they are missing or damaged."""
    if missing := [p for p in selected if not forge.store.has(Kind.DOWNLOADS, p.sha256)]:
        downloads.require_online(forge, f"the package {missing[0].name}")
        for package in missing:
            downloads.discard(forge, package.sha256)
        with forge.step("Download Debian's packages") as step:
            if problems := Downloader(forge, step).store(missing):
                package, problem = next(iter(problems.items()))
                was_chosen = substitutes.forget(forge, package)
                raise WithdrawnError(str(problem), problem.hint) if was_chosen else problem
    return [downloads.path_of(forge, package.sha256) for package in selected]


def retry_if_withdrawn(forge: Forge, work: Callable[[], T]) -> T:
    """Does `work`, and once more if the packages that it selected have been withdrawn."""
    try:
        return work()
    except WithdrawnError as error:
        forge.reporter.warn(f"{error}\nChoosing the packages again")
        return work()


def _locked(recipe: Recipe) -> dict[str, list[Package]]:
    """By suite, those that run here. The oldest comes first, so that all hosts take the same."""
    suites = lock.load(recipe).suites
    usable = mirror.SUITES[: mirror.SUITES.index(mirror.host_suite()) + 1]
    if found := {suite: _completed(suite, suites[suite]) for suite in usable if suites.get(suite)}:
        return found
    raise UsageError(
        f"the lock of {recipe.name} has no packages for Debian {usable[-1]}",
        "run `rocforge fetch --update-lock`",
    )


def _completed(suite: str, pinned: list[Package]) -> list[Package]:
    """A lock of format 1 has no paths, dates or C++ library. The bundled locks lend theirs."""
    if all(package.path for package in pinned):
        return pinned
    bundled = [p for each in lock.bundled_locks() for p in each.suites.get(suite, [])]
    by_hash = {package.sha256: package for package in bundled}
    by_name = {package.name: package for package in bundled if package.name in GCC[suite]}
    by_name |= {package.name: by_hash.get(package.sha256, package) for package in pinned}
    return [by_name[name] for name in sorted(by_name) if name not in _HIP]


def _known(forge: Forge, recipe: Recipe, pinned: list[Package], may_fetch: bool) -> list[Package]:
    if _are_stored(forge, pinned):
        return pinned
    choice = substitutes.recall(forge, pinned, may_fetch)
    is_allowed = _hashes(choice) == _hashes(pinned) or not forge.settings.locked
    if not (is_allowed and _can_stand_in(choice, pinned, recipe)):
        return []
    located = {package.sha256: package for package in pinned if package.path}
    return [located.get(package.sha256, package) for package in choice]


def _can_stand_in(choice: Sequence[Package], pinned: Sequence[Package], recipe: Recipe) -> bool:
    llvm = {release_of(p.version) for p in choice if p.name in llvm_names(recipe.spec.major)}
    same_names = sorted(p.name for p in choice) == sorted(p.name for p in pinned)
    return same_names and llvm <= {recipe.spec.llvm}


def _require_suitable_host() -> None:
    if platform.machine() != "x86_64":
        raise UsageError(
            f"Debian's packages are for x86-64, and this is {platform.machine()}",
            "build from source, with `compiler: gcc` in the recipe",
        )
    if problem := host.glibc_problem():
        raise UsageError(problem, "use --runtime container")


def _hashes(selected: Sequence[Package]) -> set[str]:
    return {package.sha256 for package in selected}


def _are_stored(forge: Forge, selected: Sequence[Package]) -> bool:
    return all(downloads.is_stored(forge, package.sha256) for package in selected)


def _download_either(
    forge: Forge, recipe: Recipe, candidates: dict[str, list[Package]]
) -> tuple[list[Package], list[Package]]:
    """The pins of the first suite that can be had, and what was taken for them.

    A mirror may carry no other suite than the host's own.
    """
    problems = []
    for suite, pinned in candidates.items():
        try:
            with forge.store.lock(Kind.SUBSTITUTES, substitutes.key(pinned)):
                if not (selected := _known(forge, recipe, pinned, may_fetch=False)):
                    with forge.step("Download the base") as step:
                        selected = _download(forge, step, recipe, suite, pinned)
                    substitutes.remember(forge, pinned, selected)
        except UnavailableError as problem:
            problems.append(problem)
        else:
            if problems:
                forge.reporter.warn(f"{problems[0]}\nUsing the packages of Debian {suite}")
            return pinned, selected
    raise problems[-1]


def _download(
    forge: Forge, step: Step, recipe: Recipe, suite: str, pinned: list[Package]
) -> list[Package]:
    downloader = Downloader(forge, step)
    if not (problems := downloader.store(pinned)):
        return pinned
    problem = next(iter(problems.values()))
    try:
        with private_apt(forge, step, "deb", [suite, f"{suite}-security"]) as apt:
            listed = list(map(apt.file_of, apt.packages([package.name for package in pinned])))
    except UnavailableError as unreadable:
        step.log(f"{unreadable}\n")
        raise problem from None

    llvm = [package for package in pinned if package.name in llvm_names(recipe.spec.major)]
    selected = []
    # LLVM's packages come from one build or not at all.
    for group in (llvm, *([package] for package in pinned if package not in llvm)):
        if lacking := [package for package in group if package in problems]:
            offers = _offers(group, listed, recipe.spec.llvm if group is llvm else None)
            if forge.settings.locked:
                offers = [offer for offer in offers if _hashes(offer) == _hashes(group)]
            group = next((offer for offer in offers if not downloader.store(offer)), [])
            if not group:
                raise _without_substitute(forge, problems[lacking[0]], apt.warning)
        selected += group
    return sorted(selected, key=lambda package: package.name)


def _offers(
    group: list[Package], listed: list[Package], release: str | None
) -> list[list[Package]]:
    """The listed revisions of a group of packages: the locked one first, and then the newest."""
    names = {package.name for package in group}
    revisions: dict[str, dict[str, Package]] = {}
    for package in listed:
        if package.name in names and release in (None, release_of(package.version)):
            revisions.setdefault(package.version, {})[package.name] = package
    whole = [list(found.values()) for found in revisions.values() if found.keys() == names]
    # The locked revision with another hash is a damaged file, and no revision.
    whole = [o for o in whole if o[0].version != group[0].version or _hashes(o) == _hashes(group)]
    return sorted(whole, key=lambda offer: _hashes(offer) != _hashes(group))


def _without_substitute(forge: Forge, problem: UnavailableError, warning: str) -> UnavailableError:
    if forge.settings.locked:
        return UnavailableError(
            f"{problem}\n  --locked takes it only as it was locked",
            f"{problem.hint}; or drop --locked, or run `rocforge fetch --update-lock`",
        )
    reason = f"the mirror has no other revision of it{f' ({warning})' if warning else ''}"
    return UnavailableError(f"{problem}\n  {reason}", problem.hint)
