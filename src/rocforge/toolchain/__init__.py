"""A built toolchain, and how to find the one that a recipe last gave."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rocforge.errors import UsageError
from rocforge.forge import Forge
from rocforge.recipes import DEFAULT, Recipe
from rocforge.store import trees

MANIFEST_FORMAT = 1
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Toolchain:
    """An install prefix: bin, include and lib as LLVM installs them, and a manifest."""

    prefix: Path

    @property
    def key(self) -> str:
        """An unpacked package is reached through a link that is named after its key."""
        is_package = self.prefix.parent.name == "packages"
        return (self.prefix if is_package else self.prefix.resolve()).name

    @property
    def toolkit(self) -> Path:
        """What `gpu-module-to-binary` takes in place of a ROCm installation."""
        return self.prefix / "toolkit"

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def compilers(self) -> tuple[Path, Path]:
        """For C and C++: its own clang, or the host's compiler if that one built it."""
        if self.tool("clang").exists():
            return self.tool("clang"), self.tool("clang++")
        c, cxx = self.manifest()["from_source"]["host_compiler"]
        return Path(c), Path(cxx)

    def cmake_options(self) -> dict[str, str | Path]:
        """For building with this toolchain's compiler against its LLVM."""
        c, cxx = self.compilers()
        return {
            "CMAKE_C_COMPILER": c,
            "CMAKE_CXX_COMPILER": cxx,
            "LLVM_DIR": self.prefix / "lib/cmake/llvm",
            **({"LLVM_USE_LINKER": "lld"} if c == self.tool("clang") else {}),
        }

    def source_options(self) -> dict[str, str]:
        """The CMake options of the source build that it is, or overlays. Empty for Debian's."""
        return dict(self.manifest().get("from_source", {}).get("options", {}))

    def llvm_config(self) -> dict[str, str]:
        """The variables that `find_package(LLVM)` sets, as far as they are plain text."""
        config = (self.prefix / "lib/cmake/llvm/LLVMConfig.cmake").read_text()
        return dict(re.findall(r"^set\((\w+) (.*)\)$", config, re.MULTILINE))

    def manifest(self) -> dict[str, Any]:
        return dict(json.loads((self.prefix / _MANIFEST).read_text()))

    def record(self, **sections: object) -> None:
        """Add to the manifest of a prefix that is still being made."""
        path = self.prefix / _MANIFEST
        manifest = self.manifest() if path.exists() else {"schema": MANIFEST_FORMAT}
        trees.vacate(path).write_text(json.dumps(manifest | sections, indent=2) + "\n")


def stable_link(forge: Forge, recipe: Recipe, kind: str = "prefix") -> Path:
    """Where the recipe's latest toolchain (`prefix`) or dialect (`dialect`) is linked."""
    link = forge.store.path(kind, recipe.link_name)
    if not link.exists():
        what, task = ("toolchain", "build-llvm") if kind == "prefix" else (kind, "build-dialect")
        option = "" if recipe.link_name == DEFAULT else " with the same --recipe"
        raise UsageError(
            f"the {what} of {recipe.name} is not built yet", f"run `rocforge {task}`{option}"
        )
    return link
