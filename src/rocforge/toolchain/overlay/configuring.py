"""Runs LLVM's CMake as the base's builder did, and stores what it says, without any path in it."""

import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rocforge.bases.base import ROOT
from rocforge.core import cmake, host, process
from rocforge.core.errors import UsageError
from rocforge.store import trees
from rocforge.store.keys import key_of
from rocforge.store.kinds import Entry, Kind
from rocforge.toolchain.overlay import graph
from rocforge.toolchain.overlay.graph import Graph
from rocforge.toolchain.overlay.projects import GENERATORS, PROJECTS, LlvmProject, installed_as
from rocforge.toolchain.overlay.workspace import Workspace

_CODE = (".c", ".cpp", ".def", ".h", ".inc", ".map", ".td")
_OPTIONS: cmake.Options = {
    "CMAKE_C_FLAGS_RELEASE": "-O1 -DNDEBUG",
    "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG",
    "CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit": True,
    "CMAKE_DISABLE_PRECOMPILE_HEADERS": True,
    "CMAKE_LINK_DEPENDS_USE_LINKER": False,
    "CMAKE_SKIP_RPATH": True,
    "DEFAULT_ROCM_PATH": "/opt/rocm",
    "HAVE_VALGRIND_VALGRIND_H": False,  # which only some hosts have
    "LLVM_ENABLE_IDE": True,  # leaves out thousands of install and check targets
    "LLVM_ENABLE_WARNINGS": False,
    "LLVM_USE_LINKER": "lld",
    "MLIR_ENABLE_ROCM_RUNNER": False,  # left to the ROCm layer
    "MLIR_INSTALL_AGGREGATE_OBJECTS": False,
}


@dataclass(frozen=True)
class Configuration:
    entry: Entry
    folder: Path  # holds build/, and the CMake packages as lib/cmake/ of a prefix does
    graph: Graph
    digests: Mapping[str, str]  # of the code that CMake itself wrote

    def place(self, work: Workspace) -> None:
        trees.clone(self.folder / "build", work.root / "build")

    def package_files(self, project: LlvmProject) -> dict[str, str]:
        files = sorted((self.folder / project.package_folder).glob("*"))
        return {file.name: file.read_text() for file in files}


def entry_of(work: Workspace, scripts: Mapping[str, str]) -> Entry:
    """`scripts` has the digests of the CMake files that differ from the base's."""
    return Entry(Kind.BASELINES, key_of(work.identity, "configuration", scripts))


def ensure(work: Workspace, options: cmake.Options, entry: Entry) -> Configuration:
    """From the store or the cache, or else by configuring the source that is checked out."""
    folder = work.forge.store.ensure(*entry, lambda made: _configure(work, options, made))
    files = work.forge.store.inventories[folder]
    return Configuration(
        entry,
        folder,
        msgspec.json.decode((folder / "graph.json").read_bytes(), type=Graph),
        {name: file.content for name, file in files.items() if name.startswith("build/")},
    )


def _configure(work: Workspace, options: cmake.Options, made: Path) -> None:
    _require_standard_library(work)
    with (
        work.forge.step("Configure LLVM") as step,
        tempfile.TemporaryDirectory(prefix="rocforge-") as name,
    ):
        root = Path(name).resolve()
        for part in ("src", "base", "supplement", "compiler"):
            (root / part).symlink_to(work.root / part)
        for generator in GENERATORS:  # CMake builds those that it does not find
            trees.vacate(root / "generators" / generator).touch()
        for z3 in root.glob("base/lib/libz3.so.*"):  # FindZ3 runs a program that loads it
            trees.vacate(root / "z3" / z3.name).symlink_to(z3)
        # The supplement's headers must win over those that the host happens to have.
        environment = cmake.CLANG_ENVIRONMENT.plus(
            {"PKG_CONFIG_LIBDIR": "/nonexistent", "LD_LIBRARY_PATH": str(root / "z3")}
        )
        all_options = _options(root, root / work.compiler_link, options)
        cmake.configure(step, root / "src/llvm", root / "build", all_options, environment)
        found = graph.read(step, root)

        def keep(file: Path, name: str) -> str:
            text = file.read_text(errors="surrogateescape").replace(str(root), ROOT)
            trees.vacate(made / name).write_text(text, errors="surrogateescape")
            return text

        for name in trees.walk(root / "build", "build/"):
            if name.endswith(_CODE) and "CMakeFiles/" not in name:
                # These are what its objects were compiled with, whatever options gave them.
                own = work.origin.is_inferred and (n := installed_as(name)) and work.prebuilt(n)
                keep(own or root / name, name)
        for project in PROJECTS:
            folder = root / project.build_folder / "cmake/modules/CMakeFiles"
            files = [
                *folder.glob(f"{project.package}Config.cmake"),
                *folder.glob("Export/*/*.cmake"),
            ]
            text = "".join(keep(file, f"{project.package_folder}/{file.name}") for file in files)
            promised = re.findall(r'LOCATION_\w+ "\$\{_IMPORT_PREFIX\}/(.+)"', text)
            found.exported[project.name] = promised
        (made / "graph.json").write_bytes(msgspec.json.encode(found))


def _options(root: Path, compiler: Path, of_base: cmake.Options) -> cmake.Options:
    options: dict[str, str | Path | bool] = {
        **{name: cmake.spell(value).replace(ROOT, str(root)) for name, value in of_base.items()},
        **_OPTIONS,
        "CMAKE_C_COMPILER": compiler / "bin/clang",
        "CMAKE_CXX_COMPILER": compiler / "bin/clang++",
        "LLVM_NATIVE_TOOL_DIR": root / "generators",
        "Python3_EXECUTABLE": sys.executable,
    }
    if (supplement := root / "supplement").exists():
        options["CMAKE_PREFIX_PATH"] = supplement
        for language in ("C", "CXX"):
            options[f"CMAKE_{language}_FLAGS"] = f"-isystem {supplement}/include"
        for kind in ("EXE", "MODULE", "SHARED"):
            options[f"CMAKE_{kind}_LINKER_FLAGS"] = f"-L{supplement}/lib -L{root}/base/lib"
    if (sysroot := supplement / "sysroot").exists():
        options["CMAKE_PREFIX_PATH"] = f"{supplement};{sysroot}/usr"
        options["CMAKE_FIND_ROOT_PATH"] = supplement
        for kind in ("INCLUDE", "LIBRARY", "PACKAGE"):
            options[f"CMAKE_FIND_ROOT_PATH_MODE_{kind}"] = "ONLY"
        for language in ("C", "CXX", "ASM"):
            flags = f"--sysroot {sysroot} -isystem {supplement}/include"
            options[f"CMAKE_{language}_FLAGS"] = flags
    return options


def _require_standard_library(work: Workspace) -> None:
    result = process.run(
        [work.compiler.tool("clang++"), "-xc++", "-", "-o", work.root / "hello"],
        stdin=[b"#include <cstdlib>\nint main() {}\n"],
        env=cmake.ENVIRONMENT,
        check=False,
    )
    if result.exit_code:
        reason = result.stderr.strip().partition("\n")[0]
        raise UsageError(
            f"clang cannot build a C++ program here: {reason}",
            host.C_HEADERS_HINT,
        )
