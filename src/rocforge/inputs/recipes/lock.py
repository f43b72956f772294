"""A recipe's lock file: all that it takes from Debian, by path, hash and date."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from rocforge.core import bundled, documents
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.recipe import Recipe

T = TypeVar("T")

FORMAT = 2


class Package(Struct, frozen=True, omit_defaults=True):
    """One file of Debian's archive: a binary package, or a tarball of a source package."""

    name: str
    version: str
    sha256: str
    # A lock of format 1 has neither of these.
    path: str = ""  # from the name of the archive on: debian/pool/... or debian-security/pool/...
    date: str = ""  # a time at which the archive had it, as the snapshot service spells times

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Lock(Struct):
    schema: int
    base: str  # empty if the recipe takes only its source from Debian
    llvm: str
    source_sha256: str  # of the tarball that Debian built these packages from
    suites: dict[str, list[Package]]
    supplements: dict[str, list[Package]] = {}  # what an overlay needs besides, by suite
    sources: list[Package] = []

    def __post_init__(self) -> None:
        documents.check_format(self.schema, FORMAT)


def load(recipe: Recipe) -> Lock:
    """The recipe's own lock, or else a bundled one for the same base."""
    assert recipe.spec.base
    wanted = recipe.spec.base.apt, recipe.spec.llvm
    for lock in candidates(recipe.lock_path):
        if (lock.base, lock.llvm) == wanted:
            return lock
    raise UsageError(
        f"no lock file pins {wanted[0]} at LLVM {wanted[1]} for the recipe {recipe.name}",
        "check the recipe's llvm and base, then write one with `rocforge fetch --update-lock`",
    )


def candidates(own: Path) -> Iterable[Lock]:
    return [_read(own, Lock)] if own.exists() else bundled_locks()


def bundled_locks() -> Iterator[Lock]:
    return (_read(path, Lock) for path in sorted((bundled.ROOT / "recipes").glob("*.lock")))


def find_source(sha256: str, paths: Iterable[Path]) -> Package | None:
    """The tarball with this hash, if one of these locks or a bundled one has it."""
    locks = [*(_read(path, Lock) for path in paths if path.exists()), *bundled_locks()]
    return next((file for lock in locks for file in lock.sources if file.sha256 == sha256), None)


def load_packages(path: Path) -> list[Package]:
    """A plain list of packages, which belongs to no recipe."""
    return _read(path, list[Package])


def save(recipe: Recipe, lock: Lock) -> None:
    recipe.lock_path.write_text(spell(lock))


def spell(content: Lock | list[Package]) -> str:
    return msgspec.json.format(msgspec.json.encode(content)).decode() + "\n"


def _read(path: Path, kind: type[T]) -> T:
    """JSON, as every build reads it, and YAML of this size would take a tenth of a second."""
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except (UnicodeError, msgspec.DecodeError) as error:
        raise UsageError(
            f"{path}: {error}", "write it again with `rocforge fetch --update-lock`"
        ) from None
