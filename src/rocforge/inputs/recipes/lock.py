"""A recipe's lock file: the base's packages, by version and hash, for each Debian suite."""

from pathlib import Path

import msgspec
from msgspec import Struct

from rocforge.core import bundled, documents
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.recipe import Recipe

FORMAT = 1


class Package(Struct, frozen=True):
    name: str
    version: str
    sha256: str


class Lock(Struct):
    schema: int
    base: str
    llvm: str
    source_sha256: str  # of the tarball that Debian built these packages from
    suites: dict[str, list[Package]]

    def __post_init__(self) -> None:
        documents.check_format(self.schema, FORMAT)


def load(recipe: Recipe) -> Lock:
    """The recipe's own lock, or else a bundled one for the same base."""
    assert recipe.spec.base
    wanted = recipe.spec.base.apt, recipe.spec.llvm
    own = recipe.lock_path
    for path in [own] if own.exists() else sorted((bundled.ROOT / "recipes").glob("*.lock")):
        lock = _read(path)
        if (lock.base, lock.llvm) == wanted:
            return lock
    raise UsageError(
        f"no lock file pins {wanted[0]} at LLVM {wanted[1]} for the recipe {recipe.name}",
        "check the recipe's llvm and base, then write one with `rocforge fetch --update-lock`",
    )


def save(recipe: Recipe, lock: Lock) -> None:
    recipe.lock_path.write_bytes(msgspec.json.format(msgspec.json.encode(lock)) + b"\n")


def _read(path: Path) -> Lock:
    """JSON, as every build reads it, and YAML of this size would take a tenth of a second."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=Lock)
    except msgspec.DecodeError as error:
        raise UsageError(
            f"{path}: {error}", "write it again with `rocforge fetch --update-lock`"
        ) from None
