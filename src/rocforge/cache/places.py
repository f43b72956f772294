"""Where a shared cache can be: the interface, and a folder. `server.py` has the other kind."""

import contextlib
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol
from urllib.parse import unquote

from rocforge.errors import UsageError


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


class Place(Protocol):
    def get(self, name: str) -> contextlib.AbstractContextManager[IO[bytes]]: ...
    def put(self, name: str, file: IO[bytes]) -> None: ...


def at(address: str) -> Place:
    scheme = re.match(r"([A-Za-z][\w+]*)://", address)
    if not scheme:
        return Folder(Path(address).expanduser().absolute())
    if scheme[1].lower() == "file":
        return Folder(Path(unquote(address[scheme.end() :])))
    if scheme[1].lower() in ("http", "https"):
        from rocforge.cache.server import Server  # requests is slow to import

        return Server(address)
    raise UsageError(
        f"ROCFORGE_CACHE starts with {scheme[0]}", "name a folder, or an http or https address"
    )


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
