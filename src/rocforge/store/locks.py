"""Locks that end with the process that holds them, however it ends."""

import contextlib
import fcntl
import os
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

from rocforge.core import stopping


@contextlib.contextmanager
def exclusive(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """For writing. `on_wait` is called if another has the lock, and may raise to give up.

    A holder that is killed leaves its compilers running. So the file names a mark that all of
    them carry, and the next holder stops them before it touches their folder.
    """
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0) as file:
        if not _try(file.fileno(), fcntl.LOCK_EX):
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        if left_behind := file.read():
            stopping.stop_marked(left_behind.decode(errors="replace"))
        with stopping.marking() as mark:
            with contextlib.suppress(OSError):  # cleaning must work on a full disk
                os.pwrite(file.fileno(), mark.encode(), 0)
            try:
                yield
            finally:
                file.truncate(0)


class Holds:
    """Shared locks on the folders in use. They need no write access, and follow a rename."""

    def __init__(self) -> None:
        self._held: dict[tuple[int, int], int] = {}
        weakref.finalize(self, _close_all, self._held)

    def take(self, folder: Path) -> bool:
        """Whether the folder exists. If it does, it stays until it is released."""
        while True:
            try:
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            except (FileNotFoundError, NotADirectoryError):
                return False
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            identity = _identity(descriptor)
            if identity != _identity(folder):  # removed while we waited
                os.close(descriptor)
                continue
            if self._held.setdefault(identity, descriptor) != descriptor:
                os.close(descriptor)
            return True

    def release(self, *folders: Path) -> None:
        for folder in folders:
            if (descriptor := self._held.pop(_identity(folder), None)) is not None:
                os.close(descriptor)


@contextlib.contextmanager
def unless_held(path: Path) -> Iterator[bool]:
    """Whether nobody holds this entry. If so, nobody can until the block ends."""
    if path.is_symlink() or not path.is_dir():
        yield True
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield _try(descriptor, fcntl.LOCK_EX)
    finally:
        os.close(descriptor)


def _try(descriptor: int, operation: int) -> bool:
    try:
        fcntl.flock(descriptor, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _identity(file: Path | int) -> tuple[int, int]:
    try:
        status = os.stat(file)  # noqa: PTH116
    except FileNotFoundError:
        return 0, 0
    return status.st_dev, status.st_ino


def _close_all(held: dict[tuple[int, int], int]) -> None:
    while held:
        os.close(held.popitem()[1])
