"""Unpacks a Debian package, on a host that need not have dpkg."""

import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from rocforge.core.errors import UsageError
from rocforge.core.steps import Step

_MAGIC = b"!<arch>\n"
_HEADER_BYTES = 60
_OPTIONS = ("--no-same-owner", "--no-same-permissions")


def extract(step: Step, package: Path, root: Path) -> None:
    """Python decompresses, as a bare system has no xz."""
    root.mkdir(parents=True, exist_ok=True)
    step.run(["tar", "-xf-", *_OPTIONS], cwd=root, stdin=_contents(package))


def _contents(package: Path) -> Iterator[bytes]:
    with package.open("rb") as file:
        _seek_data(file)
        with lzma.LZMAFile(file) as data:
            yield from iter(lambda: data.read(1 << 20), b"")


def _seek_data(file: BinaryIO) -> None:
    """A package is an `ar` archive, whose last member holds its files."""
    file.seek(len(_MAGIC))
    while header := file.read(_HEADER_BYTES):
        if header.startswith(b"data.tar.xz"):
            return
        size = int(header[48:58])
        file.seek(size + size % 2, 1)
    raise UsageError(f"{file.name} is not a Debian package that was packed with xz")
