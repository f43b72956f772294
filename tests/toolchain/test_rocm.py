import dataclasses
import shutil

import pytest

from rocforge.bases.manifest import UsersHip
from rocforge.bases.prefix import Toolchain
from rocforge.core import hip, process
from rocforge.core.errors import UsageError
from rocforge.core.settings import Settings
from rocforge.inputs import recipes
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain import build
from rocforge.toolchain.layers import rocm, rocm_view, runner, toolkit
from rocforge.toolchain.plan import resolve

KERNEL = """
gpu.module @m [#rocdl.target<chip = "gfx1250", flags = {no_wave64}>] {
  llvm.func @__ocml_tanh_f32(f32) -> f32
  llvm.func @k(%x: f32, %out: !llvm.ptr) attributes {rocdl.kernel} {
    %y = llvm.call @__ocml_tanh_f32(%x) : (f32) -> f32
    llvm.store %y, %out : f32, !llvm.ptr
    llvm.return
  }
}
"""
TOO_NEW = b"BC\xc0\xde from a later LLVM"


@pytest.fixture
def users_rocm(forge, tmp_path):
    """Debian's real HIP and device libraries, laid out as in /opt/rocm."""
    root, real = tmp_path / "my rocm", runner.debians_hip(forge)
    shutil.copytree(real.include, root / "include", copy_function=shutil.copyfile)
    trees.share(real.library.resolve(), trees.vacate(root / "lib/libamdhip64.so"))
    for name in ("ockl", "ocml", "opencl", "oclc_isa_version_1250"):
        library = toolkit.debians_libraries(forge, 22) / f"{name}.bc"
        shutil.copyfile(library, trees.vacate(root / toolkit.BITCODE / library.name))
    trees.vacate(root / "share/doc/ROCm-Device-Libs/LICENSE.TXT").write_text("NCSA")
    trees.vacate(root / "llvm/bin/clang").touch()
    return root


@pytest.fixture
def with_rocm(forge, new_forge, users_rocm):
    return Forge(dataclasses.replace(forge.settings, rocm_path=users_rocm), new_forge().reporter)


@pytest.fixture
def source(forge):
    return resolve(forge, recipes.load()).binaries.stack.apply(forge)


@pytest.fixture
def layered(with_rocm, base, tmp_path):
    """Adds the layer to a copy of the base, with a runner if it is given a source."""

    def layered(source=None):
        result, layer = (
            Toolchain(tmp_path / "llvm"),
            rocm.RocmLayer.resolve(with_rocm, recipes.load()),
        )
        trees.clone(base.prefix, result.prefix)
        layer.add_to(with_rocm, result, layer.prepare(with_rocm, source))
        return result

    return layered


def compiles(toolchain, rocm_path):
    command = [toolchain.tool("mlir-opt"), "--gpu-module-to-binary"]
    env = {"ROCM_PATH": str(rocm_path)}
    return "\\7FELF" in process.run(command, stdin=[KERNEL.encode()], env=env, check=False).stdout


def dynamic_section(toolchain):
    library = toolchain.prefix / "lib" / runner.LIBRARY
    return process.run([toolchain.tool("llvm-readelf"), "-d", library]).stdout


def make_older(root):
    """Takes out of the headers a call that the runner makes."""
    header = root / "include/hip/hip_runtime_api.h"
    header.write_text(header.read_text().replace("hipStreamWaitEvent", "hipStreamAwait"))


@pytest.mark.parametrize(
    "layout",
    [
        "amdgcn",
        "lib/llvm/amdgcn",
        "lib/llvm/lib/clang/22/lib/amdgcn",
        "lib/llvm-22/lib/clang/22/amdgcn",
    ],
)
def test_device_libraries_are_found_only_if_they_know_the_chip(write, tmp_path, layout):
    files = [write(f"rocm/{layout}/bitcode/{n}.bc", "") for n in ("ockl", "oclc_isa_version_950")]
    settings = Settings(tmp_path / "home", rocm_path=tmp_path / "rocm")
    assert hip.device_libraries(settings, "gfx950") == files
    assert hip.device_libraries(settings, "gfx1250") == []


def test_our_own_toolkit_is_not_taken_for_the_users_rocm(write, tmp_path):
    ours = write(f"toolkit/{hip.TOOLKIT_MARK}", "").parent
    assert hip.users_rocm_path(Settings(tmp_path / "home", rocm_path=ours)) is None


def test_without_a_rocm_debians_parts_serve(forge, toolchain):
    if hip.find(forge.settings) or hip.device_libraries(forge.settings, "gfx1250"):
        pytest.skip("this machine has a ROCm")
    assert compiles(toolchain, toolchain.toolkit)
    assert (toolchain.toolkit / toolkit.BITCODE / "oclc_isa_version_1250.bc").exists()
    assert "NCSA" in (toolchain.toolkit / "share/doc/rocm-device-libs-22/copyright").read_text()
    # Every ROCm that knows gfx1250 is at least version 7.
    assert "[libamdhip64.so.7]" in dynamic_section(toolchain)


