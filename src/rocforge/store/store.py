"""Results kept under a key made of their inputs. A result is either complete or absent."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rocforge.core.errors import UnavailableError, UsageError
from rocforge.store import kinds, locks, trees, write_errors
from rocforge.store.kinds import Kind

if TYPE_CHECKING:
    from rocforge.store.inventory import Files

FORMAT = 1

# Fills an empty folder with a ready-made entry and lists its files, or leaves the folder empty.
Supplier = Callable[[Kind, str, Path], "Files | None"]


class _Absent(Exception):
    pass


class Store:
    """Everything that rocforge keeps, in one folder of `home` that nothing else writes to.

    An entry that it has handed out is safe from removal for as long as this object lives.
    """

    def __init__(
        self,
        home: Path,
        on_wait: Callable[[str], None] = lambda _: None,
        on_damage: Callable[[str], None] = lambda _: None,
        supplier: Supplier = lambda *_: None,
        is_frozen: bool = False,
    ) -> None:
        self.root = home / f"store-{FORMAT}"
        self.is_frozen = is_frozen
        self.holds = locks.Holds()
        self._on_wait = on_wait
        self._on_damage = on_damage
        self._supplier = supplier
        self.inventories: dict[Path, Files] = {}  # of the entries that it has looked at
        self._known_damaged: set[Path] = set()

    def path(self, kind: Kind, key: str) -> Path:
        return self.root / kind / key

    def writing(self) -> contextlib.AbstractContextManager[None]:
        """Turns a full disk or a read-only store into an error that says so."""
        return write_errors.explained(self.root.parent)

    def folder(self, *parts: str) -> Path:
        """A plain folder, created if need be."""
        folder = self.root.joinpath(*parts)
        if self.is_frozen:
            raise UnavailableError(f"a dry run cannot write to {folder}", "leave out --dry")
        try:
            with self.writing():
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"cannot create {folder}: {error.strerror}",
                "set ROCFORGE_HOME to a folder that you can write to",
            ) from error
        return folder

    def scratch(self) -> contextlib.AbstractContextManager[Path]:
        """A temporary folder from which files can be renamed into entries."""
        return self._staging(kinds.SCRATCH + uuid.uuid4().hex[:12])

    def has(self, kind: Kind, key: str) -> bool:
        """Whether the entry is there and undamaged."""
        entry = self.path(kind, key)
        if not self.holds.take(entry):
            return False
        if damage := self.damage(kind, key):
            if entry not in self._known_damaged:
                self._on_damage(f"{entry} is damaged and must be replaced: {damage}")
            self._known_damaged.add(entry)
            return False
        if not self.is_frozen:
            with contextlib.suppress(OSError):
                os.utime(entry)  # its last use
        return True

    def ensure(self, kind: Kind, key: str, make: Callable[[Path], None]) -> Path:
        """The entry for this key. If nobody has it, `make` fills a folder that then becomes it."""
        from rocforge.store import inventory

        entry = self.path(kind, key)
        if self.has(kind, key):
            return entry
        with self.lock(kind, key):
            if self.has(kind, key):
                return entry
            with self._staging(f"{kind}-{key}") as staging:
                files = self._supplier(kind, key, staging) if kind in kinds.SHARED else None
                if files is None:
                    make(staging)
                if os.path.lexists(entry):
                    trees.discard(entry)
                if kind in kinds.SEALED:
                    files = files or inventory.take(staging, dict(self.inventories))
                    inventory.save(self.path(Kind.INVENTORIES, f"{kind}-{key}"), files)
                    self.inventories[entry] = files
                staging.rename(self.folder(kind) / key)
        return entry

    def find(self, kind: Kind, key: str) -> Path | None:
        """The entry for this key, if the store or its supplier has it."""

        def give_up(_: Path) -> None:
            raise _Absent

        with contextlib.suppress(_Absent):
            return self.ensure(kind, key, give_up)
        return None

    def damage(self, kind: Kind, key: str, thorough: bool = False) -> str:
        """What is wrong with an entry, if anything. A download is always read in full."""
        from rocforge.store import inventory, keys

        entry = self.path(kind, key)
        if kind == Kind.DOWNLOADS:
            is_right = (entry / "file").is_file() and keys.file_digest(entry / "file") == key
            return "" if is_right else "its sha256 is wrong"
        if kind not in kinds.SEALED:
            return ""
        record = self.path(Kind.INVENTORIES, f"{kind}-{key}")
        damage: list[str] = []
        if (files := inventory.load(record)) is None:  # as for an entry that was copied in
            files, has_changed = inventory.take(entry), True
        else:
            damage, has_changed = inventory.check(entry, files, thorough)
        if has_changed and (thorough or not damage) and not self.is_frozen:
            with contextlib.suppress(OSError):
                inventory.save(record, files)
        self.inventories[entry] = files
        return inventory.summary(damage) if damage else ""

    @contextlib.contextmanager
    def lock(self, kind: Kind, key: str) -> Iterator[None]:
        def report() -> None:
            self._on_wait(f"Waiting for another rocforge that works on {kind}/{key}")

        with self.writing(), locks.exclusive(self.folder(Kind.LOCKS) / f"{kind}-{key}", report):
            with contextlib.suppress(OSError):
                os.utime(self.path(kind, key))
            yield

    def link(self, kind: Kind, name: str, entry: Path) -> Path:
        """Point a link with a stable name at an entry, with no moment at which it is missing."""
        link = self.folder(kind) / name
        if link.resolve() != entry.resolve():
            fresh = link.with_name(f".{name}.{uuid.uuid4().hex[:12]}")
            with self.writing():
                fresh.symlink_to(os.path.relpath(entry, link.parent))
                fresh.replace(link)
        return link

    @contextlib.contextmanager
    def _staging(self, name: str) -> Iterator[Path]:
        staging = self.folder(Kind.STAGING) / name
        with self.writing():
            if staging.exists():  # left by a killed run: an entry's name is fixed for this reason
                trees.discard(staging)
            while not self.holds.take(staging):
                staging.mkdir()
            try:
                yield staging
            finally:
                self.holds.release(staging)
                shutil.rmtree(staging, ignore_errors=True)
