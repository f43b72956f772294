"""The default toolchain, as its users meet it."""

import dataclasses
import json
import re

import pytest
from elftools.elf.elffile import ELFFile

from rocforge.bases.debian import facts
from rocforge.bases.prefix import Toolchain
from rocforge.core import cmake, process
from rocforge.inputs import patches, recipes
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.toolchain import probes
from rocforge.toolchain.build import build
from rocforge.toolchain.plan import resolve
from rocforge.workflows import check_llvm

HOST_LIBRARIES = r"linux-vdso|/lib64/ld-linux|lib(c|m|dl|rt|resolv|pthread|gcc_s|stdc\+\+)\.so"


@pytest.mark.parametrize("patch", patches.load(recipes.load()), ids=lambda patch: patch.name)
def test_every_probe_fails_unpatched_and_passes_patched(forge, base, toolchain, patch):
    chosen = [
        c
        for c in resolve(forge, recipes.load()).binaries.stack.apply(forge).applied
        if c.patch == patch
    ]
    unpatched, patched = probes.run(forge, base, chosen), probes.run(forge, toolchain, chosen)
    assert patched.passed
    assert (list(unpatched.failed), patched.failed) == (patched.passed, {})


def test_llvms_own_tests_pass(forge):
    outcome = check_llvm.check(forge, recipes.load())
    assert (outcome.results.failed, outcome.fail_unpatched) == ({}, [])
    assert {
        "mlir/test/Conversion/AMDGPUToROCDL/amdgpu-to-rocdl.mlir",
        "mlir/test/Conversion/GPUToNVVM/gpu-to-nvvm.mlir",
        "mlir/test/Conversion/GPUToROCDL/launch-sizes.mlir",
        "mlir/test/Conversion/NVVMToLLVM/nvvm-to-llvm.mlir",
        "mlir/test/Dialect/AMDGPU/ops.mlir",
        "mlir/test/Dialect/GPU/module-to-binary-rocdl-ds-read-tr.mlir",
        "mlir/test/Dialect/GPU/module-to-binary-rocdl-global-load-lds.mlir",
        "mlir/test/Dialect/LLVMIR/nvvm.mlir",
        "mlir/test/Target/LLVMIR/rocdl.mlir",
        "llvm/test/CodeGen/AMDGPU/mend-coexecution.mir",
    } <= set(outcome.results.passed)


def test_only_a_test_that_also_fails_unpatched_is_left_out(forge):
    # This one needs a program that Debian does not ship.
    outcome = check_llvm.check(forge, recipes.load(), ["mlir/test/CAPI/ir.c", "Dialect/UB"])
    assert (outcome.fail_unpatched, outcome.results.failed) == (["mlir/test/CAPI/ir.c"], {})
    assert outcome.results.passed


def test_with_nothing_to_do_no_step_runs_and_no_network_is_needed(forge, toolchain, new_forge):
    reporter = new_forge().reporter
    offline = Forge(dataclasses.replace(forge.settings, offline=True), reporter)
    assert build(offline, recipes.load()) == toolchain
    assert reporter.steps == []


@pytest.mark.parametrize(
    "tool", ["mlir-opt", "ld.lld", "llc", "FileCheck", "llvm-objdump", "clang"]
)
def test_a_moved_prefix_brings_its_own_libraries(toolchain, tmp_path, tool):
    moved = Toolchain(tmp_path / "moved here")
    trees.clone(toolchain.prefix / "lib", moved.prefix / "lib")
    trees.clone(toolchain.prefix / "bin", moved.prefix / "bin")
    env = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_LIBRARY_PATH": ""}
    loaded = process.run([moved.tool(tool).resolve()], env=env).stdout.splitlines()
    foreign = [line for line in loaded if str(moved.prefix) not in line]
    assert [line for line in foreign if not re.search(HOST_LIBRARIES, line)] == []
    assert "22.1.8" in process.run([moved.tool(tool), "--version"]).stdout


def test_no_link_leaves_the_prefix(toolchain):
    files = (toolchain.prefix / name for name in trees.walk(toolchain.prefix))
    links = {path: path.resolve() for path in files if path.is_symlink()}
    assert [
        p for p, to in links.items() if not (to.exists() and to.is_relative_to(toolchain.prefix))
    ] == []


def exported_functions(library):
    with library.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {symbol.name: symbol["st_shndx"] != "SHN_UNDEF" for symbol in symbols}


def test_the_rocm_runner_offers_mlirs_calls_and_makes_hips(toolchain):
    is_defined = exported_functions(toolchain.prefix / "lib/libmlir_rocm_runtime.so")
    assert is_defined["mgpuLaunchKernel"]
    assert not is_defined["hipModuleLaunchKernel"]


def test_the_relinked_libmlir_exports_all_that_debians_did(base, toolchain):
    def strong_symbols(prefix):
        command = [base.tool("llvm-nm"), "-D", "--defined-only", prefix / "lib/libMLIR.so"]
        return set(re.findall(r" T (\S+)", process.run(command).stdout))

    lost = strong_symbols(base.prefix) - strong_symbols(toolchain.prefix)
    assert lost
    assert [name for name in lost if not re.search(r"ROCDL.*(Block|Grid)Dim[XYZ]Op", name)] == []


def test_the_relinked_libllvm_exports_all_that_debians_did(base, toolchain):
    def symbols(prefix):
        command = [base.tool("llvm-nm"), "-Dj", "--defined-only", prefix / "lib/libLLVM.so"]
        return set(process.run(command).stdout.split())

    assert not (toolchain.prefix / "lib/libLLVM.so").samefile(base.prefix / "lib/libLLVM.so")
    assert symbols(base.prefix) - symbols(toolchain.prefix) == set()


def test_lld_has_its_own_tests_too(forge):
    results = check_llvm.check(forge, recipes.load(), ["ELF/amdgpu-relocs.s"]).results
    assert (results.passed, results.failed) == (["lld/test/ELF/amdgpu-relocs.s"], {})


def test_what_the_overlay_assumes_of_the_base_is_true(base):
    config = (base.prefix / "lib/cmake/llvm/LLVMConfig.cmake").read_text()
    values = dict(re.findall(r"^set\((\w+) (.*)\)$", config, re.MULTILINE))
    stated = facts.SWITCHES.keys() & values.keys()
    assert {"LLVM_ENABLE_ASSERTIONS", "LLVM_ENABLE_RTTI"} <= stated
    assert all(cmake.is_true(values[name]) == facts.SWITCHES[name] for name in stated)
    assert set(values["LLVM_TARGETS_TO_BUILD"].split(";")) == facts.TARGETS - {
        "host",
        "Native",
        "all",
    }


def test_the_manifest_names_what_went_in(toolchain):
    manifest, recipe = json.loads((toolchain.prefix / "manifest.json").read_text()), recipes.load()
    assert manifest["source"]["identity"] == recipe.spec.source[0].sha256
    assert [(p["name"], p["sha256"]) for p in manifest["patches"]] == [
        (patch.name, patch.sha256) for patch in patches.load(recipe)
    ]
    assert "libmlir-22-dev" in [package["name"] for package in manifest["base"]["packages"]]
    assert "mlir/test/lib/Dialect/GPU/TestGpuRewrite.cpp" in manifest["overlay"]["recompiled"]
    assert manifest["rocm"]["hip_platform"] == "amd"
