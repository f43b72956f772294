"""What a shared cache must offer, and the one that is a folder."""

import contextlib
import io
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Protocol

TIMEOUTS = (10.0, 60.0)  # seconds for a server to connect, and of silence after that


class CacheError(Exception):
    """The cache did not do what was asked. The text holds no credentials."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class AbsentError(CacheError):
    pass


class RefusedError(CacheError):
    pass


class CutError(CacheError):
    pass


class UnreachableError(CacheError):
    pass


class Backend(Protocol):
    def get(self, name: str) -> contextlib.AbstractContextManager[IO[bytes]]: ...
    def put(self, name: str, file: IO[bytes]) -> None: ...


class Download(io.RawIOBase):
    """Tells a failure of the network from one of the disk that the body is unpacked to."""

    def __init__(self, read: Callable[[int | None], bytes], *failures: type[Exception]) -> None:
        self._read = read
        self._failures: tuple[type[Exception], ...] = (OSError, *failures)

    def read(self, size: int = -1) -> bytes:
        try:
            return self._read(None if size < 0 else size)
        except self._failures:
            raise CutError("the transfer was cut") from None


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def __str__(self) -> str:
        return str(self._root)

    @contextlib.contextmanager
    def get(self, name: str) -> Iterator[IO[bytes]]:
        try:
            file = (self._root / name).open("rb")
        except FileNotFoundError:
            raise AbsentError("it is not there") from None
        except OSError as error:
            raise CacheError(f"it cannot be read ({error.strerror})") from None
        with file:
            yield file

    def put(self, name: str, file: IO[bytes]) -> None:
        """Of two that write at once, the later one wins whole."""
        path = self._root / name
        unfinished = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with unfinished.open("xb") as copy:
                shutil.copyfileobj(file, copy, 1 << 20)
            unfinished.replace(path)
        except OSError as error:
            raise CacheError(f"it cannot be written ({error.strerror})") from None
        finally:
            with contextlib.suppress(OSError):
                unfinished.unlink()
