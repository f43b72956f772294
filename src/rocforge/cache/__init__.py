"""The shared cache: entries of the store, packed, in a folder or on an HTTP server.

Whatever goes wrong with a pull is reported, and the entry is then built instead.
"""

import io
from pathlib import Path
from typing import IO

from rocforge import packaging
from rocforge.cache import places
from rocforge.cache.places import AbsentError, CacheError, CutError, RefusedError, UnreachableError
from rocforge.errors import BuildError
from rocforge.forge import Forge
from rocforge.packaging import archive
from rocforge.packaging.contents import ArchiveError, UnfitError
from rocforge.store import inventory, trees

FORMAT = 1

_MAX_RECORD_BYTES = 1_000_000


def name_of(kind: str, key: str, suffix: str = packaging.SUFFIX) -> str:
    return f"v{FORMAT}/{kind}/{key}{suffix}"


class Cache:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._place = places.at(forge.settings.cache)
        self._is_unreachable = False  # then it is not waited for again

    def __str__(self) -> str:
        return str(self._place)

    def pull(self, kind: str, key: str, folder: Path) -> inventory.Files | None:
        """Fills an empty folder with the entry, or says why not and leaves the folder empty."""
        if self._is_unreachable:
            return None
        try:
            try:
                return self._unpack(kind, key, folder)
            except CutError:
                return self._unpack(kind, key, folder)
        except AbsentError as error:
            self._forge.reporter.note(f"The cache has no {kind}/{key}: {error}")
        except (CacheError, ArchiveError) as error:
            self._report(kind, key, error, "it must be built instead")
            if not isinstance(error, CacheError | UnfitError):
                trees.vacate(self._rejection(kind, key)).touch()
        return None

    def push(self, kind: str, key: str, force: bool = False) -> bool:
        """Whether it sent the entry. One that is there stays, unless a pull found it corrupt."""
        store, rejection = self._forge.store, self._rejection(kind, key)
        if not (force or rejection.exists()) and self.has(kind, key):
            return False
        with store.scratch() as scratch, (scratch / "archive").open("w+b") as file:
            packaging.pack(self._forge, kind, key, store.path(kind, key), key, file)
            file.seek(0)
            with self._forge.step(f"Push {kind}/{key}"):
                self._put(name_of(kind, key), file)
        rejection.unlink(missing_ok=True)
        return True

    def has(self, kind: str, key: str) -> bool:
        """Some servers answer 403 for what they lack."""
        try:
            with self._place.get(name_of(kind, key)):
                return True
        except (AbsentError, RefusedError):
            return False
        except CacheError as error:
            raise self._failure(f"cannot look for {kind}/{key} in", error) from None

    def pull_record(self, kind: str, key: str) -> bytes:
        """A small file of the store. Empty if it cannot be had."""
        if not self._is_unreachable:
            try:
                with self._place.get(name_of(kind, key, ".json")) as source:
                    return source.read(_MAX_RECORD_BYTES)
            except AbsentError:
                pass
            except CacheError as error:
                self._report(kind, key, error, "going on without it")
        return b""

    def push_record(self, kind: str, key: str, content: bytes) -> None:
        self._put(name_of(kind, key, ".json"), io.BytesIO(content))

    def _unpack(self, kind: str, key: str, folder: Path) -> inventory.Files:
        with (
            self._place.get(name_of(kind, key)) as source,
            self._forge.step(f"Pull {kind}/{key} from the cache") as step,
        ):
            try:
                return archive.read(step, source, kind, key, folder)
            except (CacheError, ArchiveError):
                for child in list(folder.iterdir()):
                    trees.discard(child)
                raise

    def _put(self, name: str, file: IO[bytes]) -> None:
        try:
            self._place.put(name, file)
        except CacheError as error:
            raise self._failure(f"cannot push {name} to", error) from None

    def _report(self, kind: str, key: str, error: Exception, outcome: str) -> None:
        self._is_unreachable = isinstance(error, UnreachableError)
        self._forge.reporter.warn(f"cannot use {kind}/{key} from {self}: {error}; {outcome}")

    def _failure(self, what: str, error: CacheError) -> BuildError:
        return BuildError(f"{what} {self}: {error}", "check ROCFORGE_CACHE, and your access to it")

    def _rejection(self, kind: str, key: str) -> Path:
        return self._forge.store.path("rejected", f"{kind}-{key}")
