"""Turns a recipe's lock into packages, allowing for a mirror that has moved on."""

import platform
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

from rocforge.bases.debian import substitutes
from rocforge.core import host
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import downloads, mirror
from rocforge.inputs.sources.apt import Apt, Stanza, private_apt
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest
from rocforge.store.kinds import Kind

T = TypeVar("T")

HIP = ("libamdhip64-dev", "libamdhip64-5")  # for the ROCm runner, where there is no ROCm


class WithdrawnError(UnavailableError):
    """The mirror no longer has a package that was chosen earlier. The choice is now forgotten."""


def llvm_names(major: str) -> list[str]:
    templates = """
        clang-{0} clang-tools-{0} libclang-common-{0}-dev libclang-cpp{0} libllvm{0} libmlir-{0}
        libmlir-{0}-dev lld-{0} llvm-{0} llvm-{0}-dev llvm-{0}-linker-tools llvm-{0}-runtime
        llvm-{0}-tools mlir-{0}-tools
    """
    return templates.format(major).split()


def package_of(stanza: Stanza) -> Package:
    return Package(stanza["Package"], stanza["Version"], stanza["SHA256"])


def release_of(version: str) -> str:
    """`1:22.1.8-1~deb12u1` is a revision of the release 22.1.8."""
    return re.sub(r"^\d+:|-[^-]*$", "", version)


def select(
    forge: Forge,
    recipe: Recipe,
    without: Collection[str] = (),
    only: Collection[str] = (),
    may_fetch: bool = True,
) -> list[Package]:
    """The locked packages, or what the mirror has in their place.

    Only a download shows what a mirror really serves. But where the store or the shared cache
    remembers the choice, nothing is downloaded until `files` is called.
    """
    _require_suitable_host()
    suite = mirror.host_suite()
    pinned = [p for p in lock.load(recipe).suites.get(suite, []) if p.name not in without]
    pinned = [p for p in pinned if p.name in only or not only]
    if not pinned:
        raise UsageError(
            f"the lock of {recipe.name} has no packages for Debian {suite}",
            "run `rocforge fetch --update-lock`",
        )

    def known() -> list[Package]:
        if _are_stored(forge, pinned):
            return pinned
        choice = substitutes.recall(forge, pinned, may_fetch)
        is_allowed = set(choice) == set(pinned) or not forge.settings.locked
        return choice if is_allowed and _can_stand_in(choice, pinned, recipe) else []

    if not (selected := known()):
        downloads.require_online(forge, f"the base of {recipe.name}", may_fetch)
        with forge.store.lock(Kind.SUBSTITUTES, substitutes.key(pinned)):
            selected = known() or _download(forge, recipe, suite, pinned)
            substitutes.remember(forge, pinned, selected)
    if may_fetch:
        substitutes.remember(forge, pinned, selected)
        if others := [f"{p.name} {p.version}" for p in selected if p not in pinned]:
            forge.reporter.warn(f"the mirror lacks locked packages; using {', '.join(others)}")
    return selected


def files(forge: Forge, selected: Sequence[Package]) -> list[Path]:
    """The packages' files, checked, and downloaded where they are missing or damaged."""
    if missing := [p for p in selected if not forge.store.has(Kind.DOWNLOADS, p.sha256)]:
        downloads.require_online(forge, f"the package {missing[0].name}")
        for package in missing:
            downloads.discard(forge, package.sha256)
        suite = mirror.host_suite()
        with (
            forge.step("Download the base") as step,
            private_apt(forge, step, "deb", [suite, f"{suite}-security"]) as apt,
        ):
            listed = [package_of(s) for s in apt.packages([p.name for p in missing])]
            _fetch(forge, apt, [package for package in missing if package in listed])
        if withdrawn := next((p for p in missing if not _are_stored(forge, [p])), None):
            substitutes.forget(forge, withdrawn)
            raise WithdrawnError(
                f"the mirror no longer has {withdrawn.name} {withdrawn.version}",
                "run the command again, to take what it has now",
            )
    return [downloads.path_of(forge, package.sha256) for package in selected]


def retry_if_withdrawn(forge: Forge, work: Callable[[], T]) -> T:
    """Does `work`, and once more if the packages that it selected have been withdrawn."""
    try:
        return work()
    except WithdrawnError as error:
        forge.reporter.warn(f"{error}; choosing again")
        return work()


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


def _are_stored(forge: Forge, selected: Sequence[Package]) -> bool:
    return all(downloads.is_stored(forge, package.sha256) for package in selected)


def _download(forge: Forge, recipe: Recipe, suite: str, pinned: list[Package]) -> list[Package]:
    with (
        forge.step("Download the base", total=len(pinned)) as step,
        private_apt(forge, step, "deb", [suite, f"{suite}-security"]) as apt,
    ):
        listed = [package_of(s) for s in apt.packages([package.name for package in pinned])]
        _fetch(forge, apt, [package for package in pinned if package in listed])
        llvm = [p for p in pinned if p.name in llvm_names(recipe.spec.major)]
        selected = []
        # LLVM's packages come from one build or not at all.
        for group in (llvm, *([p] for p in pinned if p not in llvm)):
            if not _are_stored(forge, group):
                same_release = recipe.spec.llvm if group is llvm else None
                group = _substitute(forge, apt, group, listed, same_release)
            selected += group
            step.advance(len(group))
    return sorted(selected, key=lambda package: package.name)


def _substitute(
    forge: Forge, apt: Apt, group: list[Package], listed: list[Package], release: str | None
) -> list[Package]:
    lacking = next(package for package in group if not _are_stored(forge, [package]))
    problem = f"the mirror does not have {lacking.name} {lacking.version} as it was locked"
    if forge.settings.locked:
        raise UnavailableError(problem, "drop --locked, or run `rocforge fetch --update-lock`")
    names = {package.name for package in group}
    for version in (p.version for p in listed if p.name == lacking.name):
        other = list(
            {p.name: p for p in listed if p.name in names and p.version == version}.values()
        )
        is_revision = version != lacking.version and release in (None, release_of(version))
        if is_revision and len(other) == len(group):
            _fetch(forge, apt, other)
            if _are_stored(forge, other):
                return other
    raise UnavailableError(
        f"{problem}, nor another revision of it",
        "set ROCFORGE_DEBIAN_MIRROR to a mirror that does, such as a snapshot of the archive",
    )


def _fetch(forge: Forge, apt: Apt, wanted: Sequence[Package]) -> None:
    """Store those of these packages that the mirror really serves."""
    missing = {p.sha256: p for p in wanted if not _are_stored(forge, [p])}
    if missing:
        apt.run("apt-get", "download", *(f"{p.name}={p.version}" for p in missing.values()))
    for file in apt.downloads.glob("*.deb"):
        if (sha256 := file_digest(file)) in missing:
            downloads.ensure(forge, sha256, file.name, file.absolute)
