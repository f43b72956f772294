"""The user's project: the folder that holds its recipes, patches, kernels and pipeline."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rocforge.core import bundled, documents

RECIPE_SUFFIXES = (".yaml", ".yml")

_MARKS = {"patches": "*/patch.yaml", "kernels": "*/smoke.py", "ci": "pipeline.yaml"}


@dataclass(frozen=True)
class Project:
    """What it holds hides whatever rocforge bundles under the same name."""

    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Project | None":
        """The nearest project at or above a folder, within that folder's git repository."""
        owner = folder.stat().st_uid
        for root in (folder, *folder.parents):
            # Anyone can leave a kernels/ in /tmp, and a smoke.py is code.
            if any(root == folder or mark.stat().st_uid == owner for mark in _marks(root)):
                return cls(root)
            if os.path.lexists(root / ".git"):
                break
        return None

    @classmethod
    def here(cls, folder: Path | None = None) -> "Project":
        """The project around the working directory, or else a new one that starts there."""
        folder = folder or Path.cwd()
        return (cls.around(folder) if folder.is_dir() else None) or cls(folder)

    def search_path(self, name: str) -> list[Path]:
        """The folders of this name that exist: the project's first, then the bundled one."""
        candidates = dict.fromkeys([self.root / name, bundled.ROOT / name])
        return [path for path in candidates if path.is_dir()]

    def recipe_files(self, name: str = "") -> Iterator[Path]:
        """All recipes, or those of one name, in the order in which they hide each other."""
        for folder in self.search_path("recipes"):
            yield from _recipes_in(folder, name)

    def patch_folders(self) -> dict[str, Path]:
        folders = reversed(self.search_path("patches"))
        patterns = ("errata/*/patch.yaml", "*/patch.yaml")
        files = (
            file for folder in folders for pattern in patterns for file in folder.glob(pattern)
        )
        return {file.parent.name: file.parent for file in files}


def _marks(root: Path) -> Iterator[Path]:
    """The folders that make `root` a project."""
    for name, pattern in _MARKS.items():
        if os.access(root / name, os.R_OK | os.X_OK) and any((root / name).glob(pattern)):
            yield root / name
    if os.access(root / "recipes", os.R_OK | os.X_OK) and any(_recipes_in(root / "recipes")):
        yield root / "recipes"


def _recipes_in(folder: Path, name: str = "") -> Iterator[Path]:
    """Other tools keep files in `recipes/` too. A broken recipe still counts, to get its error."""
    for path in sorted(folder.glob("*")):
        is_candidate = path.suffix in RECIPE_SUFFIXES and name in ("", path.stem) and path.is_file()
        if is_candidate and documents.top_level_keys(path) & {"llvm", "extends"}:
            yield path.resolve()
