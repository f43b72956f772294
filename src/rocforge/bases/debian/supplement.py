"""What it takes to relink Debian's LLVM, beside the base itself.

That is Debian's own patches, the archives of lld and of Polly, which is in libLLVM, and the headers
of the libraries that LLVM uses. apt finds them by the version of the base's packages.
"""

import json
import os
import re
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path

from rocforge.bases.base import Changes, cannot_overlay
from rocforge.core import process
from rocforge.core.errors import UnavailableError
from rocforge.core.steps import Step
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.sources import downloads, git, mirror
from rocforge.inputs.sources.apt import Apt, first_problem, private_apt
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind

_LOGIC_VERSION = 1  # raise the overlay's with it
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


def ensure(forge: Forge, major: str, packages: Sequence[Package]) -> Path:
    """A stored folder with patches/, include/ and lib/."""
    version = next(package.version for package in packages if package.name == f"libllvm{major}")

    def make(folder: Path) -> None:
        downloads.require_online(forge, f"Debian's patches to LLVM {major}")
        suite = mirror.host_suite()
        suites = [suite, f"{suite}-security"]
        with forge.step("Download Debian's patches and headers") as step:
            with private_apt(forge, step, "deb deb-src", suites) as apt:
                archives = f"liblld-{major}={version}", f"libpolly-{major}-dev={version}"
                _download(apt, "download", *archives, *_HEADERS)
                _download(apt, "source", "-d", "--diff-only", f"llvm-toolchain-{major}={version}")
                _unpack(step, apt.downloads, folder)
            trees.seal(folder)

    return forge.store.ensure(Kind.BASELINES, key_of(_LOGIC_VERSION, major, version), make)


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


def _download(apt: Apt, *arguments: str) -> None:
    if (result := apt.run("apt-get", *arguments)).exit_code:
        raise UnavailableError(
            f"cannot download what the base was built with: {first_problem(result)}",
            "set ROCFORGE_DEBIAN_MIRROR to a mirror that has the base's own revision",
        )


def _unpack(step: Step, downloaded: Path, folder: Path) -> None:
    root = downloaded / "root"
    for package in sorted(downloaded.glob("*.deb")):
        step.run(["dpkg-deb", "--extract", package, root])
    for headers in (root / "usr/include/x86_64-linux-gnu", root / "usr/include"):
        shutil.copytree(headers, folder / "include", dirs_exist_ok=True)
    for archive in root.glob("usr/lib/llvm-*/lib/*.a"):
        archive.rename(trees.vacate(folder / "lib" / archive.name))
    for library in filter(None, _HEADERS.values()):  # linker scripts, which lead to the base's
        (folder / "lib" / library.rpartition(".")[0]).write_text(f"INPUT({library})\n")
    with tarfile.open(next(downloaded.glob("*.debian.tar.*"))) as packaging:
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
