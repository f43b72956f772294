"""A source that is a folder of the user's, and so can change at any moment."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from rocforge.core.errors import BuildError
from rocforge.store import trees
from rocforge.store.keys import describe, key_of

_LOGIC_VERSION = 2


def survey(root: Path) -> dict[str, object]:
    """A digest of each file. A link that leaves the folder counts as what it leads to."""
    return {name: describe(path) for name, path in walk(root)}


def walk(root: Path) -> Iterator[tuple[str, Path]]:
    """The name of each file and link, and where to read it."""
    return _walk(root.resolve(), "", ())


def identity(files: Mapping[str, object]) -> str:
    return key_of(_LOGIC_VERSION, files)


def copy(root: Path, files: Mapping[str, object], target: Path) -> None:
    """Copies these files of a survey, and makes sure that they are still what it found."""
    for name, surveyed in files.items():
        made, is_link = trees.vacate(target / name), isinstance(surveyed, str)
        try:
            shutil.copy(root / name, made, follow_symlinks=not is_link)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            is_same = False
        else:
            is_same = describe(made) == surveyed
        if not is_same:
            raise BuildError(f"{root / name} has changed while it was being read", "try again")


def _walk(root: Path, prefix: str, within: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    within = (*within, root)
    for name in trees.walk(root):
        path = root / name
        if not (path.is_symlink() and path.exists() and trees.leads_outside(path, root)):
            yield prefix + name, path
        elif path.is_file():
            yield prefix + name, path.resolve()
        elif path.is_dir() and not any(folder.is_relative_to(path.resolve()) for folder in within):
            yield from _walk(path.resolve(), f"{prefix}{name}/", within)