def test_a_fit_rocm_is_taken_whole(forge, with_rocm, users_rocm, layered, source):
    recipe = recipes.load()
    assert resolve(with_rocm, recipe).toolchain != resolve(forge, recipe).toolchain
    result = layered(source)
    section = result.manifest().rocm
    assert not with_rocm.reporter.warnings
    assert isinstance(section.hip, UsersHip)
    assert "my rocm/lib" in dynamic_section(result)
    assert (len(section.device_libraries), section.device_libraries_package) == (4, None)
    assert (result.toolkit / "share/doc/ROCm-Device-Libs/LICENSE.TXT").exists()
    assert compiles(result, result.toolkit)

    trees.vacate(users_rocm / toolkit.LINKER).symlink_to(result.tool("ld.lld"))
    assert rocm_view.rocm_path(with_rocm, result) == users_rocm


@pytest.mark.parametrize(("name", "content"), [("opencl.bc", TOO_NEW), ("ocml.bc", None)])
def test_one_unreadable_library_rules_out_all(with_rocm, users_rocm, layered, name, content):
    library = trees.vacate(users_rocm / toolkit.BITCODE / name)
    if content:
        library.write_bytes(content)
    result = layered()
    assert f"cannot read {library}" in with_rocm.reporter.warnings[0]
    assert result.manifest().rocm.device_libraries_package.name == "rocm-device-libs-22"
    assert compiles(result, result.toolkit)


def test_a_view_of_a_rocm_that_is_too_new_compiles_and_leads_back(new_forge, users_rocm, toolchain):
    (users_rocm / toolkit.BITCODE / "ocml.bc").write_bytes(TOO_NEW)
    (users_rocm / toolkit.LINKER).symlink_to(toolchain.tool("ld.lld"))
    assert not compiles(toolchain, users_rocm)

    first = new_forge(rocm_path=users_rocm)
    view = rocm_view.rocm_path(first, toolchain)
    assert compiles(toolchain, view)
    for name in ("include/hip/hip_runtime.h", "lib/libamdhip64.so", "llvm/bin/clang"):
        assert (view / name).samefile(users_rocm / name)

    # In the shell that `env` has set up, every key stays as it was.
    later, recipe = new_forge(rocm_path=view), recipes.load()
    assert rocm.RocmLayer.resolve(later, recipe) == rocm.RocmLayer.resolve(first, recipe)
    assert rocm_view.rocm_path(later, toolchain) == view

    trees.discard(view)
    assert (users_rocm / "llvm/bin/clang").exists()


def test_a_hip_that_lacks_a_call_gives_way_to_debians(with_rocm, users_rocm, layered, source):
    make_older(users_rocm)
    result = layered(source)
    assert "lacks hipStreamWaitEvent" in with_rocm.reporter.warnings[0]
    assert result.manifest().rocm.hip[0].startswith("libamdhip64-7 ")
    assert "my rocm" not in dynamic_section(result)


@pytest.mark.parametrize(
    ("code", "lacking"),
    [
        ("void f() { CHECK(hipModuleLaunchCooperativeKernel(a, b)); }", []),
        ("int f() { return hipFromTheFuture (1); }", ["hipFromTheFuture"]),
        ("void f() { hipGetDeviceProperties(&p, 0); hipError_t(0); }", []),  # a macro and a type
        ('// hipInAComment()\nvoid f() { puts("hipInAString()"); }', []),
        ("static int hipOfItsOwn() {}\nvoid f() { hipOfItsOwn(); }", []),
    ],
)
def test_the_calls_that_a_hip_lacks(forge, write, code, lacking):
    assert runner.lacking_calls(runner.debians_hip(forge), write("runner.cpp", code)) == lacking


def test_a_call_that_no_hip_has_is_refused_before_any_build(forge, new_forge, source, write):
    first, second, *_ = source.file(runner.SOURCE).read_text().splitlines()
    hunk = f"@@ -1,2 +1,3 @@\n {first}\n+auto late = hipFromTheFuture();\n {second}\n"
    write("future.patch", f"--- a/{runner.SOURCE}\n+++ b/{runner.SOURCE}\n{hunk}")
    text = "extends: llvm-22-source\nerrata: false\npatches: [./future.patch]"
    watched = Forge(forge.settings, new_forge().reporter)
    with pytest.raises(UsageError, match="calls hipFromTheFuture") as error:
        build.build(watched, recipes.load(str(write("future.yaml", text))))
    assert "runner: false" in error.value.hint
    assert "Configure LLVM" not in watched.reporter.steps
