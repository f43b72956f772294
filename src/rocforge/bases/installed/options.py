"""The CMake options under which a prefix's source gives objects that fit beside its own."""

from collections.abc import Collection

from rocforge.bases.base import ROOT, cannot_overlay
from rocforge.bases.installed import facts
from rocforge.bases.manifest import PrefixSection
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake
from rocforge.store import binaries

# LLVMConfig.cmake has these under the names of their options.
_SWITCHES = """
    LLVM_ENABLE_ASSERTIONS LLVM_ENABLE_EH LLVM_ENABLE_EXPENSIVE_CHECKS LLVM_ENABLE_PIC
    LLVM_ENABLE_PLUGINS LLVM_ENABLE_RTTI LLVM_ENABLE_TELEMETRY LLVM_ENABLE_THREADS
    LLVM_ENABLE_UNWIND_TABLES LLVM_EXPORT_SYMBOLS_FOR_PLUGINS LLVM_LINK_LLVM_DYLIB
"""
# And the installed headers these, as macros.
_MACROS = "LLVM_USE_INTEL_JITEVENTS LLVM_USE_PERF MLIR_ENABLE_PDL_IN_PATTERNMATCH"
# CMake would need the development packages of the other libraries. Nothing is lost without them:
# the installed headers say what the base has, and every link gets the libraries themselves.
_LEFT_OUT = """
    LLVM_APPEND_VC_REV LLVM_ENABLE_BINDINGS LLVM_ENABLE_CURL LLVM_ENABLE_FFI LLVM_ENABLE_LIBEDIT
    LLVM_ENABLE_LIBPFM LLVM_ENABLE_LIBXML2 LLVM_ENABLE_ZLIB LLVM_ENABLE_ZSTD
    LLVM_INCLUDE_BENCHMARKS LLVM_INCLUDE_DOCS LLVM_INCLUDE_TESTS
"""
# CMake would clone this from GitHub, for a file that reads none of LLVM's headers.
ITTAPI_FILE = "ittapi/src/ittnotify/ittnotify_static.c"


def of(base: Toolchain, wanted: Collection[str]) -> cmake.Options:
    """Refuses a prefix whose objects cannot be mixed with new ones. `wanted` are projects."""
    known, lib = base.manifest().prefix, base.prefix / "lib"
    assert known
    _require_mixable(base, known)
    config = {name: value.strip('"') for name, value in base.llvm_config().items()}
    macros = facts.macros(base.prefix)
    usual = config["LLVM_ALL_TARGETS"].split(";")
    projects: list[str] = [name for name in ("mlir", "lld") if name in {*known.projects, *wanted}]
    projects += ["polly"] * (lib / "libPolly.a").exists()
    libraries = " ".join(f"-l:{soname}" for soname in known.libraries)
    return {
        **dict.fromkeys(_LEFT_OUT.split(), False),
        **{name: cmake.is_true(config.get(name, "")) for name in _SWITCHES.split()},
        **{name: macros[name] == "1" for name in _MACROS.split() if name in macros},
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_STANDARD_LIBRARIES": (
            f"-L{ROOT}/base/lib -Wl,--push-state,--as-needed {libraries} -Wl,--pop-state"
        ),
        "CMAKE_DISABLE_FIND_PACKAGE_Git": True,
        "GIT_EXECUTABLE": "/bin/true",  # or CMake would check out a tag of ittapi
        "ITTAPI_SOURCE_DIR": f"{ROOT}/supplement",
        "LLVM_ABI_BREAKING_CHECKS": "FORCE_ON" if known.abi_checks else "FORCE_OFF",
        "LLVM_BUILD_LLVM_DYLIB": (lib / "libLLVM.so").exists(),
        "LLVM_DEFAULT_TARGET_TRIPLE": macros.get("LLVM_DEFAULT_TARGET_TRIPLE", ""),
        "LLVM_DYLIB_COMPONENTS": config.get("LLVM_DYLIB_COMPONENTS", "all"),
        "LLVM_ENABLE_PROJECTS": ";".join(projects),
        "LLVM_EXPERIMENTAL_TARGETS_TO_BUILD": ";".join(t for t in known.targets if t not in usual),
        "LLVM_HOST_TRIPLE": config["LLVM_HOST_TRIPLE"],
        "LLVM_INCLUDE_EXAMPLES": base.tool("mlir-minimal-opt").exists(),
        "LLVM_INSTALL_UTILS": True,
        "LLVM_TARGETS_TO_BUILD": ";".join(target for target in known.targets if target in usual),
        "LLVM_VERSION_SUFFIX": config.get("LLVM_VERSION_SUFFIX", ""),
        "MLIR_INCLUDE_TESTS": (lib / "libMLIRTestDialect.a").exists(),
    }


def _require_mixable(base: Toolchain, known: PrefixSection) -> None:
    """Also believes the objects over LLVMConfig.cmake, which compiler flags can contradict."""
    support = base.prefix / "lib/libLLVMSupport.a"
    if not support.is_file():
        raise cannot_overlay("the base has no static archives to take its objects from")
    if not binaries.search(support, rb"`\n(\x7fELF)") or binaries.search(support, rb"\.gnu\.lto_"):
        raise cannot_overlay("the base's archives hold bitcode for LTO, and not machine code")
    if known.cxx_library != facts.LIBSTDCXX:
        raise cannot_overlay(f"the base was built with {known.cxx_library}")
    if binaries.search(support, rb"__[amt]san_|__gnu_debug"):
        raise cannot_overlay("the base was built with a sanitizer or with debug containers")
    for what, said, symbol in (
        ("assertions", known.assertions, rb"__assert_fail"),
        ("RTTI", known.rtti, rb"_ZTIN4llvm11raw_ostreamE"),
    ):
        if said != bool(binaries.search(support, symbol)):
            raise cannot_overlay(f"the base's objects and its LLVMConfig.cmake disagree on {what}")
