"""LLVM 23 with Triton's options. These never start its build."""

import re
import sys

import pytest

from rocforge.core import bundled, process
from rocforge.devices.choice import Request
from rocforge.inputs import recipes
from rocforge.toolchain import environment
from rocforge.toolchain.plan import resolve
from rocforge.toolchain.projects import dialect
from rocforge.workflows import check_llvm, smoke, tools
from rocforge.workflows.build import build_with_tdm

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def recipe(forge):
    recipe = recipes.load("llvm-23-static")
    if not forge.store.has(*resolve(forge, recipe).binaries.entry):
        pytest.skip("needs `rocforge build-llvm --recipe llvm-23-static`, which takes hours")
    return recipe


def test_the_probes_the_dialects_tests_and_the_smoke_kernels_pass(forge, recipe):
    toolchain, tdm = build_with_tdm(forge, recipe)
    assert [each.name for each in toolchain.manifest().errata if each.remains] == []
    results = dialect.run_tests(forge, toolchain, tdm)
    assert (bool(results.passed), results.failed) == (True, {})
    found = tools.for_compiling(forge, recipe)
    assert smoke.run_smoke(forge, smoke.select(()), found, Request("emulator")).ok


def test_no_fix_for_an_erratum_trips_an_assertion(forge, recipe):
    diffs = "".join(
        file.read_text() for file in bundled.ROOT.glob("patches/errata/*/llvm-23.patch")
    )
    added = re.findall(r"(?m)^\+\+\+ b/(llvm/test/\S+)", diffs)
    results = check_llvm.check(forge, recipe, added).results
    assert (sorted(results.passed), results.failed) == (sorted(added), {})


@pytest.mark.parametrize(
    "example", sorted(bundled.ROOT.glob("examples/*.py")), ids=lambda p: p.stem
)
def test_a_python_example_passes(forge, recipe, write, example):
    with_python = recipes.load(str(write("r.yaml", f"extends: {recipe.name}\npython: true")))
    build_with_tdm(forge, with_python)
    variables = environment.variables(forge, with_python)
    assert process.run([sys.executable, example], env=variables).stdout[:6] in ("Copied", "Summed")
