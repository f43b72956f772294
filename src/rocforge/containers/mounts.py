"""The host's files that a container sees, each at its own path, so that paths need no changing."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import docker

from rocforge.core.errors import UsageError

_TEMPORARY = Path("/run/tmp")
# The image's own. The host's folder of such a name would hide it.
_SYSTEM = """
    / /bin /dev /etc /lib /lib64 /opt /opt/rocforge /opt/rocm /proc /run /sbin /sys /var
    /usr /usr/bin /usr/include /usr/lib /usr/local /usr/sbin /usr/share
"""
_SYSTEM_FOLDERS = frozenset(map(Path, _SYSTEM.split()))


class Mounts:
    def __init__(self) -> None:
        self.working_directory = Path("/")
        self._writable: dict[Path, bool] = {}

    def read(self, *paths: Path) -> None:
        """Those that do not exist are left for the command to complain about."""
        for path in _spellings(paths):
            self._writable.setdefault(path, False)

    def write(self, *paths: Path) -> None:
        self._writable |= dict.fromkeys(_spellings(paths), True)

    def enter(self, folder: Path, writable: bool = False) -> None:
        self.working_directory = folder
        if folder not in _SYSTEM_FOLDERS:
            (self.write if writable else self.read)(folder)

    def binds(self) -> list[docker.types.Mount]:
        """Only what the nearest mounted folder above does not already give."""
        needed: dict[Path, bool] = {}
        for path, writable in sorted(self._writable.items()):
            above = next((needed[folder] for folder in path.parents if folder in needed), None)
            if above is None or (writable and not above and path == path.resolve()):
                needed[path] = writable
        return [
            docker.types.Mount(str(path), str(path), "bind", read_only=not writable)
            for path, writable in needed.items()
        ]

    def temporary(self) -> dict[str, str]:
        folders = {_TEMPORARY, Path("/tmp"), self._home()}
        return {str(f): "exec,mode=1777" for f in folders if not self._is_mounted(f)}

    def variables(self) -> dict[str, str]:
        return {"HOME": str(self._home()), "TMPDIR": str(_TEMPORARY)}

    def _home(self) -> Path:
        """Empty, but at the host's path, so that `~` means the same."""
        home = Path(os.environ.get("HOME", "/"))
        return home if home.is_absolute() and home not in _SYSTEM_FOLDERS else _TEMPORARY

    def _is_mounted(self, folder: Path) -> bool:
        return any(folder.is_relative_to(path) for path in self._writable)


@contextlib.contextmanager
def placeholders(files: Iterable[Path]) -> Iterator[None]:
    """A file must exist to be mounted alone. Those that nothing is written to go again."""
    missing = [file for file in files if not file.exists()]
    try:
        for file in missing:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        yield
    finally:
        for file in missing:
            if file.is_file() and not file.stat().st_size:
                file.unlink()


def is_mountable(path: Path) -> bool:
    return os.path.exists(path) and path.resolve() not in _SYSTEM_FOLDERS  # noqa: PTH110


def _spellings(paths: Iterable[Path]) -> Iterator[Path]:
    """As written and as resolved, since a link in a mounted folder may lead out of it."""
    for path in paths:
        for spelling in (Path(os.path.normpath(path.absolute())), path.resolve()):
            if spelling in _SYSTEM_FOLDERS:
                raise UsageError(
                    f"{spelling} cannot be mounted, as it would hide the container's own",
                    "name a folder below it, or use --runtime host",
                )
            if spelling.exists():
                yield spelling
