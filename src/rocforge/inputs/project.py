"""The user's project: the folder that holds its recipes, patches, kernels and pipeline."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rocforge.core import bundled, documents, text
from rocforge.core.errors import UsageError

RECIPE_SUFFIXES = (".yaml", ".yml")
DEFAULT_FILE = "recipes/rocforge.default"  # holds the name of the project's default recipe

_MARKS = {"patches": "*/patch.yaml", "kernels": "*/smoke.py", "ci": "pipeline.yaml"}
_RECIPE_OF_TASKS = re.compile(r"""(?m)^RECIPE = str\(ROOT / ["']recipes["'] / ["'](.+)["']\)""")


@dataclass(frozen=True)
class Default:
    """A project's choice of recipe, which holds in every folder below its root."""

    project: "Project"
    reference: str  # a name, or a path from its recipes/
    named_in: Path

    @classmethod
    def around(cls, folder: Path) -> "Default | None":
        """The nearest at or above a folder. rocforge's own checkout takes none from outside."""
        owners = {os.getuid(), folder.stat().st_uid} if folder.is_dir() else set()
        for root in (folder, *folder.parents):
            if root == bundled.CHECKOUT:
                break
            if found := cls._at(root, owners):
                return found
        return None

    @classmethod
    def _at(cls, root: Path, owners: set[int]) -> "Default | None":
        """From the file for that purpose, or else from the tasks.py that `init` wrote."""
        file, tasks = root / DEFAULT_FILE, root / "tasks.py"
        if (content := _read(file, owners)) is not None:
            names = re.findall(r"(?m)^\s*([^#\s].*?)\s*$", content)
            if len(names) != 1:
                raise UsageError(f"{file} must hold the name of one recipe", "write it there")
            return cls(Project(root), names[0], file)
        content = _read(tasks, owners) or ""
        if "rocforge" in content and (line := _RECIPE_OF_TASKS.search(content)):
            return cls(Project(root), line[1], tasks)
        return None


@dataclass(frozen=True)
class Project:
    """What it holds hides whatever rocforge bundles under the same name."""

    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Project | None":
        """The nearest project at or above a folder.

        Only one that names a default recipe reaches into the git repositories below it.
        """
        owner = folder.stat().st_uid
        for root in (folder, *folder.parents):
            # Anyone can leave a kernels/ in /tmp, and a smoke.py is code.
            if any(root == folder or mark.stat().st_uid == owner for mark in _marks(root)):
                return cls(root)
            if os.path.lexists(root / ".git"):
                break
        default = Default.around(folder)
        return default.project if default else None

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
    if os.access(root / DEFAULT_FILE, os.R_OK):
        yield root / DEFAULT_FILE


def _read(file: Path, owners: set[int]) -> str | None:
    """None if there is no such file, or if it is a stranger's."""
    if not (os.access(file, os.R_OK) and file.is_file() and file.stat().st_uid in owners):
        return None
    with file.open("rb") as opened:
        return text.decode(opened.read(documents.MAX_BYTES))


def _recipes_in(folder: Path, name: str = "") -> Iterator[Path]:
    """Other tools keep files in `recipes/` too. A broken recipe still counts, to get its error."""
    for path in sorted(folder.glob("*")):
        is_candidate = path.suffix in RECIPE_SUFFIXES and name in ("", path.stem) and path.is_file()
        if is_candidate and _is_recipe(documents.top_level_keys(path)):
            yield path.resolve()


def _is_recipe(keys: set[str]) -> bool:
    is_for_conda = keys & {"package", "outputs"}  # whose recipes have a source too
    return bool(keys & {"llvm", "extends", "base"} or ("source" in keys and not is_for_conda))
