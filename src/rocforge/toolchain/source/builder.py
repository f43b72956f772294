"""Builds and installs all of LLVM through its own CMake."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocforge.bases.debian import relocate
from rocforge.bases.manifest import SourceBuildSection
from rocforge.bases.prefix import Toolchain
from rocforge.core import host
from rocforge.core.errors import BuildError
from rocforge.inputs.recipes import options
from rocforge.inputs.recipes.lock import Package
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.recipes.schema import RecipeSpec
from rocforge.inputs.sources import folder, release
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.incremental.graph import is_file
from rocforge.toolchain.source.compiler import ChosenCompiler
from rocforge.toolchain.source.workspace import Workspace

_LOGIC_VERSION = 2
_DISK_BYTES = {"shared": 8_000_000_000, "static": 12_000_000_000}
_DEBUG_DISK_BYTES = 60_000_000_000


@dataclass(frozen=True)
class SourceBuild:
    spec: RecipeSpec
    compiler: ChosenCompiler

    @classmethod
    def resolve(cls, forge: Forge, recipe: Recipe, may_fetch: bool = True) -> "SourceBuild":
        options.require_usual_layout(options.of(recipe.spec), str(recipe.path), options.LLVM_LAYOUT)
        return cls(recipe.spec, ChosenCompiler.resolve(forge, recipe, may_fetch))

    @property
    def packages(self) -> Sequence[Package]:
        return self.compiler.base.packages if self.compiler.base else []

    @property
    def settings(self) -> dict[str, object]:
        """What shapes the result, apart from the source and the patches."""
        return {
            "build_logic": _LOGIC_VERSION,
            "options": options.of(self.spec),
            "named_files": self._named_files,
            "unity": self.spec.unity,
            "compiler": self.compiler.identity,
            "c_library": "" if self.compiler.is_portable else host.c_library(),
            "standard_libraries": host.standard_libraries() if self.compiler.of_host else [],
        }

    @functools.cached_property
    def _named_files(self) -> dict[str, object]:
        """What the options bring in from outside the source: a file, or an external project."""
        found: dict[str, object] = {}
        for name, value in options.of(self.spec).items():
            if value.startswith("/") and is_file(value):
                found[name] = file_digest(Path(value))
            elif value.startswith("/") and name.endswith("_SOURCE_DIR") and Path(value).is_dir():
                found[name] = folder.identity(folder.survey(Path(value)))
        return found

    def require_disk(self, forge: Forge) -> None:
        work = forge.store.path(Kind.WORK, self._work_key(forge))
        is_lean = options.of(self.spec)["CMAKE_BUILD_TYPE"] in ("Release", "MinSizeRel")
        needed = _DISK_BYTES[self.spec.libraries] if is_lean else _DEBUG_DISK_BYTES
        host.require_disk(forge.store.folder(Kind.WORK), needed - trees.size(work))

    @contextlib.contextmanager
    def configured(self, forge: Forge, tree: Path) -> Iterator[Workspace]:
        """The kept build folder, locked, with `tree` as its source."""
        key = self._work_key(forge)
        with forge.store.lock(Kind.WORK, key):
            yield self.configure(forge, forge.store.folder(Kind.WORK, key), tree)

    def configure(self, forge: Forge, root: Path, tree: Path) -> Workspace:
        work = Workspace(forge, root, self.compiler.materialise(forge))
        work.check_out(tree)
        work.configure(options.of(self.spec), in_batches=self.spec.unity)
        return work

    def build(self, forge: Forge, tree: Path, prefix: Path) -> None:
        with self.configured(forge, tree) as work:
            work.make()
            work.install(prefix)
        if SourceBuild(self.spec, self.compiler).settings != self.settings:
            raise BuildError("a file that `cmake` names has changed during the build", "try again")
        trees.clone(tree / "llvm/utils/lit/lit", prefix / "utils/lit/lit")
        relocate.add_lit_scripts(prefix)
        self.compiler.ship(forge, prefix)
        of_host = self.compiler.of_host
        Toolchain(prefix).record(
            llvm=release.version_of(tree.joinpath) or self.spec.llvm,
            from_source=SourceBuildSection(
                compiler=self.compiler.identity,
                host_compiler=(str(of_host.c), str(of_host.cxx)) if of_host else None,
                shipped_packages=list(self.packages),
                options=options.of(self.spec),
            ),
        )

    def _work_key(self, forge: Forge) -> str:
        """Commits of one release share a folder, so a new pin rebuilds only what has changed."""
        settings = self.settings | {"named_files": None}
        return key_of(settings, self.spec.major, forge.store.root)
