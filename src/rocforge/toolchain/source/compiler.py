"""The compiler that builds LLVM: the default base's clang, the portable one, or the host's."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from rocforge.bases.debian.base import DebianBase
from rocforge.bases.debian.c_library import GCC_FOLDER
from rocforge.bases.prefix import BUNDLED_COMPILER, Toolchain
from rocforge.core import cmake, process
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.source import portable

_SHIPPED_PROGRAMS = ("clang", "clang++", "clang-scan-deps")
_SHIPPED_FILES = (
    "bin/clang-[0-9]*",
    "bin/clang*.cfg",
    *(f"bin/{name}" for name in (*_SHIPPED_PROGRAMS, "lld", "ld.lld", "llvm-ar", "llvm-ranlib")),
    "lib/lib*.so.*",
    "lib/clang/**/*",
    f"{GCC_FOLDER}/**/*",
    "share/doc/*/copyright",
)


@dataclass(frozen=True)
class Compiler:
    c: Path
    cxx: Path
    has_lld: bool

    @property
    def search_path(self) -> str:
        """The PATH of its builds. Its assembler and linker may lie beside it."""
        return f"{self.cxx.parent}:{cmake.SEARCH_PATH}"


@dataclass(frozen=True)
class ChosenCompiler:
    """Names the compiler for a key. The bundled one is unpacked only if something must be built."""

    identity: str
    base: DebianBase | None = None  # that has the bundled one
    of_host: Compiler | None = None
    is_portable: bool = False

    @classmethod
    def resolve(cls, forge: Forge, recipe: Recipe, may_fetch: bool = True) -> "ChosenCompiler":
        if recipe.spec.compiler == "bundled":
            base = DebianBase.resolve(forge, recipes.load_bundled(), may_fetch)
            return cls(f"clang {base.llvm} of the base {base.entry.key}", base=base)
        if recipe.spec.compiler == portable.NAME:
            return cls(portable.identity(), is_portable=True)
        found = _on_host(recipe)
        answer = process.run(
            [found.cxx, "--version"], env=cmake.ENVIRONMENT.plus({"PATH": found.search_path})
        )
        version, linker = answer.stdout.partition("\n")[0], ", with lld" * found.has_lld
        return cls(f"{version} at {found.cxx}{linker}", of_host=found)

    def materialise(self, forge: Forge) -> Compiler:
        if self.of_host:
            return self.of_host
        tools = (
            self.base.materialise(forge) if self.base else Toolchain(portable.materialise(forge))
        )
        return Compiler(tools.tool("clang"), tools.tool("clang++"), has_lld=True)

    def ship(self, forge: Forge, prefix: Path) -> None:
        """Copies the bundled clang into a toolchain, as projects must be built as LLVM was."""
        if self.is_portable:
            portable.ship(forge, prefix)
        if not self.base:
            return
        root = self.base.materialise(forge).prefix
        for file in {file for pattern in _SHIPPED_FILES for file in root.glob(pattern)}:
            if not file.is_dir() and not file.name.lower().startswith("libmlir"):
                trees.share(file, trees.vacate(prefix / BUNDLED_COMPILER / file.relative_to(root)))
        if not (prefix / "bin/clang").exists():  # the recipe may build its own
            for name in ("lib/clang", *(f"bin/{name}" for name in _SHIPPED_PROGRAMS)):
                (prefix / name).symlink_to(f"../{BUNDLED_COMPILER}/{name}")
        # For a clang of its own, and for the tools that do not follow the link to this one.
        (prefix / GCC_FOLDER).symlink_to(f"{BUNDLED_COMPILER}/{GCC_FOLDER}")
        for options in root.glob("bin/clang*.cfg"):
            trees.share(options, trees.vacate(prefix / "bin" / options.name))


def _on_host(recipe: Recipe) -> Compiler:
    c, cxx = both_drivers(recipe.spec.compiler)
    found = [Path(path).absolute() for path in map(shutil.which, (c, cxx)) if path]
    if len(found) < 2:
        raise UsageError(
            f"{recipe.path}: the compiler needs both {c} and {cxx}, and one is missing",
            "install them, or leave `compiler` out to use the bundled clang",
        )
    lld = shutil.which("ld.lld", path=f"{found[1].parent}:{cmake.SEARCH_PATH}")
    return Compiler(found[0], found[1], has_lld=bool(lld))


def both_drivers(either: str) -> tuple[str, str]:
    """`gcc-13` and `g++-13` each name the pair."""
    pairs = (("clang", "clang++"), ("gcc", "g++"), ("cc", "c++"))
    for c, cxx in pairs:
        if parts := re.fullmatch(rf"(.*)(?:{re.escape(cxx)}|{c})([^/+]*)", either):
            return parts[1] + c + parts[2], parts[1] + cxx + parts[2]
    raise UsageError(
        f"{either} is not a compiler", "name bundled, portable, gcc or clang, or the path of one"
    )
