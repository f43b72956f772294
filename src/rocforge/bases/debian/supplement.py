"""What it takes to relink Debian's LLVM, beside the base itself.

That is Debian's own patches, the archives of lld and of Polly, which is in libLLVM, the headers of
the libraries that LLVM uses, and the suite's C library. With that, an overlay reads nothing of the
host, and runs wherever its base does.
"""

import json
import os
import re
import shutil
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocforge.bases.base import Changes, cannot_overlay
from rocforge.bases.debian import c_library, deb, packages
from rocforge.core import process
from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.recipes import lock
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.sources import downloads, git
from rocforge.inputs.sources.apt import Apt, private_apt
from rocforge.inputs.sources.debian_files import Downloader
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

_LOGIC_VERSION = 2  # raise the overlay's with it
# A package of headers, and the library of the base that it is for. libxml2's include ICU's.
_HEADERS = {
    "libcurl4-openssl-dev": "libcurl.so.4",
    "libedit-dev": "libedit.so.2",
    "libffi-dev": "libffi.so.8",
    "libicu-dev": "",
    "libpfm4-dev": "libpfm.so.4",
    "libxml2-dev": "libxml2.so.2",
    "libz3-dev": "libz3.so.4",
    "libzstd-dev": "libzstd.so.1",
    "zlib1g-dev": "libz.so.1",
}
_PATCHED_FILE = re.compile(rb"^\+\+\+ [^/\s]+/(\S+)", re.MULTILINE)


def ensure(forge: Forge, recipe: Recipe, base: Sequence[Package]) -> Path:
    """A stored folder with patches/, include/, lib/ and sysroot/."""
    major = recipe.spec.major

    def make(folder: Path) -> None:
        files = _download(forge, recipe, base)
        with forge.step("Unpack Debian's patches and headers") as step:
            with forge.store.scratch() as scratch:
                _unpack(step, files, scratch, folder)
            trees.seal(folder)

    key = key_of(_LOGIC_VERSION, major, _revision(major, base), packages.suite_of(base))
    return forge.store.ensure(Kind.BASELINES, key, make)


def listed(apt: Apt, major: str, base: Sequence[Package]) -> list[Package]:
    """The supplement's files as the mirror lists them, for the revision that the base is."""
    revision, names = _revision(major, base), [f"liblld-{major}", f"libpolly-{major}-dev"]
    archives = {s["Package"]: s for s in apt.packages(names) if s["Version"] == revision}
    of_source = re.sub(r"\+b\d+$", "", revision)  # a rebuild has no source of its own
    packaging = apt.tarballs(f"llvm-toolchain-{major}", "debian")
    packaging = [file for file in packaging if file.version == of_source][:1]
    if not packaging or len(archives) < len(names):
        raise UnavailableError(
            f"the mirror does not list all that LLVM {revision} was built with",
            apt.warning or "set ROCFORGE_DEBIAN_MIRROR to a mirror that has that revision",
        )
    others = map(apt.steadiest, (*_HEADERS, *c_library.SYSROOT_PACKAGES))
    files = [*packaging, *map(apt.file_of, (*archives.values(), *others))]
    return sorted(files, key=lambda file: file.name)


def changes(forge: Forge, supplement: Path, pristine: Path) -> Changes:
    """The files of `pristine` that Debian's patches change."""

    def make(folder: Path) -> None:
        series = (supplement / "patches/series").read_text().splitlines()
        names = [words[0] for line in series if (words := line.partition("#")[0].split())]
        touched = [
            _apply(supplement / "patches" / name, pristine, folder / "files") for name in names
        ]
        (folder / "names.json").write_text(json.dumps(sorted(set().union(*touched))))
        trees.seal(folder)

    folder = forge.store.ensure(Kind.PATCHED, key_of(supplement.name, pristine.name), make)
    files = {
        name: folder / "files" / name for name in json.loads((folder / "names.json").read_text())
    }
    return {name: file if file.exists() else None for name, file in files.items()}


