"""A complete source build. These never start one: run `build-llvm --from-source` first."""

import dataclasses
import json
import os
import re
from pathlib import Path

import pytest

from rocforge.core import host, process
from rocforge.devices.choice import Request
from rocforge.inputs import recipes
from rocforge.kernels.compile import KernelTools, compile_kernel
from rocforge.toolchain.build import build
from rocforge.toolchain.overlay import plan as overlay
from rocforge.toolchain.overlay.comparing import compared
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.projects import dialect
from rocforge.toolchain.source import tuning
from rocforge.workflows import check_llvm, smoke

pytestmark = pytest.mark.long

PATCH = Path(__file__).parent.with_name("overlay") / "ptr-even.patch"


@pytest.fixture(scope="module")
def plan(forge):
    plan = resolve(forge, recipes.load("llvm-22-source"))
    if not forge.store.path(*plan.binaries.entry).exists():
        pytest.skip("needs `rocforge build-llvm --from-source`, which takes two CPU-hours")
    return plan


@pytest.fixture(scope="module")
def built(forge, plan):
    return build(forge, plan.recipe)


@pytest.fixture(scope="module")
def on_the_pin(tmp_path_factory):
    stack = [*recipes.load().spec.patches, str(PATCH)]
    path = tmp_path_factory.mktemp("pin") / "recipe.yaml"
    path.write_text(
        json.dumps({"extends": "llvm-22", "base": {"recipe": "llvm-22-source"}, "patches": stack})
    )
    return recipes.load(str(path))


def kernel_tools(forge, toolchain):
    tdm_opt = dialect.build(forge, toolchain) / "bin/tdm-opt"
    return KernelTools(tdm_opt, toolchain.tool("llvm-objdump"), toolchain.toolkit)


def test_the_probes_the_dialects_tests_and_the_smoke_kernels_pass(forge, built, toolchain):
    assert built.manifest().probes == toolchain.manifest().probes != []
    results = dialect.run_tests(forge, built, dialect.build(forge, built))
    assert (bool(results.passed), results.failed) == (True, {})
    report = smoke.run_smoke(
        forge, smoke.select(()), kernel_tools(forge, built), Request("emulator")
    )
    assert report.ok


def test_the_kernels_compile_to_the_same_code_as_on_the_overlay(forge, built, toolchain, tmp_path):
    def machine_code(step, kernel, tools):
        chip = kernel.launch.chip
        (tmp_path / "code").write_bytes(compile_kernel(step, kernel.source, tools, chip))
        sections = ["--full-contents", "-j.text", "-j.rodata", "-j.note"]
        return process.run([toolchain.tool("llvm-objdump"), *sections, tmp_path / "code"]).stdout

    ours, theirs = kernel_tools(forge, built), kernel_tools(forge, toolchain)
    with forge.step("Compile the kernels twice") as step:
        for kernel in smoke.select(()):
            code = machine_code(step, kernel, ours)
            assert "section .text" in code
            assert code == machine_code(step, kernel, theirs), kernel.name


def test_mlirs_own_tests_pass_unless_they_need_its_test_passes(forge, plan):
    outcome = check_llvm.check(forge, plan.recipe)
    assert outcome.results.failed == {}
    assert "mlir/test/Conversion/GPUToROCDL/launch-sizes.mlir" in outcome.results.passed
    assert "mlir/test/Dialect/GPU/promotion.mlir" in outcome.need_test_code
    assert len(outcome.need_test_code) < len(outcome.results.passed) / 10


def test_every_exported_file_is_in_the_prefix(built):
    exports = "".join(file.read_text() for file in built.prefix.glob("lib/cmake/*/*.cmake"))
    named = set(re.findall(r'\$\{_IMPORT_PREFIX\}/([^";]+)', exports))
    assert len(named) > 500
    assert [name for name in named if not (built.prefix / name).exists()] == []


def test_another_patch_is_overlaid_on_it(forge, built, on_the_pin, write):
    patched = build(forge, on_the_pin)
    forge.store.path("prefix", on_the_pin.link_name).unlink()
    file = write("odd.mlir", "ptr.even 3\n")
    for tool in (["mlir-opt"], ["mlir-translate", "--mlir-to-llvmir"], ["mlir-runner"]):
        output = process.run([patched.tool(tool[0]), *tool[1:], file], check=False).output
        assert "'ptr.even' op has an odd value" in output
    assert patched.manifest().probes == built.manifest().probes


def files_by_ninjas_records(work, changed):
    """The sources of each object whose recorded dependencies name a changed file."""
    batches = {tuning.source_of(unit, work.tuning): unit.files for _, unit in work.plan.units()}
    places = {"src/": f"{work.source}/", "build/": f"{work.build}/"}
    paths = {places[p] + name[len(p) :] for name in changed for p in places if name.startswith(p)}
    records = process.run([host.tool("ninja"), "-C", work.build, "-t", "deps"]).stdout
    files = set()
    for record in records.strip().split("\n\n"):
        output, *reads = record.splitlines()
        reads = [os.path.normpath(work.build / name.strip()) for name in reads]
        if ".o: " in output and "(VALID)" in output and not paths.isdisjoint(reads):
            source = next(name for name in reads if name.endswith(".cpp"))
            files.update(batches.get(source, [source]))
    return {os.path.relpath(file, work.source) for file in files}


@pytest.mark.parametrize(
    ("td", "at_least"),
    [("Dialect/LLVMIR/ROCDLOps.td", 8), ("Interfaces/ViewLikeInterface.td", 300)],
)
def test_the_overlay_selects_what_ninja_would_rebuild(
    forge, plan, on_the_pin, tmp_path, td, at_least
):
    source, name = plan.binaries.stack.apply(forge), f"mlir/include/mlir/{td}"
    text = source.file(name).read_text()
    if "ROCDL" in td:
        head, _, tail = text.rpartition("#endif")
        edited = f'{head}def ROCDL_ExtraOp : ROCDL_Op<"extra">;\n#endif{tail}'
    else:
        method_list = "let methods = ["
        extra = 'InterfaceMethod<"", "int", "extra", (ins), "", "return 0;">,'
        edited = text.replace(method_list, method_list + extra, 1)
    (tmp_path / "edited.td").write_text(edited)
    source = dataclasses.replace(source, changes={**source.changes, name: tmp_path / "edited.td"})

    binaries = resolve(forge, on_the_pin).binaries
    with compared(forge, binaries.start, binaries.settings, source) as both:
        changed, known, graph = set(both.new.changed), both.old.baseline, both.new.graph
        stale = overlay.stale_objects(both.old.graph, graph, both.new.reached)
        todo = overlay.make(known, both.old.graph, graph, stale)
        selected = {graph.compiles[each].source.removeprefix("src/") for each in todo.compile}
    with plan.binaries.start.configured(forge, plan.binaries.stack.apply(forge).tree) as work:
        named = files_by_ninjas_records(work, changed)
    print(f"{td}: Ninja names {len(named)} files, and the overlay selects {len(selected)}")
    assert len(named) >= at_least
    assert named - selected == set()
