"""The nanobind that a tree's bindings are built with. No installed one is ever used."""

import re
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from rocforge.core import text
from rocforge.core.errors import UnavailableError, UsageError
from rocforge.inputs.sources import downloads, release
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, key_of
from rocforge.store.kinds import Kind

_REQUIREMENTS = "mlir/python/requirements.txt"
_DETECTION = "mlir/cmake/modules/MLIRDetectPythonEnv.cmake"


@dataclass(frozen=True)
class Pin:
    version: str
    sha256: str = ""  # of its wheel, if rocforge knows that version

    def __str__(self) -> str:
        return f"nanobind {self.version}"


# By the first major version of LLVM that each is meant for.
PINS = {
    "22": Pin("2.9.2", "c37957ffd5eac7eda349cff3622ecd32e5ee1244ecc912c99b5bc8188bafd16e"),
    "23": Pin("2.12.0", "a10d3d88e691dcdf22696f9acd893fda3c5a05635763aea238829d274fcad480"),
}


def asked_by(find: release.FindFile) -> Pin:
    """The pin for the tree's release, or any that it accepts, or else the lowest that it names."""
    wanted, major = _requirement(find), release.major_of(release.version_of(find))
    nearest_first = sorted(PINS, key=lambda first: (int(first) > major, abs(int(first) - major)))
    lowest = [spec.version.removesuffix(".*") for spec in wanted if spec.operator[-1] == "="]
    for pin in [*map(PINS.__getitem__, nearest_first), *map(Pin, sorted(lowest, key=Version))]:
        if pin.version in wanted:
            return pin
    raise UsageError(
        f"the source asks for nanobind{wanted}, which names no version to take",
        f"patch {_REQUIREMENTS} to give one with >= or ==",
    )


def _requirement(find: release.FindFile) -> SpecifierSet:
    """What both pip's list and CMake ask for."""

    def read(name: str) -> str:
        return text.decode(file.read_bytes()) if (file := find(name)) and file.is_file() else ""

    detection = read(_DETECTION)
    if re.search(r"find_package\(\s*pybind11\b", detection):
        raise UsageError(
            "this source's Python bindings need pybind11, and rocforge builds only with nanobind",
            "remove `python: true`, or use LLVM 22 or later",
        )
    clauses = re.findall(r"(?m)^nanobind\s*([<>=~!][^#;\r\n]*)", read(_REQUIREMENTS))
    clauses += [
        f">={v}" for v in re.findall(r"find_package\(\s*nanobind (\d+(?:\.\d+)*)", detection)
    ]
    try:
        return SpecifierSet(",".join(clauses))
    except InvalidSpecifier as error:
        raise UsageError(f"{_REQUIREMENTS} of the source: {error}") from None


def fetch(forge: Forge, pin: Pin) -> Path:
    """The wheel. pip gets it, so that the user's index, proxy and certificates apply."""
    pin = with_hash(forge, pin)
    if (stored := downloads.path_of(forge, pin.sha256)).exists():
        return stored
    with forge.store.scratch() as folder:
        return downloads.ensure(forge, pin.sha256, str(pin), lambda: _download(forge, pin, folder))


def with_hash(forge: Forge, pin: Pin) -> Pin:
    """A version that rocforge does not know keeps the hash of its first download."""
    if pin.sha256:
        return pin
    record = forge.store.path(Kind.PREPARED, key_of(str(pin)))
    if not record.exists():
        downloads.require_online(forge, str(pin))
        with forge.store.scratch() as folder:
            wheel = _download(forge, pin, folder)
            sha256 = file_digest(wheel)
            downloads.ensure(forge, sha256, str(pin), lambda: wheel)
        trees.write_whole(record, sha256.encode())
    return Pin(pin.version, record.read_text())


def unpack(forge: Forge, pin: Pin) -> Path:
    """A stored folder that holds the package `nanobind`."""
    pin = with_hash(forge, pin)
    wheel = fetch(forge, pin)

    def make(folder: Path) -> None:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)

    return forge.store.ensure(Kind.NANOBIND, pin.sha256[:20], make)


def _download(forge: Forge, pin: Pin, folder: Path) -> Path:
    options = ["--no-deps", "--only-binary=:all:", "--disable-pip-version-check", "--no-input"]
    pip = [sys.executable, "-m", "pip", "download", *options, f"--dest={folder}"]
    with forge.step(f"Download {pin}") as step:
        result = step.run([*pip, f"nanobind=={pin.version}"], check=False)
        if result.exit_code:
            reason = result.stderr.strip().rpartition("\n")[2]
            raise UnavailableError(
                f"pip cannot download {pin}: {reason}",
                f"check that {sys.executable} has pip, and pip's index; see {step.log_path}",
            )
    return next(folder.glob("*.whl"))
