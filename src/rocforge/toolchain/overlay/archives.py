"""Reads static archives. Starting llvm-ar for each of the base's hundreds would take seconds."""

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
