import json
import re

import pytest

from rocforge.core import process
from rocforge.inputs import recipes
from rocforge.toolchain import probes
from rocforge.toolchain.build import build
from rocforge.toolchain.plan import resolve
from rocforge.workflows import check_llvm

STATES = {
    "llvm-19": ["not-applicable", "applies", "applies"],
    "llvm-22": ["applies", "applies", "applies"],
    "llvm-23": ["applies", "applies", "upstream"],
}
COPY = """
gpu.module @kernels [#rocdl.target<chip = "gfx942">] {
  llvm.func @copy(%source : !llvm.ptr<1>, %tile : !llvm.ptr<3>) attributes {rocdl.kernel} {
    rocdl.global.load.lds %source, %tile, 4, 0, 0
    llvm.return
  }
}
"""


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[] if name == "llvm-22" else pytest.mark.long) for name in STATES],
)
def test_the_state_of_each_patch(forge, rocforge, name):
    settings = {"ROCFORGE_HOME": forge.settings.home, "ROCFORGE_OFFLINE": forge.settings.offline}
    rows = json.loads(rocforge("patches", "--json", "--recipe", name, **settings).stdout)
    assert [row["status"] for row in rows] == STATES[name]


@pytest.mark.parametrize("task", ["smoke", "build-dialect"])
def test_llvm_19_has_no_tdm_and_says_so_before_any_build(rocforge, task):
    result = rocforge(task, "--recipe", "llvm-19")
    assert result.returncode == 2
    assert "do not apply to llvm-19" in result.stderr


@pytest.fixture(scope="module")
def llvm_19(forge):
    return build(forge, recipes.load("llvm-19"))


@pytest.mark.long
def test_llvm_19_compiles_its_new_op_for_gfx942(llvm_19):
    command = [llvm_19.tool("mlir-opt"), "--gpu-module-to-binary=format=isa"]
    assert re.search(r"global_load_lds_dword v", process.run(command, stdin=[COPY.encode()]).stdout)


@pytest.mark.long
def test_llvm_19s_probes_fail_unpatched(forge, llvm_19):
    plan = resolve(forge, recipes.load("llvm-19"))
    base, source = plan.binaries.start.materialise(forge), plan.binaries.stack.apply(forge)
    before = probes.run(forge, base, source.applied)
    assert list(before.failed) == llvm_19.manifest().probes
    assert len(before.failed) == 3


@pytest.mark.long
def test_llvm_19_passes_mlirs_own_tests(forge):
    results = check_llvm.check(forge, recipes.load("llvm-19")).results
    assert results.failed == {}
    assert {
        "mlir/test/Conversion/GPUToROCDL/launch-sizes.mlir",
        "mlir/test/Dialect/GPU/module-to-binary-rocdl-global-load-lds.mlir",
    } <= set(results.passed)
