"""Runs LLVM's own lit tests on a toolchain, and tells the patches' failures from the others."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from rocforge.bases.own_build import OwnBuild
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake
from rocforge.core.errors import UsageError
from rocforge.inputs.patches import errata
from rocforge.inputs.patches.stack import PatchedSource, Stack, touched_files
from rocforge.inputs.recipes.recipe import Recipe
from rocforge.store.forge import Forge
from rocforge.toolchain import affected_tests, lit, suites
from rocforge.toolchain.build import build
from rocforge.toolchain.plan import Binaries, resolve_binaries
from rocforge.toolchain.source.builder import SourceBuild

_LACKS_TEST_CODE = re.compile(
    r"Dialect `test' not found|Unknown command line argument '--?test-"
    r"|'test-[\w-]+' does not refer to a registered pass|error: .*\n.*\"test\."
)
_CRASHED = re.compile(r"Stack dump:|\*\*\* Bad machine code")


@dataclass(frozen=True)
class Findings:
    """The tests in these lists are left out of `results`."""

    results: lit.Results
    expect_errata: list[str]  # pass once the fixes for gfx1250 are switched off
    fail_unpatched: list[str]
    need_test_code: list[str]


def check(forge: Forge, recipe: Recipe, only: Sequence[str] = ()) -> Findings:
    binaries = resolve_binaries(forge, recipe)
    fixes = errata.load(recipe, binaries.stack.patches, with_tests=True)
    stack = dataclasses.replace(binaries.stack, errata=fixes)
    patched = stack.apply(forge)
    selected = [_require_test(patched, name) for name in only]
    toolchain = build(forge, recipe)
    touched = {n for patch in (*stack.patches, *stack.errata) for n in touched_files(patch)}
    wanted = selected or _affected(stack, toolchain, touched)
    folders = [*wanted, *(name.partition("/")[0] for name in wanted)]
    stack = dataclasses.replace(stack, folders=[*stack.folders, *folders])
    source = stack.apply(forge)
    names = affected_tests.existing(wanted, source.tree)
    results = suites.run(forge, "Run the tests", toolchain, source.tree, names)

    lacking = _lack_test_code(toolchain, results)
    # Only a test that the patches left as it was can be excused.
    suspects = {n: out for n, out in results.failed.items() if n not in {*lacking, *touched}}
    outdated = _pass_without_fixes(forge, toolchain, source, suspects)
    excused = _fail_unpatched(forge, binaries, stack, [n for n in suspects if n not in outdated])
    left_out = {*lacking, *outdated, *excused}
    failed = {name: output for name, output in results.failed.items() if name not in left_out}
    return Findings(dataclasses.replace(results, failed=failed), outdated, excused, lacking)


def _require_test(source: PatchedSource, name: str) -> str:
    path = PurePosixPath(re.sub(r"^test(/|$)", "", name))
    if not path.is_absolute() and ".." not in path.parts:
        places = [path] if suites.suite_of(str(path)) else [s / path for s in suites.SUITES]
        for place in map(str, places):
            is_added = any(f"{new}/".startswith(f"{place}/") for new in source.changes)
            if is_added or source.file(place):
                return place
    raise UsageError(
        f"LLVM has no test {name}",
        f"name a file or folder below {', '.join(suites.SUITES)}, such as Dialect/GPU or MC/AMDGPU",
    )


def _affected(stack: Stack, toolchain: Toolchain, touched: set[str]) -> list[str]:
    """What the patches name or change, and the folders that mirror the code which they reach.

    Of the errata only their own tests count: all of the back end's would take half an hour.
    """
    named = [name for patch in stack.patches for name in patch.tests]
    code = [name for patch in stack.patches for name in touched_files(patch)]
    if overlay := toolchain.manifest().overlay:
        code += [name for name in overlay.recompiled if name.startswith("mlir/")]
    return [
        *(name if suites.suite_of(name) else f"mlir/test/{name}" for name in named),
        *affected_tests.among(touched),
        *affected_tests.mirroring(code),
    ]


def _lack_test_code(toolchain: Toolchain, results: lit.Results) -> list[str]:
    manifest = toolchain.manifest()
    if built := manifest.from_source:
        has_it = cmake.is_true(built.options["LLVM_INCLUDE_TESTS"])
    else:
        has_it = not manifest.prefix or (toolchain.prefix / "lib/libMLIRTestDialect.a").exists()
    if has_it:
        return []
    return [name for name, output in results.failed.items() if _LACKS_TEST_CODE.search(output)]


def _pass_without_fixes(
    forge: Forge, toolchain: Toolchain, source: PatchedSource, failed: dict[str, str]
) -> list[str]:
    """Tests for gfx1250 that expect the very code which the fixes change. A crash is no such."""
    applied = [
        e.patch.name for e in (*source.stacked, *source.errata) if e.state.status == "applies"
    ]
    switches = [f"-amdgpu-mend-{name}=false" for name in applied if name in errata.names()]
    names = [
        name
        for name, output in failed.items()
        if switches and suites.suite_of(name) == "llvm/test"
        if b"gfx125" in (source.tree / name).read_bytes() and not _CRASHED.search(output)
    ]
    title = "Switch off the fixes for gfx1250 in the failures"
    return suites.run(forge, title, toolchain, source.tree, names, switches).passed


def _fail_unpatched(
    forge: Forge, binaries: Binaries, stack: Stack, failed: Sequence[str]
) -> list[str]:
    """A source build has nothing below it to compare with."""
    base = binaries.start
    if isinstance(base, SourceBuild) or not failed:
        return []
    if isinstance(base, OwnBuild):
        tree = dataclasses.replace(base.stack, folders=stack.folders).apply(forge).tree
    else:
        tree = stack.apply(forge).pristine
    title = "Try unpatched the failures"
    return list(suites.run(forge, title, base.materialise(forge), tree, failed).failed)
