"""A recipe's lock file: the base's packages, by version and hash, for each Debian suite."""

import msgspec
import yaml
from msgspec import Struct

from rocforge import bundled, documents
from rocforge.errors import UsageError
from rocforge.recipes import Recipe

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
        lock = documents.load(path, Lock)
        if (lock.base, lock.llvm) == wanted:
            return lock
    raise UsageError(
        f"no lock file pins {wanted[0]} at LLVM {wanted[1]} for the recipe {recipe.name}",
        "check the recipe's llvm and base, then write one with `rocforge fetch --update-lock`",
    )


def save(recipe: Recipe, lock: Lock) -> None:
    text = yaml.safe_dump(
        msgspec.to_builtins(lock), sort_keys=False, default_flow_style=None, width=200
    )
    recipe.lock_path.write_text(f"# Written by `rocforge fetch --update-lock`.\n{text}")
