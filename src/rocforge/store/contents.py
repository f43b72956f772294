"""The first file of an archive: what the archive is, what it needs, and what it holds."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import msgspec

from rocforge.store import binaries, inventory

FORMAT = 1
NAME = ".rocforge-contents.json"
MAX_BYTES = 64_000_000


class ArchiveError(Exception):
    """The archive must not be used. The text says why, as in `it is cut short`."""


class UnfitError(ArchiveError):
    """The archive is sound, but its binaries cannot run on this host."""


class Contents(msgspec.Struct):
    schema: int
    kind: str
    key: str
    needs: dict[str, str]
    files: inventory.Files

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def require_fit_host(self) -> None:
        if reason := binaries.unmet(self.needs):
            raise UnfitError(reason)


def describe(root: Path, kind: str, key: str, known: Mapping[Path, inventory.Files]) -> Contents:
    found = inventory.take(root, known)
    files = {n: msgspec.structs.replace(file, time=0) for n, file in found.items() if n != NAME}
    return Contents(FORMAT, kind, key, binaries.needs(root, files), files)


def decode(data: bytes) -> Contents:
    """Every name in the result is below the root, and none is below a file or a link."""
    try:
        contents = msgspec.json.decode(data, type=Contents)
    except (ValueError, msgspec.DecodeError) as error:
        raise ArchiveError(f"its list of contents cannot be read ({error})") from None
    if contents.schema != FORMAT:
        raise ArchiveError(f"it has the format {contents.schema}; this rocforge reads {FORMAT}")
    for name, file in contents.files.items():
        parts = name.split("/")
        is_plain = {"", ".", ".."}.isdisjoint(parts) and "\0" not in name + file.content
        is_plain = is_plain and max(len(part.encode()) for part in parts) <= 255
        if not is_plain or any(str(p) in contents.files for p in PurePosixPath(name).parents):
            raise ArchiveError(f"it would write {name!r}, which is not safely inside its folder")
    return contents
