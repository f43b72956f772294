"""Downloaded files, stored under their sha256 once it has been checked."""

from collections.abc import Callable
from pathlib import Path

from rocforge.core.errors import UnavailableError
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest
from rocforge.store.kinds import Kind


def path_of(forge: Forge, sha256: str) -> Path:
    return forge.store.path(Kind.DOWNLOADS, sha256) / "file"


def is_stored(forge: Forge, sha256: str) -> bool:
    """Quick, as it does not read the file. `ensure` does."""
    return path_of(forge, sha256).exists()


def discard(forge: Forge, sha256: str) -> None:
    """Removes the file if it is damaged."""
    with forge.store.lock(Kind.DOWNLOADS, sha256):
        if is_stored(forge, sha256) and not forge.store.has(Kind.DOWNLOADS, sha256):
            trees.discard(forge.store.path(Kind.DOWNLOADS, sha256))


def ensure(forge: Forge, sha256: str, what: str, download: Callable[[], Path]) -> Path:
    """The file with this hash. If it is absent or damaged, `download` gets it to be moved in."""

    def make(staging: Path) -> None:
        require_online(forge, what)
        file = download()
        if (found := file_digest(file)) != sha256:
            file.unlink()
            raise UnavailableError(
                f"{what} has the sha256 {found}, not {sha256}",
                "correct the sha256 if the file was meant to change",
            )
        file.rename(staging / "file")

    return forge.store.ensure(Kind.DOWNLOADS, sha256, make) / "file"


def require_online(forge: Forge, what: str, may_fetch: bool = True) -> None:
    if not may_fetch:
        raise UnavailableError(f"{what} is not in the store", "run `rocforge fetch`")
    if forge.settings.offline:
        raise UnavailableError(
            f"{what} is not in the store, and ROCFORGE_OFFLINE is set",
            "run `rocforge fetch` once without it",
        )
