"""A configured MLIR build folder that is kept between overlays, and is never built in full.

Its source is switched between the pristine and the patched tree, so that commands and generated
files can be compared as they are, and only what a change reaches is generated again.
"""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from rocforge.bases.base import Facts
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, host
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.store.keys import file_digest, key_of
from rocforge.toolchain.overlay import graph
from rocforge.toolchain.overlay.graph import Graph

GENERATORS = (
    "mlir-tblgen",
    "mlir-pdll",
    "mlir-linalg-ods-yaml-gen",
    "mlir-src-sharder",
    "mlir-irdl-to-cpp",
)
_CMAKE_INPUTS = ("CMakeLists.txt", ".cmake", ".in")
_CONFIGURED_CODE = (".h", ".inc", ".def", ".td", ".cpp")
_OPTIONAL_PACKAGES = ("CUDAToolkit", "CURL", "FFI", "LibEdit", "LibXml2", "ZLIB", "zstd")

# TableGen leaves the spaces in a depfile's paths bare, and Ninja would then run it every time.
_ESCAPE_DEPFILE = r""" || exit
for last; do :; done
case $last in *.d) sed -i 's| \([^/]\)|\\ \1|g' "$last" ;; esac"""

# LLVM 19 searches the base first, whose unpatched headers and .td files would hide the source's.
# It also scatters its archives.
_AS_IN_LATER_RELEASES = """\
include_directories(include "${CMAKE_BINARY_DIR}/include")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
"""

_OPTIONS: cmake.Options = {
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_C_FLAGS_RELEASE": "-O1 -DNDEBUG",
    "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG",
    "CMAKE_C_COMPILER_LAUNCHER": "",
    "CMAKE_CXX_COMPILER_LAUNCHER": "",
    "CMAKE_LINK_DEPENDS_USE_LINKER": False,
    "CMAKE_SKIP_RPATH": True,
    "LLVM_ENABLE_WARNINGS": False,
    "LLVM_ENABLE_IDE": True,  # leaves out thousands of install and check targets
    # The rest is as Debian has it: its mlir-opt holds the test passes, and it ships some examples.
    "LLVM_BUILD_LLVM_DYLIB": True,
    "LLVM_BUILD_TOOLS": True,
    "LLVM_BUILD_UTILS": True,
    "LLVM_INCLUDE_EXAMPLES": True,
    "MLIR_INCLUDE_TESTS": True,
    "MLIR_INSTALL_AGGREGATE_OBJECTS": False,
    "DEFAULT_ROCM_PATH": "/opt/rocm",
    **{f"CMAKE_DISABLE_FIND_PACKAGE_{name}": True for name in _OPTIONAL_PACKAGES},
}


def _inherited(options: cmake.Options) -> cmake.Options:
    """Those of the base's options that matter to MLIR."""
    shared = ("CMAKE_BUILD_TYPE", "CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS", "LLVM_INCLUDE_EXAMPLES")
    return {
        "MLIR_INCLUDE_TESTS": options["LLVM_INCLUDE_TESTS"],
        **{k: v for k, v in options.items() if k in shared or k.startswith("MLIR_")},
        "MLIR_ENABLE_ROCM_RUNNER": False,  # left to the ROCm layer
    }


class Workspace:
    def __init__(self, forge: Forge, root: Path, base: Toolchain, facts: Facts) -> None:
        self.facts = facts
        self.forge = forge
        self.root = root
        self.base = base
        self.source = root / "src"
        self.build = root / "build"
        self.own_tools = root / "tools"  # the generators that the base lacks

    def check_out(self, tree: Path, edited: Sequence[str]) -> Graph:
        """Make `tree` the source, and configure it. `edited` is how it differs from pristine."""
        self.source.mkdir(exist_ok=True)
        trees.sync(tree, self.source)
        self.use_generators({})
        scripts = [name for name in edited if name.endswith(_CMAKE_INPUTS)]
        key = key_of(host.cmake(), self.digests([f"src/{name}" for name in scripts]))
        record = self.root / f"graph-{key}.json"
        if not record.exists():
            for outdated in self.root.glob("graph-*.json"):
                outdated.unlink()
            self.save(record, self._configure())
        return msgspec.json.decode(record.read_bytes(), type=Graph)

    def generator(self, name: str) -> Path:
        return self.base.tool(name) if self.base.tool(name).exists() else self.own_tools / name

    def use_generators(self, rebuilt: Mapping[str, Path]) -> None:
        """CMake calls generators through scripts, whose change makes Ninja run them again."""
        has_space = " " in str(self.root)
        for name in GENERATORS:
            script = self.root / "generators" / name
            call = f'{shlex.quote(str(rebuilt.get(name, self.generator(name))))} "$@"'
            text = f"#!/bin/sh\n{call + _ESCAPE_DEPFILE if has_space else 'exec ' + call}\n"
            trees.update(script, text, is_program=True)

    def generate(self, title: str, outputs: Sequence[str]) -> None:
        with self.forge.step(title) as step:
            cmake.ninja(step, self.build, self.forge.settings.jobs, *outputs)

    def generated_digests(self, current: Graph) -> dict[str, str]:
        """Of all the code that generators and CMake itself wrote."""
        configured = (
            name
            for name in trees.walk(self.build)
            if name.endswith(_CONFIGURED_CODE) and "CMakeFiles/" not in name
        )
        return self.digests([f"build/{name}" for name in {*configured, *current.generated}])

    def digests(self, names: Sequence[str]) -> dict[str, str]:
        return {
            name: file_digest(self.root / name) for name in names if (self.root / name).is_file()
        }

    def save(self, path: Path, value: object) -> None:
        trees.write_whole(path, msgspec.json.encode(value))

    def _configure(self) -> Graph:
        options = {
            **self.base.cmake_options(),
            **_OPTIONS,
            **_inherited(self.facts.options),
            "LLVM_NATIVE_TOOL_DIR": self.root / "generators",
        }
        if "include_directories(BEFORE" not in (self.source / "mlir/CMakeLists.txt").read_text():
            (self.root / "first.cmake").write_text(_AS_IN_LATER_RELEASES)
            options["CMAKE_PROJECT_INCLUDE"] = self.root / "first.cmake"
        with self.forge.step("Configure MLIR") as step:
            cmake.configure(step, self.source / "mlir", self.build, options)
            # What an earlier patch generated must not be found by an #include.
            step.run([host.tool("ninja"), "-C", self.build, "-t", "cleandead"])
            return graph.read(step, self.build)
