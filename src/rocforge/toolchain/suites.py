"""Runs LLVM's own lit suites on a prefix, with no build folder. Tests are named from the root."""

import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake
from rocforge.store.forge import Forge
from rocforge.toolchain import borrowing, lit

SUITES = ("mlir/test", "llvm/test", "lld/test")  # a name that several have means the first


def suite_of(name: str) -> str | None:
    return next((suite for suite in SUITES if f"{name}/".startswith(f"{suite}/")), None)


def run(
    forge: Forge,
    title: str,
    toolchain: Toolchain,
    tree: Path,
    names: Sequence[str],
    llvm_options: Sequence[str] = (),
) -> lit.Results:
    """Runs these files and folders of the tree. `llvm_options` go to each llc and opt."""
    results, compilers = (
        lit.Results([], [], {}),
        borrowing.with_compiler(forge, toolchain).compilers(),
    )
    for suite in SUITES:
        if only := [f".{name.removeprefix(suite)}" for name in names if suite_of(name) == suite]:
            with (
                forge.step(f"{title} of {suite}") as step,
                lit.stage(toolchain, tree / suite, only=only) as stage,
            ):
                _configure(stage, compilers, (tree / suite).parent, llvm_options)
                results = results.plus(stage.run(step, forge.settings.jobs, only), f"{suite}/")
    return results


def _configure(
    stage: lit.Stage, compilers: Sequence[Path], project: Path, llvm_options: Sequence[str]
) -> None:
    for neighbour in project.iterdir():  # such as include/, for the tests of TableGen
        if not (stage.root / neighbour.name).exists():
            (stage.root / neighbour.name).symlink_to(neighbour)
    shutil.rmtree(stage.tests / "Unit", ignore_errors=True)  # gtest programs, which no prefix has
    values = _site_values(stage, compilers)
    config = re.sub(  # as CMake would. Whatever has no value here is empty or off
        r"(= )?@(\w+)@",
        lambda found: f"{found[1] or ''}{values.get(found[2], 0 if found[1] else '')}",
        (stage.tests / "lit.site.cfg.py.in").read_text(),
    )
    for tool in ("llc", "opt") if llvm_options else ():
        substitution = rf"(?<![\w./%=-]){tool}(?= )", " ".join([tool, *llvm_options])
        config += f"\nconfig.substitutions.insert(0, {substitution!r})\n"
    (stage.tests / "lit.site.cfg.py").write_text(config)


def _site_values(stage: lit.Stage, compilers: Sequence[Path]) -> dict[str, object]:
    prefix, llvm = stage.toolchain.prefix, stage.toolchain.llvm_config()
    targets, (c, cxx) = llvm["LLVM_TARGETS_TO_BUILD"].split(";"), compilers
    values: dict[str, object] = {
        "LIT_SITE_CFG_IN_HEADER": "import os\npath = str",
        "LLVM_HOST_TRIPLE": "x86_64-pc-linux-gnu",
        "LLVM_TARGET_TRIPLE": "x86_64-pc-linux-gnu",
        "LLVM_NATIVE_ARCH": "X86",
        "HOST_OS": "Linux",
        "CMAKE_SYSTEM_NAME": "Linux",
        "HOST_ARCH": "x86_64",
        "CMAKE_SIZEOF_VOID_P": 8,
        "GOLD_EXECUTABLE": "true",  # a program without plugins, so those tests are skipped
        "HOST_CC": c,
        "HOST_CXX": cxx,
        "Python3_EXECUTABLE": sys.executable,
        "SHLIBEXT": ".so",
        "LLVM_PLUGIN_EXT": ".so",
        "TARGETS_TO_BUILD": " ".join(targets),
        "ENABLE_ASSERTIONS": int(cmake.is_true(llvm["LLVM_ENABLE_ASSERTIONS"])),
        "LLVM_HAS_NVPTX_TARGET": int("NVPTX" in targets),
        "MLIR_ENABLE_ROCM_CONVERSIONS": int("AMDGPU" in targets),
        "MLIR_ENABLE_XEVM_CONVERSIONS": int("SPIRV" in targets),
    }
    for name in ("ZLIB", "ZSTD", "LIBXML2", "THREADS"):
        values[f"LLVM_ENABLE_{name}"] = int(cmake.is_true(llvm.get(f"LLVM_ENABLE_{name}", "")))
    for project in ("LLVM", "MLIR", "LLD"):
        values[f"{project}_SOURCE_DIR"] = stage.root
        values[f"{project}_BINARY_DIR"] = stage.root / "out"
    for name in ("LLVM_TOOLS_DIR", "MLIR_TOOLS_DIR", "CURRENT_TOOLS_DIR"):
        values[name] = prefix / "bin"
    for name in ("SHLIBDIR", "LLVM_LIBS_DIR", "MLIR_LIB_DIR", "CURRENT_LIBS_DIR"):
        values[name] = prefix / "lib"
    return values
