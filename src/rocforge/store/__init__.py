"""Results kept under a key made of their inputs. A result is either complete or absent."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from rocforge.errors import UsageError

FORMAT = 1


class Store:
    """Everything that rocforge keeps, in one folder of `home` that nothing else writes to."""

    def __init__(self, home: Path, on_wait: Callable[[str], None] = lambda _: None) -> None:
        self.root = home / f"store-{FORMAT}"
        self._on_wait = on_wait

    def path(self, kind: str, key: str) -> Path:
        return self.root / kind / key

    def folder(self, *parts: str) -> Path:
        """A plain folder, created if need be."""
        folder = self.root.joinpath(*parts)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"cannot create {folder}: {error.strerror}",
                "set ROCFORGE_HOME to a folder that you can write to",
            ) from error
        return folder

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder from which files can be renamed into entries."""
        with tempfile.TemporaryDirectory(dir=self.folder("staging")) as folder:
            yield Path(folder)

    def ensure(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """The entry for this key. If it is absent, `make` fills a folder that then becomes it."""
        entry = self.path(kind, key)
        if entry.exists():
            return entry
        with self.lock(kind, key):
            if not entry.exists():
                with self._staging(kind, key) as staging:
                    make(staging)
                    staging.rename(self.folder(kind) / key)
        return entry

    @contextlib.contextmanager
    def lock(self, kind: str, key: str) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder("locks") / f"{kind}-{key}")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            self._on_wait(f"Waiting for another rocforge that works on {kind}/{key}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def link(self, kind: str, name: str, entry: Path) -> Path:
        """Point a link with a stable name at an entry, with no moment at which it is missing."""
        link = self.folder(kind) / name
        if link.resolve() != entry.resolve():
            fresh = link.with_name(f".{name}.{os.getpid()}")
            fresh.unlink(missing_ok=True)
            fresh.symlink_to(os.path.relpath(entry, link.parent))
            fresh.replace(link)
        return link

    def kinds(self) -> list[str]:
        # Lock files stay: removing one that is held would let a second holder in.
        return sorted(path.name for path in self.root.glob("*") if path.name != "locks")

    def clear(self, kind: str) -> int:
        """Remove each entry of a kind once nobody works on it, and count them."""
        entries = list((self.root / kind).glob("*"))
        for entry in entries:
            with self.lock(kind, entry.name), self.scratch() as doomed:
                if os.path.lexists(entry):
                    entry.rename(doomed / "entry")  # an interruption never leaves half of it
        return len(entries)

    @contextlib.contextmanager
    def _staging(self, kind: str, key: str) -> Iterator[Path]:
        # The name is fixed, so the holder of the lock clears what a killed run left behind.
        staging = self.folder("staging") / f"{kind}-{key}"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)
