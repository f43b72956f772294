"""Pulls entries from the shared cache, and pushes them to it.

Whatever goes wrong with a pull is reported, and the entry is then built instead.
"""

import contextlib
import functools
import io
import re
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from rocforge.core.errors import BuildError, UsageError
from rocforge.core.settings import Settings
from rocforge.store import archive, inventory, trees
from rocforge.store.cache.backends import (
    AbsentError,
    Backend,
    CacheError,
    CutError,
    Folder,
    RefusedError,
    UnreachableError,
)
from rocforge.store.cache.signatures import Keys, UntrustedError
from rocforge.store.contents import ArchiveError, UnfitError
from rocforge.store.kinds import PARTS, Entry, Kind
from rocforge.store.logs import Logs
from rocforge.store.store import Store

FORMAT = 1

_MAX_RECORD_BYTES = 1_000_000
_SIGNED_RECORD = re.compile(rb"signature: ([ -~]*)\n")  # a first line, before the JSON


def name_of(kind: Kind, key: str, suffix: str = archive.SUFFIX) -> str:
    return f"v{FORMAT}/{kind}/{key}{suffix}"


class Cache:
    def __init__(self, settings: Settings, store: Store, logs: Logs) -> None:
        self._store = store
        self._logs = logs
        self._jobs = settings.jobs
        self.backend = _backend_at(settings.cache)
        self._keys = Keys.of(settings)
        self._warned: set[tuple[str, str]] = set()
        self._absent: set[Entry] = set()
        self._is_unreachable = False  # then it is not waited for again

    def __str__(self) -> str:
        return str(self.backend)

    def pull(self, kind: Kind, key: str, folder: Path) -> inventory.Files | None:
        """Fills an empty folder with the entry, or says why not and leaves the folder empty."""
        if self._is_unreachable or (kind in PARTS and Entry(kind, key) in self._absent):
            return None
        try:
            try:
                return self._unpack(kind, key, folder)
            except CutError:
                return self._unpack(kind, key, folder)
        except AbsentError as error:
            self._absent.add(Entry(kind, key))
            if kind not in PARTS:
                self._logs.reporter.note(f"The cache has no {kind}/{key}: {error}")
        except (CacheError, ArchiveError) as error:
            self._report(kind, key, error, "it must be built instead")
            if not isinstance(error, CacheError | UnfitError):
                trees.vacate(self._rejection(kind, key)).touch()
        return None

    def push(self, kind: Kind, key: str, force: bool = False) -> bool:
        """Whether it sent the entry.

        One that is there stays, unless it is not trusted or a pull has found it corrupt.
        """
        self._keys.require_signing_key()
        store, rejection = self._store, self._rejection(kind, key)
        if not (force or rejection.exists()) and self.has(kind, key):
            return False
        with store.scratch() as scratch, (scratch / "archive").open("w+b") as file:
            with self._logs.step(f"Pack {kind}/{key}", is_quiet=kind in PARTS) as step:
                entry, root = Entry(kind, key), store.path(kind, key)
                sign = functools.partial(self._keys.sign, entry)
                archive.pack(step, store, entry, root, key, file, self._jobs, sign)
            file.seek(0)
            with self._logs.step(f"Push {kind}/{key}", is_quiet=kind in PARTS):
                self._put(name_of(kind, key), file)
        rejection.unlink(missing_ok=True)
        return True

    def has(self, kind: Kind, key: str) -> bool:
        """Whether the entry is there, with a good signature if a key is trusted."""
        try:
            with self.backend.get(name_of(kind, key)) as source:
                if self._keys.trusted:
                    archive.read_list(source, self._verifier(kind, key))
                return True
        # Some servers answer 403 for what they lack.
        except (AbsentError, RefusedError, UntrustedError, ArchiveError):
            return False
        except CacheError as error:
            raise self._failure(f"cannot look for {kind}/{key} in", error) from None

    def pull_record(self, kind: Kind, key: str) -> bytes:
        """A small file of the store. Empty if it cannot be had."""
        if not self._is_unreachable:
            try:
                return self._read_record(kind, key)
            except AbsentError:
                pass
            except CacheError as error:
                self._report(kind, key, error, "going on without it")
        return b""

    def push_record(self, kind: Kind, key: str, content: bytes) -> None:
        """Leaves alone a record that says the same, which may have a signature to lose."""
        self._keys.require_signing_key()
        with contextlib.suppress(CacheError):
            if self._read_record(kind, key) == content:
                return
        if signature := self._keys.sign(Entry(kind, key), content):
            content = f"signature: {signature}\n".encode() + content
        self._put(name_of(kind, key, ".json"), io.BytesIO(content))

    def _read_record(self, kind: Kind, key: str) -> bytes:
        with self.backend.get(name_of(kind, key, ".json")) as source:
            content, signature = source.read(_MAX_RECORD_BYTES), ""
        if line := _SIGNED_RECORD.match(content):
            content, signature = content[line.end() :], line[1].decode()
        self._keys.verify(Entry(kind, key), content, signature)
        return content

    def _verifier(self, kind: Kind, key: str) -> archive.Verify:
        return functools.partial(self._keys.verify, Entry(kind, key))

    def _unpack(self, kind: Kind, key: str, folder: Path) -> inventory.Files:
        with (
            self.backend.get(name_of(kind, key)) as source,
            self._logs.step(f"Pull {kind}/{key} from the cache", is_quiet=kind in PARTS) as step,
        ):
            try:
                return archive.read(step, source, kind, key, folder, self._verifier(kind, key))
            except (CacheError, ArchiveError):
                for child in list(folder.iterdir()):
                    trees.discard(child)
                raise

    def _put(self, name: str, file: IO[bytes]) -> None:
        try:
            self.backend.put(name, file)
        except CacheError as error:
            raise self._failure(f"cannot push {name} to", error) from None

    def _report(self, kind: Kind, key: str, error: Exception, outcome: str) -> None:
        self._is_unreachable = isinstance(error, UnreachableError)
        # An overlay has dozens of parts, which mostly fail for one reason.
        subject = (kind if kind in PARTS else f"{kind}/{key}", str(error))
        if subject not in self._warned:
            self._warned.add(subject)
            text = f"cannot use {kind}/{key} from {self}: {error}; {outcome}"
            hint = error.hint if isinstance(error, CacheError) else ""
            self._logs.reporter.warn(f"{text}\nhint: {hint}" if hint else text)

    def _failure(self, what: str, error: CacheError) -> BuildError:
        hint = error.hint or "check ROCFORGE_CACHE, and your access to it"
        return BuildError(f"{what} {self}: {error}", hint)

    def _rejection(self, kind: Kind, key: str) -> Path:
        return self._store.path(Kind.REJECTED, f"{kind}-{key}")


def _backend_at(address: str) -> Backend:
    scheme = re.match(r"([A-Za-z][\w+]*)://", address)
    if not scheme:
        return Folder(Path(address).expanduser().absolute())
    if scheme[1].lower() == "file":
        return Folder(Path(unquote(address[scheme.end() :])))
    if scheme[1].lower() in ("http", "https"):
        from rocforge.store.cache.server import Server

        return Server(address)
    if scheme[1].lower() == "s3":
        from rocforge.store.cache.bucket import Bucket

        return Bucket(address)
    raise UsageError(
        f"ROCFORGE_CACHE starts with {scheme[0]}", "name a folder, or an https, http or s3 address"
    )
