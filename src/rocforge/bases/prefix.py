"""An install prefix of LLVM: a base, or a toolchain that was built on one or from source."""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.bases import manifest
from rocforge.bases.manifest import Manifest
from rocforge.store import trees
from rocforge.store.kinds import Kind

# The folders in which a source build keeps the compiler that built it, apart from its own libLLVM.
BUNDLED_COMPILER = "compiler"
PORTABLE_COMPILER = "portable"


@dataclass(frozen=True)
class Toolchain:
    """An install prefix: bin, include and lib as LLVM installs them, and a manifest."""

    prefix: Path
    borrowed: "Toolchain | None" = None  # whose clang it uses, if somebody else built it

    @property
    def key(self) -> str:
        """An unpacked package is reached through a link that is named after its key."""
        is_package = self.prefix.parent.name == Kind.PACKAGE_LINKS
        return (self.prefix if is_package else self.prefix.resolve()).name

    @property
    def toolkit(self) -> Path:
        """What `gpu-module-to-binary` takes in place of a ROCm installation."""
        return self.prefix / "toolkit"

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def compilers(self) -> tuple[Path, Path]:
        """For C and C++: the clang that it carries, a borrowed one, or the host's compiler."""
        if self.borrowed:
            return self.borrowed.compilers()
        has_manifest = (self.prefix / manifest.FILE).exists()
        described = self.manifest() if has_manifest else Manifest(manifest.FORMAT)
        built = described.prefix or described.from_source
        if not (built and built.host_compiler):
            assert not described.prefix
            holder = self._compilers_prefix()
            return holder.tool("clang"), holder.tool("clang++")
        c, cxx = built.host_compiler
        return Path(c), Path(cxx)

    def _compilers_prefix(self) -> "Toolchain":
        """A clang that the recipe builds is a product: perhaps slow, and with no C++ library."""
        own = self.tool("clang").resolve()
        for folder in (PORTABLE_COMPILER, BUNDLED_COMPILER):
            shipped = Toolchain(self.prefix / folder)
            if shipped.tool("clang").exists() and shipped.tool("clang").resolve() != own:
                return shipped
        return self

    def cmake_options(self) -> dict[str, str | Path]:
        """For building with this toolchain's compiler against its LLVM."""
        c, cxx = self.compilers()
        return {
            "CMAKE_C_COMPILER": c,
            "CMAKE_CXX_COMPILER": cxx,
            "LLVM_DIR": self.prefix / "lib/cmake/llvm",
            **(
                {"LLVM_USE_LINKER": "lld"} if self.borrowed or c.is_relative_to(self.prefix) else {}
            ),
        }

    def llvm_config(self) -> dict[str, str]:
        """The variables that `find_package(LLVM)` sets, as far as they are plain text."""
        config = (self.prefix / "lib/cmake/llvm/LLVMConfig.cmake").read_text()
        return dict(re.findall(r"^set\((\w+) (.*)\)$", config, re.MULTILINE))

    def manifest(self) -> Manifest:
        return msgspec.json.decode((self.prefix / manifest.FILE).read_bytes(), type=Manifest)

    def record(self, **sections: object) -> None:
        """Adds sections to the manifest of a prefix that is still being made."""
        path = self.prefix / manifest.FILE
        so_far = self.manifest() if path.exists() else Manifest(manifest.FORMAT)
        encoded = msgspec.json.encode(msgspec.structs.replace(so_far, **sections))
        trees.vacate(path).write_bytes(msgspec.json.format(encoded) + b"\n")
