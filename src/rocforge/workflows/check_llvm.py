"""Runs MLIR's own lit tests on a toolchain."""

import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake
from rocforge.core.errors import UsageError
from rocforge.inputs.patches.patch import Patch
from rocforge.inputs.patches.stack import touched_files
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain import lit
from rocforge.toolchain.build import build, unpatched
from rocforge.toolchain.plan import resolve

_TESTS = "mlir/test"
_LACKS_TEST_CODE = re.compile(
    r"Dialect `test' not found|Unknown command line argument '--?test-"
    r"|'test-[\w-]+' does not refer to a registered pass|error: .*\n.*\"test\."
)


@dataclass(frozen=True)
class Findings:
    """The tests in either list are left out of `results`."""

    results: lit.Results
    fail_unpatched: list[str]
    need_test_code: list[str]


def check(forge: Forge, recipe: Recipe, only: Sequence[str] = ()) -> Findings:
    plan = resolve(forge, recipe)
    source, patches = plan.binaries.stack.apply(forge), plan.binaries.stack.patches
    selected = [_require_test(source.tree, name) for name in only]
    toolchain = build(forge, recipe)
    selected = selected or _affected(patches, toolchain, source.tree)
    results = _run(forge, "Run MLIR's tests", toolchain, source.tree, selected)

    failed = results.failed
    lacking = []
    built = toolchain.manifest().from_source
    if built and not cmake.is_true(built.options["LLVM_INCLUDE_TESTS"]):
        lacking = [name for name, output in failed.items() if _LACKS_TEST_CODE.search(output)]

    # Only a test that the patches left as it was can be excused by the base.
    touched = {name for patch in patches for name in touched_files(patch)}
    suspects = [n for n in failed if n not in lacking and f"{_TESTS}/{n}" not in touched]
    excused = []
    if suspects and (below := unpatched(forge, plan)):
        again = _run(forge, "Try the failures unpatched", below.toolchain, below.tree, suspects)
        excused = list(again.failed)
    failed = {name: output for name, output in failed.items() if name not in lacking + excused}
    return Findings(lit.Results(results.passed, results.skipped, failed), excused, lacking)


def _require_test(tree: Path, name: str) -> str:
    relative = PurePosixPath(re.sub(r"^(mlir/)?test(/|$)", "", name))
    if relative.is_absolute() or ".." in relative.parts or not (tree / _TESTS / relative).exists():
        raise UsageError(
            f"MLIR has no test {name}", "name a file or folder below mlir/test, such as Dialect/GPU"
        )
    return str(relative)


def _affected(patches: Sequence[Patch], toolchain: Toolchain, tree: Path) -> list[str]:
    """What the patches name or change, and the folder that mirrors each recompiled file."""
    names = {name for patch in patches for name in patch.tests}
    changed = [file for patch in patches for file in touched_files(patch)]
    for file in changed:
        if file.startswith(f"{_TESTS}/") and not file.startswith(f"{_TESTS}/lib/"):
            names.add(file.removeprefix(f"{_TESTS}/"))
    overlay = toolchain.manifest().overlay
    for file in overlay.recompiled if overlay else changed:
        if mirror := re.match(
            r"mlir/(?:test/)?lib/(?!CAPI)((?:Dialect|Conversion|Target)/)?\w+/", file
        ):
            names.add(mirror[0].partition("lib/")[2].rstrip("/"))
    return sorted(
        name
        for name in names
        if (tree / _TESTS / name).exists()
        and names.isdisjoint(map(str, PurePosixPath(name).parents))
    )


def _run(
    forge: Forge, title: str, toolchain: Toolchain, tree: Path, names: Sequence[str]
) -> lit.Results:
    if not names:
        return lit.Results([], [], {})
    with forge.step(title) as step, lit.stage(toolchain, tree / _TESTS) as stage:
        (stage.root / "include").symlink_to(tree / "mlir/include")  # for the TableGen tests
        shutil.rmtree(stage.tests / "Unit")  # these run gtest programs, which no prefix has
        template = (stage.tests / "lit.site.cfg.py.in").read_text()
        (stage.tests / "lit.site.cfg.py").write_text(_site_config(template, stage))
        return stage.run(step, forge.settings.jobs, names)


def _site_config(template: str, stage: lit.Stage) -> str:
    """What CMake would make of the template. Whatever is not named here is empty or off."""
    prefix, llvm = stage.toolchain.prefix, stage.toolchain.llvm_config()
    targets, (c, cxx) = llvm["LLVM_TARGETS_TO_BUILD"].split(";"), stage.toolchain.compilers()
    values = {
        "LIT_SITE_CFG_IN_HEADER": "path = str",
        "LLVM_TARGET_TRIPLE": "x86_64-pc-linux-gnu",
        "LLVM_NATIVE_ARCH": "X86",
        "HOST_OS": "Linux",
        "HOST_ARCH": "x86_64",
        "HOST_CC": c,
        "HOST_CXX": cxx,
        "Python3_EXECUTABLE": sys.executable,
        "SHLIBEXT": ".so",
        "SHLIBDIR": prefix / "lib",
        "LLVM_TOOLS_DIR": prefix / "bin",
        "MLIR_TOOLS_DIR": prefix / "bin",
        "MLIR_LIB_DIR": prefix / "lib",
        "MLIR_SOURCE_DIR": stage.root,
        "MLIR_BINARY_DIR": stage.root / "out",
        "ENABLE_ASSERTIONS": int(cmake.is_true(llvm["LLVM_ENABLE_ASSERTIONS"])),
        "LLVM_HAS_NVPTX_TARGET": int("NVPTX" in targets),
        "MLIR_ENABLE_ROCM_CONVERSIONS": int("AMDGPU" in targets),
        "MLIR_ENABLE_XEVM_CONVERSIONS": int("SPIRV" in targets),
    }
    return re.sub(
        r"(= )?@(\w+)@", lambda m: f"{m[1] or ''}{values.get(m[2], 0 if m[1] else '')}", template
    )
