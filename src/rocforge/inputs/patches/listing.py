"""Turns a recipe's `patches` into single patches: by name, path, glob, folder or quilt series."""

import dataclasses
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rocforge.core import documents
from rocforge.core.errors import UsageError, suggest
from rocforge.inputs.patches import spec, worktree
from rocforge.inputs.patches.levels import Level
from rocforge.inputs.recipes.recipe import PATCH_SUFFIXES, Recipe, is_series
from rocforge.inputs.recipes.schema import PatchEntry

_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True)
class Listed:
    """One patch: a file, a folder with a patch.yaml, or a work tree."""

    path: Path
    level: Level


@dataclass(frozen=True)
class Entry:
    """One item of a recipe's `patches`."""

    path: Path  # may hold wildcards
    level: Level

    @classmethod
    def of(cls, written: str | PatchEntry, recipe: Recipe) -> "Entry":
        if isinstance(written, PatchEntry):
            return cls(Path(written.file), Level.of(written))
        if Path(written).is_absolute():
            return cls(Path(written), Level())
        if written in (known := recipe.project.patch_folders()):
            return cls(known[written], Level())
        hint = suggest(written, known)
        if (recipe.path.parent / written).exists():
            hint = f"a path has a slash in it: write ./{written}"
        raise UsageError(f"{recipe.path}: there is no patch {written}", hint)

    @property
    def is_glob(self) -> bool:
        return not os.path.lexists(self.path) and bool(_WILDCARD.search(self._pattern))

    @property
    def root(self) -> Path:
        """The file or folder that has all that it names, unless a series leads elsewhere."""
        return self._nearest_folder if self.is_glob else self.path

    @property
    def series(self) -> Path | None:
        if self.is_glob or _is_one_patch(self.path):
            return None
        file = self.path / "series" if self.path.is_dir() else self.path
        return file if is_series(file) and (file == self.path or file.is_file()) else None

    def patches(self) -> list[Listed]:
        if series := self.series:
            return list(_read_series(series, self.level))
        if self.is_glob:
            matches = sorted(map(str, self.root.glob(self._pattern)))
            found = [Path(name) for name in matches if _is_loose(Path(name), self.root)]
        elif self.path.is_dir() and not _is_one_patch(self.path):
            found = [file for file in _patch_files(self.path, "*") if _is_loose(file, self.path)]
        else:
            found = [self.path]
        if not found:
            self._require_empty_on_purpose()
        return [Listed(path, self.level) for path in found]

    @property
    def _nearest_folder(self) -> Path:
        """Its name is taken as it is, as the recipe may lie in a folder such as `copy [2]`."""
        return next(folder for folder in self.path.parents if os.path.isdir(folder))  # noqa: PTH112

    @property
    def _pattern(self) -> str:
        pattern = str(self.path.relative_to(self._nearest_folder))
        return re.sub(r"(?<=[^/*])\*\*+|\*\*+(?!/)", "*", pattern)  # as a shell reads `a**`

    def _require_empty_on_purpose(self) -> None:
        """A mistyped pattern must not pass for a folder whose patches have all landed."""
        if "/" in self._pattern and not _WILDCARD.search(missing := self._pattern.split("/")[0]):
            raise UsageError(
                f"{self.path} names no patch, as there is no folder {self.root / missing}",
                "a relative path starts at the file that holds it",
            )
        if others := _patch_files(self.root, "**/*"):
            raise UsageError(
                f"{self.path} names no patch, and leaves out {others[0]}",
                "list that, or a glob that matches it",
            )


def of(recipe: Recipe) -> list[Listed]:
    """The recipe's patches, in the order in which they are applied."""
    listed = [each for entry in entries(recipe) for each in entry.patches()]
    seen = set()
    for each in listed:
        if (identity := (os.path.realpath(each.path), each.level.directory)) in seen:
            raise UsageError(f"{recipe.path} lists the patch {each.path.name} twice", "keep one")
        seen.add(identity)
    return listed


def entries(recipe: Recipe) -> list[Entry]:
    return [Entry.of(written, recipe) for written in recipe.spec.patches]


def places(recipe: Recipe) -> list[Path]:
    """The files and folders that it takes to read the recipe's patches."""
    return [*(entry.root for entry in entries(recipe)), *(each.path for each in of(recipe))]


def _is_one_patch(folder: Path) -> bool:
    """With a misspelt patch.yaml, its variants would be taken for a stack."""
    return worktree.is_one(folder) or any((folder / n).exists() for n in (spec.FILE, "patch.yml"))


def _is_loose(path: Path, root: Path) -> bool:
    """Whether it is a file that is neither hidden, nor a variant in a folder below `root`."""
    way = path.relative_to(root)
    if path.is_dir() or any(part.startswith(".") and part != ".." for part in way.parts):
        return False
    return not any(_is_one_patch(root / folder) for folder in way.parents[:-1])


def _patch_files(folder: Path, pattern: str) -> list[Path]:
    found = (file for file in folder.glob(pattern) if file.suffix.lower() in PATCH_SUFFIXES)
    return sorted(found, key=str)


def _read_series(file: Path, level: Level) -> Iterator[Listed]:
    for number, line in enumerate(documents.read_text(file, "the series").splitlines(), 1):
        if words := re.split(r"(?:^|\s)#", line)[0].strip():
            yield _series_line(file.parent, words, level, f"{file}:{number}")


def _series_line(folder: Path, line: str, level: Level, place: str) -> Listed:
    name, *options = re.split(r"\s(?=-\w)", line, maxsplit=1)
    name = name.strip().strip("\"'")
    if options:
        if not (strip := re.fullmatch(r"-p ?(\d\d?)", options[0])):
            raise UsageError(
                f"{place}: of quilt's options only -pN is known, and this is {options[0][:80]}",
                "take it out; in place of -R, save the patch reversed",
            )
        level = dataclasses.replace(level, strip=int(strip[1]), is_stated=True)
    if not os.path.isfile(folder / name):  # noqa: PTH113 - Path's own raises for a long name
        raise UsageError(
            f"{place}: there is no patch {name[:200]!r} in {folder}",
            "a series names one file on each line, from its own folder",
        )
    return Listed(folder / name, level)
