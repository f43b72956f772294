"""What a shared cache must offer, and the one that is a folder."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol


class CacheError(Exception):
    """The cache did not do what was asked. The text holds no credentials."""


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