def _revision(major: str, base: Sequence[Package]) -> str:
    return next(package.version for package in base if package.name == f"libllvm{major}")


def _locked(recipe: Recipe, base: Sequence[Package]) -> list[Package]:
    """Empty if no lock has it: the recipe's is of format 1, or the base is a substitute."""
    major, suite = recipe.spec.major, packages.suite_of(base)
    for each in (lock.load(recipe), *lock.bundled_locks()):
        pinned = each.supplements.get(suite, [])
        if any((p.name, p.version) == (f"liblld-{major}", _revision(major, base)) for p in pinned):
            return pinned
    return []


def _download(forge: Forge, recipe: Recipe, base: Sequence[Package]) -> dict[Package, Path]:
    """The locked files or, for those that can be had nowhere, what the mirror lists today."""
    wanted, suite = _locked(recipe, base), packages.suite_of(base)
    if not wanted or not all(downloads.is_stored(forge, file.sha256) for file in wanted):
        downloads.require_online(forge, f"Debian's patches to LLVM {recipe.spec.major}")
        with forge.step("Download Debian's patches and headers") as step:
            problems = Downloader(forge, step).store(wanted)
            if problems and forge.settings.locked:
                raise next(iter(problems.values()))
            if problems or not wanted:
                try:
                    with private_apt(
                        forge, step, "deb deb-src", [suite, f"{suite}-security"]
                    ) as apt:
                        today = listed(apt, recipe.spec.major, base)
                except UnavailableError as unlisted:
                    raise next(iter(problems.values()), unlisted) from None
                at_hand = {file.name: file for file in wanted if file not in problems}
                wanted = [at_hand.get(file.name, file) for file in today]
    return dict(zip(wanted, packages.files(forge, wanted), strict=True))


def _unpack(step: Step, files: Mapping[Package, Path], scratch: Path, folder: Path) -> None:
    root, system = scratch / "root", scratch / "system"
    for package, file in files.items():
        if package.path.endswith(".deb"):
            deb.extract(step, file, system if package.name in c_library.SYSROOT_PACKAGES else root)
        else:
            _take_patches(file, folder)
    c_library.make_sysroot(system, folder / "sysroot")
    for headers in (root / "usr/include/x86_64-linux-gnu", root / "usr/include"):
        shutil.copytree(headers, folder / "include", dirs_exist_ok=True)
    for archive in root.glob("usr/lib/llvm-*/lib/*.a"):
        archive.rename(trees.vacate(folder / "lib" / archive.name))
    for library in filter(None, _HEADERS.values()):  # linker scripts, which lead to the base's
        (folder / "lib" / library.rpartition(".")[0]).write_text(f"INPUT({library})\n")


def _take_patches(tarball: Path, folder: Path) -> None:
    with tarfile.open(tarball) as packaging:
        for member in packaging:
            name = os.path.normpath(member.name)
            if name.startswith("debian/patches/") and (file := packaging.extractfile(member)):
                trees.vacate(folder / name.removeprefix("debian/")).write_bytes(file.read())


def _apply(patch: Path, pristine: Path, files: Path) -> set[str]:
    """Applies the part of a patch that concerns folders which `pristine` has."""
    named = map(os.fsdecode, _PATCHED_FILE.findall(patch.read_bytes()))
    names = {name for name in named if (pristine / name).parent.is_dir()}
    for name in names:
        if (pristine / name).is_file() and not (files / name).exists():
            trees.share(pristine / name, trees.vacate(files / name))
    if names:
        files.mkdir(exist_ok=True)
        command = ["git", "apply", "--whitespace=nowarn", *(f"--include={name}" for name in names)]
        env = git.NO_SETTINGS | {"GIT_DIR": os.devnull}
        if process.run([*command, patch], cwd=files, env=env, check=False).exit_code:
            raise cannot_overlay(f"Debian's own {patch.name} does not apply to the source")
    return names
