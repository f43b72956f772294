"""From a recipe to LLVM's CMake options, and to the parts of the source that they need."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from rocforge.core import cmake
from rocforge.core.errors import UsageError
from rocforge.inputs.recipes.schema import RecipeSpec

# Of llvm/tools. A recipe adds another with LLVM_TOOL_<NAME>_BUILD.
_TOOLS = """
    llc llvm-ar llvm-as llvm-config llvm-dis llvm-dwarfdump llvm-extract llvm-link llvm-mc llvm-nm
    llvm-objcopy llvm-objdump llvm-readobj llvm-shlib llvm-symbolizer opt
"""
# What the new clang compiles, where there is one.
_RUNTIMES = """
    compiler-rt flang-rt libc libclc libcxx libcxxabi libsycl libunwind llvm-libgcc offload openmp
"""
_LEFT_OUT = """
    LLVM_ENABLE_BINDINGS LLVM_ENABLE_WARNINGS LLVM_INCLUDE_BENCHMARKS LLVM_INCLUDE_DOCS
    LLVM_INCLUDE_EXAMPLES LLVM_INCLUDE_TESTS
"""
# Were these found, the toolchain would depend on what the host happens to have.
_HOST_LIBRARIES = """
    LLVM_ENABLE_LIBEDIT LLVM_ENABLE_LIBPFM LLVM_ENABLE_LIBXML2 LLVM_ENABLE_ZLIB LLVM_ENABLE_ZSTD
"""

# The options that move or leave out what is looked for in a prefix, and the value that each needs.
PROJECT_LAYOUT: cmake.Options = {
    "CMAKE_INSTALL_BINDIR": "bin",
    "CMAKE_INSTALL_LIBDIR": "lib",
    "CMAKE_SKIP_(INSTALL_RULES|INSTALL_RPATH|RPATH)": False,
    "LLVM_LIBDIR_SUFFIX": "",
    r"\w+_(TOOLS|UTILS)_INSTALL_DIR": "bin",
}
LLVM_LAYOUT: cmake.Options = {
    **PROJECT_LAYOUT,
    "CMAKE_INSTALL_INCLUDEDIR": "include",
    "CMAKE_INSTALL_PACKAGEDIR": "lib/cmake",
    "CMAKE_STAGING_PREFIX": "",
    "LLD_INSTALL_PACKAGE_DIR": "lib/cmake/lld",
    "LLVM_INSTALL_PACKAGE_DIR": "lib/cmake/llvm",
    "LLVM_INSTALL_TOOLCHAIN_ONLY": False,
    "MLIR_INSTALL_PACKAGE_DIR": "lib/cmake/mlir",
}


def require_usual_layout(options: Mapping[str, str], origin: str, layout: cmake.Options) -> None:
    """Refuses an option that would install files where nothing looks for them."""
    for typed_name, value in options.items():
        name, tidy = typed_name.partition(":")[0], value and os.path.normpath(value)
        usual = next((v for pattern, v in layout.items() if re.fullmatch(pattern, name)), None)
        if usual is not None:
            is_moved = cmake.is_true(value) if usual is False else tidy != usual
        elif re.fullmatch(r"CMAKE_INSTALL_\w+DIR|LLVM_\w*INSTALL_\w*DIR", name):
            is_moved = tidy.startswith(("/", ".."))
        else:  # GNUInstallDirs puts usr/ before each folder of this prefix
            is_moved = (name, tidy) == ("CMAKE_INSTALL_PREFIX", "/")
        if is_moved:
            raise UsageError(
                f"{origin}: {name}={value} would change the layout of the prefix",
                "leave it out: programs go to bin/ and libraries to lib/, within the store",
            )


def of(spec: RecipeSpec) -> dict[str, str]:
    """Those that shape the result. The ABI is by default that of Debian's base."""
    runtimes = [p for p in spec.projects if p in _RUNTIMES.split() and "clang" in spec.projects]
    options: cmake.Options = {
        **dict.fromkeys((_LEFT_OUT + _HOST_LIBRARIES).split(), False),
        "CMAKE_BUILD_TYPE": spec.build_type,
        "CMAKE_C_FLAGS_RELEASE": "-O2 -DNDEBUG",
        "CMAKE_CXX_FLAGS_RELEASE": "-O2 -DNDEBUG",
        "LLVM_APPEND_VC_REV": False,
        "LLVM_ENABLE_ASSERTIONS": spec.assertions,
        "LLVM_ENABLE_PROJECTS": ";".join(p for p in spec.projects if p not in runtimes),
        **({"LLVM_ENABLE_RUNTIMES": ";".join(runtimes)} if runtimes else {}),
        "LLVM_ENABLE_RTTI": True,
        "LLVM_INSTALL_UTILS": True,
        "LLVM_BUILD_LLVM_DYLIB": spec.libraries == "shared",
        "LLVM_LINK_LLVM_DYLIB": spec.libraries == "shared",
        "LLVM_TARGETS_TO_BUILD": ";".join(spec.targets),
        **spec.cmake,
        "MLIR_ENABLE_ROCM_RUNNER": False,  # left to the ROCm layer, so that no build depends on HIP
    }
    return {name: cmake.spell(value) for name, value in options.items()}


def unwanted_tools(tree: Path) -> cmake.Options:
    folders = sorted(file.parent.name for file in tree.glob("llvm/tools/*/CMakeLists.txt"))
    unwanted = (name.upper().replace("-", "_") for name in folders if name not in _TOOLS.split())
    return {f"LLVM_TOOL_{name}_BUILD": False for name in unwanted}


def needed_folders(spec: RecipeSpec) -> list[str]:
    options = of(spec)
    projects = options["LLVM_ENABLE_PROJECTS"].split(";")
    runtimes = options.get("LLVM_ENABLE_RUNTIMES", "").split(";")
    # lld takes headers from libunwind and, since 23, LLVM takes some from libc.
    folders = ["llvm", "libc", "libunwind", "third-party", *projects]
    if any(runtimes):
        folders += ["runtimes", *runtimes]
    if cmake.is_true(options["LLVM_INCLUDE_TESTS"]):
        folders += [f"{project}/test" for project in ("llvm", *projects)]
    return folders
