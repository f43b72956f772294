"""The nanobind that each LLVM release is built with. No installed one is ever used."""

import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from rocforge.core.errors import UnavailableError
from rocforge.inputs.sources import downloads
from rocforge.store.forge import Forge
from rocforge.store.kinds import Kind


@dataclass(frozen=True)
class Pin:
    version: str
    sha256: str  # of its wheel

    def __str__(self) -> str:
        return f"nanobind {self.version}"


PINS = {
    "22": Pin("2.9.2", "c37957ffd5eac7eda349cff3622ecd32e5ee1244ecc912c99b5bc8188bafd16e"),
    "23": Pin("2.12.0", "a10d3d88e691dcdf22696f9acd893fda3c5a05635763aea238829d274fcad480"),
}


def fetch(forge: Forge, pin: Pin) -> Path:
    """The wheel. pip gets it, so that the user's index, proxy and certificates apply."""
    if (stored := downloads.path_of(forge, pin.sha256)).exists():
        return stored
    with forge.store.scratch() as folder:
        return downloads.ensure(forge, pin.sha256, str(pin), lambda: _download(forge, pin, folder))


def unpack(forge: Forge, pin: Pin) -> Path:
    """A stored folder that holds the package `nanobind`."""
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
