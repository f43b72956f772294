"""A recipe as it was loaded, and the names that it goes by."""

import dataclasses
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.core import bundled
from rocforge.core.errors import UsageError
from rocforge.inputs.project import Default, Project
from rocforge.inputs.recipes.schema import RecipeSpec
from rocforge.store.keys import key_of

DEFAULT = "llvm-22"
PATCH_SUFFIXES = (".patch", ".diff")


@dataclass(frozen=True)
class Recipe:
    path: Path
    spec: RecipeSpec
    lock_path: Path  # beside the file that names the base, or else the source
    project: Project  # in which the names of its patches are looked up
    files: tuple[Path, ...] = ()  # its own, those that it extends, and its pin files
    ignores_base: bool = False  # as --from-source asks

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def link_name(self) -> str:
        """Names its links in the store, where two projects may each have a recipe of this name."""
        name = f"{self.name}-source" if self.ignores_base else self.name
        folders = self.project.patch_folders()
        named = (folder for name, folder in folders.items() if name in self.spec.patches)
        has_own_patches = any(folder.parent != bundled.ROOT / "patches" for folder in named)
        if has_own_patches and not self.path.is_relative_to(self.project.root):
            return f"{name}-{key_of(self.path, self.project.root)[:8]}"
        return name if self.is_bundled else f"{name}-{key_of(self.path)[:8]}"

    @property
    def reference(self) -> str:
        """What to write after --recipe, quoted for a shell."""
        return shlex.quote(self.name if self.is_bundled else str(self.path))

    def command(self, task: str) -> str:
        """The command that runs a task on this recipe, from the working directory."""
        is_implied = self.is_bundled and self.name == DEFAULT and not Default.around(Path.cwd())
        words = ["rocforge", task, *([] if is_implied else ["--recipe", self.reference])]
        return " ".join([*words, "--from-source"] if self.ignores_base else words)

    @property
    def is_bundled(self) -> bool:
        return self.path.parent == bundled.ROOT / "recipes"

    def from_source(self) -> "Recipe":
        """The same, but without its base."""
        if not self.spec.base:
            return self
        spec = msgspec.structs.replace(self.spec, base=None)
        return dataclasses.replace(self, spec=spec, ignores_base=True)

    def of_release(self, found: str, where: str) -> "Recipe":
        """The same, with the version that its source or base has. Refuses to change a named one."""
        if not self.admits(found):
            raise UsageError(
                f"{self.path} says llvm: {self.spec.llvm}, but {where} is LLVM {found}",
                "correct `llvm`, or leave it out",
            )
        spec = msgspec.structs.replace(self.spec, llvm=self.spec.llvm or found)
        return dataclasses.replace(self, spec=spec)

    def admits(self, version: str) -> bool:
        """`22` and `22.1` admit 22.1.8, and a suffix such as `git` or `-rc1` does not count."""
        named = _numbers(self.spec.llvm)
        return named == _numbers(version)[: len(named)]


def is_path(reference: str, suffixes: tuple[str, ...]) -> bool:
    """Whether a reference to a recipe or a patch is a path rather than a name."""
    return "/" in reference or reference.endswith(suffixes)


def is_series(path: Path) -> bool:
    """Whether it is named as quilt's list of patches is."""
    return path.suffix not in PATCH_SUFFIXES and "series" in (path.stem, path.suffix[1:])


def _numbers(version: str) -> list[str]:
    return re.findall(r"\d+", re.split(r"[^\d.]", version)[0])
