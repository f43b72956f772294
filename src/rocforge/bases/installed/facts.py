"""Reads from a prefix how it was built, and holds a recipe to that."""

import re
from pathlib import Path

from rocforge.bases.base import cannot_overlay
from rocforge.bases.manifest import PrefixSection
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.inputs.recipes.schema import RecipeSpec
from rocforge.store.binaries import search

LIBSTDCXX = "libstdc++"

# What rocforge's own tasks run: the probes, the tests of a project, and compiling a kernel.
TOOLS = ("FileCheck", "count", "not", "split-file", "llc", "opt", "llvm-objdump", "ld.lld")
MLIR_TOOLS = ("mlir-opt", "mlir-tblgen", "mlir-translate")

_PROJECTS = ("clang", "flang", "lld", "mlir", "polly")
_COMPILER = rb"\0(GCC: \([ -~]+|[A-Za-z ]{0,20}clang version [ -~]+)\0"


def read(toolchain: Toolchain, identity: str) -> PrefixSection:
    """Of a prefix as its builder left it."""
    prefix, config = toolchain.prefix, toolchain.llvm_config()
    support = support_library(prefix)
    linkage = "shared" if cmake.is_true(config.get("LLVM_LINK_LLVM_DYLIB", "")) else "static"
    if cmake.is_true(config.get("LLVM_ENABLE_SHARED_LIBS", "")):
        linkage = "a shared library for each part"
    return PrefixSection(
        identity=identity,
        commit=_commit(prefix),
        assertions=cmake.is_true(config.get("LLVM_ENABLE_ASSERTIONS", "")),
        rtti=cmake.is_true(config.get("LLVM_ENABLE_RTTI", "")),
        abi_checks=macros(prefix).get("LLVM_ENABLE_ABI_BREAKING_CHECKS") == "1",
        linkage=linkage,
        targets=re.findall(r"\w+", config.get("LLVM_TARGETS_TO_BUILD", "")),
        projects=[name for name in _PROJECTS if (prefix / "lib/cmake" / name).is_dir()],
        built_by=search(support, _COMPILER) if support else "",
        cxx_library=_cxx_library(support),
    )


def version(toolchain: Toolchain) -> str:
    return toolchain.llvm_config()["LLVM_PACKAGE_VERSION"]


def summary(toolchain: Toolchain) -> str:
    facts = toolchain.manifest().prefix
    assert facts
    return ", ".join(
        [
            f"LLVM {version(toolchain)}" + f" at {facts.commit[:12]}" * bool(facts.commit),
            facts.linkage,
            "assertions" if facts.assertions else "no assertions",
            "RTTI" if facts.rtti else "no RTTI",
            f"built by {facts.built_by or 'an unknown compiler'} with {facts.cxx_library}",
        ]
    )


def lacking_tools(toolchain: Toolchain, spec: RecipeSpec) -> list[str]:
    wanted = [name for name in TOOLS if name != "ld.lld" or "lld" in spec.projects]
    wanted += MLIR_TOOLS if "mlir" in spec.projects else ()
    return [name for name in wanted if not toolchain.tool(name).exists()]


def require_fit(recipe: Recipe, toolchain: Toolchain) -> None:
    """Refuses a recipe that asks for what the prefix is not. A key's default asks for nothing."""
    spec = recipe.of_release(version(toolchain), "the base").spec
    facts, config = toolchain.manifest().prefix, toolchain.llvm_config()
    assert facts
    has = {
        "assertions": facts.assertions,
        "build_type": config.get("LLVM_BUILD_TYPE", ""),
        "libraries": facts.linkage,
    }
    for key, value in has.items():
        if (asked := getattr(spec, key)) not in (value, getattr(RecipeSpec(), key)):
            raise cannot_overlay(f"the recipe sets {key} to {asked}, and the base has {value}")
    if lacking := sorted(set(spec.projects) - {*facts.projects, "lld"}):  # which can be built
        raise cannot_overlay(f"the base does not have the project {lacking[0]}")
    if lacking := sorted(set(spec.targets) - {*facts.targets, "host", "Native", "all"}):
        raise cannot_overlay(f"the base does not have the target {lacking[0]}")
    config |= {"CMAKE_BUILD_TYPE": config.get("LLVM_BUILD_TYPE", "")}
    config.setdefault("LLVM_LINK_LLVM_DYLIB", "OFF")
    for name, asked in spec.cmake.items():
        if name == "MLIR_ENABLE_ROCM_RUNNER":  # the ROCm layer's
            continue
        if name not in config:
            raise cannot_overlay(f"the option {name}={asked} cannot reach code that is built")
        if _meaning(asked) != _meaning(config[name]):
            raise cannot_overlay(f"the recipe sets {name}={asked}, and the base has {config[name]}")


def macros(prefix: Path) -> dict[str, str]:
    """Those of the headers that LLVM's and MLIR's CMake wrote."""
    headers = [*prefix.glob("include/*/Config/*.h"), prefix / "include/llvm/Support/VCSRevision.h"]
    text = "".join(header.read_text(errors="replace") for header in headers if header.is_file())
    return {n: v.strip(' "') for n, v in re.findall(r"(?m)^#define (\w+)(.*)$", text)}


def support_library(prefix: Path) -> Path | None:
    """The file that holds LLVM's Support library, whose symbols tell how it was compiled."""
    names = ("libLLVMSupport.a", "libLLVMSupport.so", "libLLVM.so")
    return next((file for name in names if (file := prefix / "lib" / name).is_file()), None)


def _commit(prefix: Path) -> str:
    """Only one of llvm-project: a packager's build names the commit of its own repository."""
    defined = macros(prefix)
    is_llvms = re.search(r"(^|/llvm-project(\.git)?/?)$", defined.get("LLVM_REPOSITORY", ""))
    return defined.get("LLVM_REVISION", "") if is_llvms else ""


def _cxx_library(support: Path | None) -> str:
    if not support or search(support, rb"NSt7__cxx1112basic_string"):
        return LIBSTDCXX
    return "libc++" if search(support, rb"NSt3__1") else "libstdc++'s old ABI"


def _meaning(value: str) -> object:
    word = value.strip('"')
    if re.fullmatch(r"(?i)|0|1|on|off|yes|no|y|n|true|false|force_on", word):
        return word.upper() == "FORCE_ON" or cmake.is_true(word)
    return sorted(word.split(";"))
