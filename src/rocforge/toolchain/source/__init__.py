"""The source build: all of LLVM through its own CMake, in batches and with precompiled headers."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from rocforge import host
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.toolchain import Toolchain, cmake, rocm
from rocforge.toolchain.base import relocate
from rocforge.toolchain.base.packages import HIP
from rocforge.toolchain.source import compiler, options, tuning
from rocforge.toolchain.source.workspace import Workspace

BATCHES = "share/rocforge/batches.json"  # in a prefix: which files each batch's object holds

_LOGIC_VERSION = 1
_DISK_BYTES = {"Release": 8_000_000_000, "MinSizeRel": 8_000_000_000}
_DEBUG_DISK_BYTES = 60_000_000_000


class Builder:
    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        self.forge = forge
        self.recipe = recipe
        self.compiler = compiler.Choice(forge, recipe)
        self.options = options.of(recipe.spec)
        self.settings: dict[str, object] = {
            "build_logic": _LOGIC_VERSION,
            "options": self.options,
            "unity": recipe.spec.unity,
            "compiler": self.compiler.identity,
            "standard_libraries": host.standard_libraries(),
        }
        # Commits of one release share a folder, so a new pin rebuilds only what has changed.
        self._work_key = key_of(self.settings, recipe.spec.major, forge.store.root)

    def require_disk(self) -> None:
        work = self.forge.store.path("work", self._work_key)
        needed = _DISK_BYTES.get(self.options["CMAKE_BUILD_TYPE"], _DEBUG_DISK_BYTES)
        host.require_disk(self.forge.store.folder("work"), needed - trees.size(work))

    @contextlib.contextmanager
    def configured(self, tree: Path, layer: rocm.Layer) -> Iterator[Workspace]:
        with self.forge.store.lock("work", self._work_key):
            root = self.forge.store.folder("work", self._work_key)
            work = Workspace(self.forge, root, self.compiler.find())
            work.check_out(tree)
            self.configure(work, layer)
            yield work

    def configure(self, work: Workspace, layer: rocm.Layer) -> None:
        wanted: cmake.Options = {**layer.cmake_options(self.forge), **self.options}
        work.configure(wanted, in_batches=self.recipe.spec.unity)

    def build(self, tree: Path, layer: rocm.Layer, prefix: Path) -> None:
        with self.configured(tree, layer) as work:
            work.make()
            work.install(prefix)
            batches = tuning.batches(work.plan, work.source)
        trees.vacate(prefix / BATCHES).write_text(json.dumps(batches, indent=1) + "\n")
        trees.clone(tree / "llvm/utils/lit/lit", prefix / "utils/lit/lit")
        relocate.add_lit_scripts(prefix)
        self.compiler.ship(prefix)
        found = self.compiler.find()
        Toolchain(prefix).record(
            llvm=self.recipe.spec.llvm,
            from_source={
                "compiler": self.compiler.identity,
                "host_compiler": None
                if self.compiler.is_bundled
                else [str(found.c), str(found.cxx)],
                "shipped_packages": [
                    msgspec.to_builtins(p) for p in self.compiler.packages if p.name not in HIP
                ],
                "options": self.options,
            },
        )
