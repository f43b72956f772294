"""Writes the files that a user asks for: never over an input, and whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from rocforge.core.errors import UsageError
from rocforge.inputs.patches import listing
from rocforge.inputs.recipes.recipe import Recipe

# The folder takes no new file, or the file is mounted alone, as in the container for kernels.
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def named(flag: str) -> list[Path]:
    """The path that a flag gives, or none if it is empty."""
    return [Path(flag).expanduser()] if flag else []


def prepare(outputs: Sequence[Path], inputs: Iterable[Path], recipe: Recipe) -> None:
    """Makes the outputs' folders. Refuses one that is an input or another output, by any name."""
    taken = {_identity(path): path for path in [*inputs, *_files_of(recipe)]}
    for path in outputs:
        if path.is_dir():
            raise UsageError(f"{path} is a folder", "name a file")
        if not _is_stream(path) and _identity(path) in taken:
            raise UsageError(
                f"writing {path} would overwrite {taken[_identity(path)]}, which this run uses",
                "choose another place for the output",
            )
        taken[_identity(path)] = path
    for path in outputs:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot create the folder {path.parent}: {error.strerror}") from None


def write(path: Path, content: bytes | Callable[[BinaryIO], object]) -> None:
    """Replaces a file at one stroke, so that a failure leaves the old one."""

    def fill(target: Path) -> None:
        with target.open("ab" if _is_stream(target) else "wb") as file:
            if isinstance(content, bytes):
                file.write(content)
            else:
                content(file)

    try:
        if _is_stream(path) or not _replace(Path(os.path.realpath(path)), fill):
            fill(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror or error}") from None


def _replace(path: Path, fill: Callable[[Path], None]) -> bool:
    """Returns False if the file can at most be written in place."""
    if path.exists() and not os.access(path, os.W_OK):
        return False
    unfinished = path.with_name(f".rocforge-{uuid.uuid4().hex[:12]}")
    try:
        fill(unfinished)
        if path.exists():
            shutil.copymode(path, unfinished)
        unfinished.replace(path)
    except OSError as error:
        if error.errno not in _CANNOT_REPLACE:
            raise
        return False
    finally:
        if unfinished.exists():
            unfinished.unlink()
    return True


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device. /dev/stdout counts even where it leads to a file."""
    is_descriptor = str(path) in ("/dev/stdout", "/dev/stderr") or path.parent == Path("/dev/fd")
    return is_descriptor or (path.exists() and not path.is_file())


def _identity(path: Path) -> object:
    """The same for all names of one file: links, and other spellings."""
    resolved = Path(os.path.realpath(path))
    return (resolved.stat().st_dev, resolved.stat().st_ino) if resolved.exists() else resolved


def _files_of(recipe: Recipe) -> Iterator[Path]:
    yield from [*recipe.files, recipe.lock_path]
    yield from (entry.series for entry in listing.entries(recipe) if entry.series)
    for patch in listing.of(recipe):
        yield from [patch.path, *patch.path.rglob("*")]
