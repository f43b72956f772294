"""Reads static archives. Starting llvm-ar for each of the base's hundreds would take seconds."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_MAGIC = b"!<arch>\n"
_HEADER_BYTES = 60


@dataclass(frozen=True)
class Member:
    name: str
    archive: Path
    offset: int
    size: int

    def read(self) -> bytes:
        with self.archive.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.size)


def members(archive: Path) -> list[Member]:
    """In order, as two members may have the same name. The format is GNU's."""
    found, long_names = [], b""
    with archive.open("rb") as file:
        file.seek(len(_MAGIC))
        while header := file.read(_HEADER_BYTES):
            name, offset, size = header[:16].rstrip(), file.tell(), int(header[48:58])
            if name == b"//":
                long_names = file.read(size)
            elif name not in (b"/", b"/SYM64/"):  # the symbol table
                if name.startswith(b"/"):
                    name = long_names[int(name[1:]) :].partition(b"\n")[0]
                found.append(Member(name.decode().removesuffix("/"), archive, offset, size))
            file.seek(offset + size + size % 2)
    return found


def match(
    names: Sequence[str], sources: Mapping[str, str], batches: Mapping[str, Sequence[str]]
) -> list[list[str]] | None:
    """The objects in each member, given each object's source, and the sources in each batch.

    Members have a file name only, so None unless they account for just these objects, in order.
    """
    objects = {source: name for name, source in sources.items()}
    together = {
        name: [objects.get(source, source) for source in batches[name]]
        for name in names
        if batches.get(name)
    }
    batched = {name for batch in together.values() for name in batch}
    alone = [name for name in sources if name not in batched]
    expected = [name for name in names if name not in together]
    if not batched <= sources.keys() or list(map(posixpath.basename, alone)) != expected:
        return None
    return [together.get(name) or [alone.pop(0)] for name in names]
