"""The compiler that builds LLVM: the clang of the default recipe's base, or one of the host's."""

import functools
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from rocforge import process, recipes
from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.recipes import Recipe
from rocforge.store import trees
from rocforge.toolchain import base
from rocforge.toolchain.base import packages

FOLDER = "compiler"  # in a prefix: apart from lib/, as it has a libLLVM of its own
_SHIPPED_PROGRAMS = ("clang", "clang++", "clang-scan-deps")
_SHIPPED_FILES = (
    "bin/clang-[0-9]*",
    "bin/clang*.cfg",
    *(f"bin/{name}" for name in (*_SHIPPED_PROGRAMS, "lld", "ld.lld", "llvm-ar", "llvm-ranlib")),
    "lib/lib*.so.*",
    "lib/clang/**/*",
)


@dataclass(frozen=True)
class Compiler:
    c: Path
    cxx: Path
    has_lld: bool


class Choice:
    """Names the compiler for a key at once, and unpacks it only if something must be built."""

    def __init__(self, forge: Forge, recipe: Recipe) -> None:
        self._forge = forge
        self._recipe = recipe
        self.is_bundled = recipe.spec.compiler == "bundled"
        self._provider = recipes.load_bundled()
        self.packages = packages.select(forge, self._provider) if self.is_bundled else []

    @functools.cached_property
    def identity(self) -> str:
        if self.is_bundled:
            return f"clang {self._provider.spec.llvm} of the base {base.key(self.packages)}"
        cxx = self.find().cxx
        version = process.run([cxx, "--version"]).stdout.partition("\n")[0]
        return f"{version} at {cxx}"

    def find(self) -> Compiler:
        if self.is_bundled:
            tools = base.ensure(self._forge, self._provider, self.packages)
            return Compiler(tools.tool("clang"), tools.tool("clang++"), has_lld=True)
        c, cxx = both_drivers(self._recipe.spec.compiler)
        found = [Path(path).absolute() for path in map(shutil.which, (c, cxx)) if path]
        if len(found) < 2:
            raise UsageError(
                f"{self._recipe.path}: the compiler needs both {c} and {cxx}, and one is missing",
                "install them, or leave `compiler` out to use the bundled clang",
            )
        return Compiler(found[0], found[1], has_lld=bool(shutil.which("ld.lld")))

    def ship(self, prefix: Path) -> None:
        """Projects must be built as LLVM was, so the bundled clang goes with the toolchain."""
        if not self.is_bundled:
            return
        root = self.find().cxx.parent.parent
        for file in {file for pattern in _SHIPPED_FILES for file in root.glob(pattern)}:
            if not file.is_dir() and not file.name.lower().startswith("libmlir"):
                trees.share(file, trees.vacate(prefix / FOLDER / file.relative_to(root)))
        if not (prefix / "bin/clang").exists():  # the recipe may build its own
            for name in ("lib/clang", *(f"bin/{name}" for name in _SHIPPED_PROGRAMS)):
                (prefix / name).symlink_to(f"../{FOLDER}/{name}")


def both_drivers(either: str) -> tuple[str, str]:
    """`gcc-13` and `g++-13` each name the pair."""
    pairs = (("clang", "clang++"), ("gcc", "g++"), ("cc", "c++"))
    for c, cxx in pairs:
        if parts := re.fullmatch(rf"(.*)(?:{re.escape(cxx)}|{c})([^/+]*)", either):
            return parts[1] + c + parts[2], parts[1] + cxx + parts[2]
    raise UsageError(f"{either} is not a compiler", "name gcc or clang, or the path of one")
