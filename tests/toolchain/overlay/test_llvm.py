"""An overlay with patches to llvm/ and lld/, judged by what its tools do."""

import re

import pytest

from rocforge.core.errors import UsageError
from rocforge.toolchain.build import build

from .variants import build_unlinked, output_of, replacing, with_edits

INFO = "llvm/lib/Target/AMDGPU/TargetInfo"
MARK = '[[gnu::used, gnu::retain]] static const char Mark[] = "marked in " __BASE_FILE__;\n'
PLUS_ONE = "typedef __bf16 T __attribute__((vector_size(4))); T f(T x) { return x + (T){1, 1}; }"


def marked(text):
    return replacing("namespace llvm {\n", f"{MARK}namespace llvm {{\n")(text)


def marks_in(file):
    return {mark.decode() for mark in re.findall(rb"marked in ([\w/.-]+)", file.read_bytes())}


def described(text):
    declared = replacing("using namespace llvm;", "using namespace llvm;\nextern char Chips[];")
    return replacing('"AMD GCN GPUs"', "Chips")(declared(text))


@pytest.fixture(scope="module")
def patched(forge, toolchain, tmp_path_factory):
    edits = {
        f"{INFO}/Chips.cpp": lambda _: 'char Chips[] = "chips from a new file";\n',
        f"{INFO}/CMakeLists.txt": replacing("  AMDGPUTarget", "  Chips.cpp\n  AMDGPUTarget"),
        f"{INFO}/AMDGPUTargetInfo.cpp": described,
        "lld/Common/Version.cpp": lambda text: text.replace('"LLD "', '"patched LLD "'),
        "llvm/include/llvm/WindowsManifest/WindowsManifestMerger.h": marked,
        "llvm/include/llvm/LineEditor/LineEditor.h": marked,
    }
    return build_unlinked(forge, with_edits(forge, tmp_path_factory.mktemp("llvm"), edits))


def test_a_new_file_of_the_back_end_reaches_llc(patched, toolchain):
    assert "chips from a new file" in output_of(patched, "llc", "--version")
    assert "AMD GCN GPUs" in output_of(toolchain, "llc", "--version")
    assert b"chips from a new file" in (patched.prefix / "lib/libLLVMAMDGPUInfo.a").read_bytes()


def test_a_patch_to_lld_reaches_it(patched):
    assert "patched LLD 22" in output_of(patched, "ld.lld", "--version")


def test_a_header_of_llvm_is_followed_into_mlir_and_lld(patched):
    assert marks_in(patched.tool("ld.lld")) == {"lld/COFF/DriverUtils.cpp"}
    assert "mlir/lib/Query/QueryParser.cpp" in marks_in(patched.prefix / "lib/libMLIR.so")
    assert "llvm/lib/LineEditor/LineEditor.cpp" in marks_in(patched.prefix / "lib/libLLVM.so")
    assert MARK in (patched.prefix / "include/llvm/LineEditor/LineEditor.h").read_text()


def test_clang_keeps_the_abi_that_it_was_built_for_and_still_has_the_fixes(patched):
    assert patched.manifest().overlay.hidden_from_clang.endswith("LineEditor.h")
    assert "AMD GCN GPUs" in output_of(patched, "clang", "--print-targets")
    options = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-nogpulib", "-O2", "-S", "-o-"]
    code = output_of(patched, "clang", *options, "-xc", "-", stdin=PLUS_ONE)
    assert "1.0, v0 op_sel:[1,0]\n" in code


def test_a_change_to_lines_that_debian_changed_too_is_refused(forge, toolchain, tmp_path):
    name = "llvm/lib/Support/Unix/Memory.inc"
    recipe = with_edits(forge, tmp_path, {name: lambda text: text.replace("\n", " \n")})
    with pytest.raises(UsageError, match=r"Memory\.inc that the base's distribution has changed"):
        build(forge, recipe)


def test_a_patch_that_reaches_far_gets_an_estimate_first(forge, toolchain, tmp_path, monkeypatch):
    class WarnedError(Exception):
        pass

    def stop(text):
        raise WarnedError(text)

    monkeypatch.setattr(forge.reporter, "warn", stop)
    recipe = with_edits(forge, tmp_path, {"llvm/include/llvm/IR/Value.h": marked})
    with pytest.raises(WarnedError, match=r"\d{4} files must be compiled, in an estimated \d+ min"):
        build(forge, recipe)
