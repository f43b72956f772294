import dataclasses

import pytest

from rocforge.bases.debian import base, packages
from rocforge.bases.prefix import Toolchain
from rocforge.core import hip, process
from rocforge.core.settings import Settings
from rocforge.inputs import recipes
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain.layers import rocm
from rocforge.toolchain.plan import resolve

KERNEL = """
gpu.module @m [#rocdl.target<chip = "gfx1250", flags = {no_wave64}>] {
  llvm.func @k() attributes {rocdl.kernel} { llvm.return }
}
"""


@pytest.mark.parametrize(
    "layout", ["amdgcn", "lib/llvm/amdgcn", "lib/llvm/lib/clang/22/lib/amdgcn"]
)
def test_device_libraries_are_found_only_if_they_know_the_chip(write, tmp_path, layout):
    files = [write(f"rocm/{layout}/bitcode/{n}.bc", "") for n in ("ockl", "oclc_isa_version_950")]
    settings = Settings(tmp_path / "home", rocm_path=tmp_path / "rocm")
    assert hip.device_libraries(settings, "gfx950") == files
    assert hip.device_libraries(settings, "gfx1250") == []


def test_our_own_toolkit_is_not_taken_for_the_users_rocm(write, tmp_path):
    toolkit = write(f"toolkit/{hip.TOOLKIT_MARK}", "").parent
    assert hip.users_rocm_path(Settings(tmp_path / "home", rocm_path=toolkit)) is None


@pytest.mark.parametrize("layout", ["amdgcn", "lib/llvm/amdgcn"])
def test_the_users_rocm_gets_a_layer_of_its_own(forge, new_forge, write, tmp_path, layout):
    """Debian's real HIP plays the user's ROCm, with bitcode that this LLVM cannot read."""
    recipe = recipes.load()
    plan = resolve(forge, recipe)
    base.unpack(
        forge,
        "Unpack HIP",
        [p for p in plan.packages if p.name in packages.HIP],
        tmp_path / "my rocm",
    )
    for name in ("ockl", "ocml", "oclc_isa_version_1250"):
        write(f"my rocm/usr/{layout}/bitcode/{name}.bc", "from a later LLVM")
    settings = dataclasses.replace(forge.settings, rocm_path=tmp_path / "my rocm/usr")
    with_rocm = Forge(settings, new_forge().reporter)

    layer = rocm.RocmLayer.resolve(with_rocm, recipe, plan.packages)
    assert layer.inputs() != plan.rocm.inputs()
    result = Toolchain(tmp_path / "prefix")
    trees.clone(plan.binaries.start.materialise(forge).prefix, result.prefix)
    layer.add_to(with_rocm, result, plan.binaries.stack.apply(forge))

    runner = result.prefix / "lib/libmlir_rocm_runtime.so"
    assert "my rocm/usr/lib" in process.run([result.tool("llvm-readelf"), "-d", runner]).stdout
    bitcode = result.toolkit / "amdgcn/bitcode"
    assert (bitcode / "ocml.bc").exists()
    assert "cannot read" in with_rocm.reporter.warnings[0]
    assert (
        "__ockl_get_num_groups" in process.run([result.tool("llvm-nm"), bitcode / "ockl.bc"]).stdout
    )
    module = write("k.mlir", KERNEL)
    binary = [result.tool("mlir-opt"), "--gpu-module-to-binary", module]
    assert "\\7FELF" in process.run(binary, env={"ROCM_PATH": str(result.toolkit)}).stdout
