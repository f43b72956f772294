"""The fixes for gfx1250: who gets them, and what they do and leave alone."""

import itertools
import re

import pytest

from rocforge.core import process
from rocforge.inputs import patches, recipes
from rocforge.inputs.patches import errata
from rocforge.kernels import compile as compiler
from rocforge.toolchain import probes
from rocforge.toolchain.plan import resolve
from rocforge.workflows import check_llvm, tools

PLUS_ONE = """
gpu.module @m {
  gpu.func @plus_one(%p: memref<2xbf16>) kernel {
    %zero = arith.constant 0 : index
    %one = arith.constant dense<1.0> : vector<2xbf16>
    %x = vector.load %p[%zero] : memref<2xbf16>, vector<2xbf16>
    %y = arith.addf %x, %one : vector<2xbf16>
    vector.store %y, %p[%zero] : memref<2xbf16>, vector<2xbf16>
    gpu.return
  }
}
"""
HIGH_HALF = r"v_pk_add_bf16 v\d+, (v\d+, 1\.0 op_sel:\[0,1\]|1\.0, v\d+ op_sel:\[1,0\])\n"


@pytest.mark.parametrize(
    ("text", "has_them"),
    [
        ("patches: []", True),
        ("errata: false", False),
        ("rocm: {chip: gfx942}", False),
    ],
)
def test_which_recipes_get_them(write, text, has_them):
    recipe = recipes.load(str(write("r.yaml", f"extends: llvm-22\n{text}")))
    fixes = errata.load(recipe, patches.load(recipe))
    assert [fix.name for fix in fixes] == (errata.names() if has_them else [])


def test_each_of_the_19_has_a_probe():
    fixes = errata.load(recipes.load(), [])
    numbers = {int(re.match(r"e(\d+)-", p.name)[1]) for fix in fixes for p in fix.probes.iterdir()}
    assert numbers == set(range(1, 20))


def test_every_probe_fails_on_the_base_and_passes_with_the_fixes(forge, base, toolchain):
    fixes = resolve(forge, recipes.load()).binaries.stack.apply(forge).errata
    assert {fix.state.status for fix in fixes} == {"applies"}
    before, after = probes.run(forge, base, fixes), probes.run(forge, toolchain, fixes)
    assert len(after.passed) == 25
    assert (list(before.failed), after.failed) == (after.passed, {})
    assert [each.name for each in toolchain.manifest().errata if each.remains] == []


def test_the_probes_tell_what_a_toolchain_without_a_record_lacks(forge, base):
    found = probes.find_errata(forge, base, recipes.load())
    assert [each.name for each in found if each.remains] == errata.names()


def test_clang_adds_one_to_packed_bf16(toolchain):
    source = "typedef __bf16 T __attribute__((vector_size(4))); T f(T x) { return x + (T){1, 1}; }"
    target = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-nogpulib"]
    command = [toolchain.tool("clang"), *target, "-O2", "-S", "-o-", "-xc", "-"]
    assert re.search(HIGH_HALF, process.run(command, stdin=[source.encode()]).stdout)


def test_compile_adds_one_to_packed_bf16(forge, dialect, write):
    found = tools.for_compiling(forge, recipes.load())
    with forge.step("Compile") as step:
        assembly = compiler.to_assembly(step, write("k.mlir", PLUS_ONE), found, "gfx1250")
    assert re.search(HIGH_HALF, assembly.decode())


@pytest.mark.parametrize("chip", ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1200"])
@pytest.mark.parametrize(
    "names",
    [
        pytest.param("fence-b|mad-mix|skip-if-dead|fneg.bf16|llvm.set.round|branch-rel", id="near"),
        pytest.param(r"[a-m].*[aeiu]\.ll", id="many", marks=pytest.mark.long),
    ],
)
def test_code_for_other_chips_is_the_bases(forge, base, toolchain, chip, names):
    """On LLVM's own tests: those that are near to what the fixes touch, or many."""
    source = resolve(forge, recipes.load()).binaries.stack.apply(forge)
    files = source.file("llvm/test/CodeGen/AMDGPU").glob("*.ll")
    chosen = [f for f in files if re.match(names, f.name) and f.stat().st_size < 300_000]
    compiled = 0
    for file, system in itertools.product(chosen, ["amdhsa", "amdpal"]):
        arguments = [f"-mtriple=amdgcn-amd-{system}", f"-mcpu={chip}", file, "-o", "-"]
        theirs = process.run([base.tool("llc"), *arguments], check=False)
        if not theirs.exit_code:  # many tests are for one chip or system
            assert process.run([toolchain.tool("llc"), *arguments]).stdout == theirs.stdout, file
            compiled += 1
    assert compiled >= len(chosen) > 5


@pytest.mark.long
def test_llvms_own_tests_of_the_back_end_pass(forge):
    found = check_llvm.check(forge, recipes.load(), ["CodeGen/AMDGPU", "MC/AMDGPU"])
    assert found.results.failed == {}
    assert len(found.results.passed) > 4000


def test_a_test_that_expects_an_erratum_is_run_with_the_fixes_off(forge):
    name = "llvm/test/CodeGen/AMDGPU/llvm.amdgcn.s.monitor.sleep.ll"
    found = check_llvm.check(forge, recipes.load(), [name, "MC/AMDGPU/sopk.s"])
    assert (found.expect_errata, found.results.failed) == ([name], {})
    assert found.results.passed == ["llvm/test/MC/AMDGPU/sopk.s"]
