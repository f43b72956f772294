"""An overlay with another patch to MLIR, judged by what its tools do."""

import json
import mmap
from pathlib import Path

import pytest

from rocforge.core import process
from rocforge.core.errors import BuildError, UsageError
from rocforge.devtools.bench.changes import IN_MLIR
from rocforge.inputs import recipes
from rocforge.store.keys import tree_digest
from rocforge.toolchain.build import build
from rocforge.toolchain.projects import dialect

from .variants import build_unlinked, output_of, with_patch

PATCH = Path(__file__).with_name("ptr-even.patch")
ODD = "ptr.even 3\n"
REFUSAL = "'ptr.even' op has an odd value"


@pytest.fixture(scope="module")
def digest_before(base):
    return tree_digest(base.prefix)


@pytest.fixture(scope="module")
def patched(forge, toolchain, digest_before, tmp_path_factory):
    return build_unlinked(forge, with_patch(tmp_path_factory.mktemp("ptr"), PATCH))


@pytest.mark.parametrize(
    "command",
    [
        ["mlir-opt"],
        ["mlir-translate", "--mlir-to-llvmir"],
        ["mlir-transform-opt"],
        ["mlir-runner"],
        ["mlir-query", "-c", "m isConstantOp()"],
        ["mlir-reduce"],
        ["mlir-rewrite", "--mark-ranges"],
    ],
    ids=lambda command: command[0],
)
def test_a_patch_to_another_dialect_reaches_the_tool(patched, toolchain, write, command):
    file = write("odd.mlir", ODD)
    assert REFUSAL in output_of(patched, *command, file)
    assert "'ptr.even' is unknown" in output_of(toolchain, *command, file)


def test_it_reaches_the_language_server(patched):
    document = {"uri": "test:///a.mlir", "languageId": "mlir", "version": 1, "text": ODD}
    messages = [
        {"id": 0, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
    ]
    stdin = "".join(json.dumps({"jsonrpc": "2.0"} | m) + "\n// -----\n" for m in messages)
    assert REFUSAL in output_of(patched, "mlir-lsp-server", "-lit-test", stdin=stdin)


def test_no_binary_keeps_the_old_dialect(patched):
    holders = {}
    for path in [*patched.prefix.glob("bin/*"), *patched.prefix.glob("lib/*.so*")]:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            if data.find(b"ptr.get_metadata") >= 0:
                holders[path.name] = data.find(b"ptr.even") >= 0
    assert {"libMLIR.so", "mlir-translate", "mlir-transform-opt"} <= holders.keys()
    assert all(holders.values()), holders


def test_a_project_can_use_the_new_header_and_library(new_forge, patched, write):
    write(
        "client/main.cpp",
        '#include "mlir/Dialect/Ptr/IR/Parity.h"\nint main() { return isEven(2) ? 42 : 1; }\n',
    )
    project = write(
        "client/CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.20)
        project(client C CXX)
        if(NOT HIP_PLATFORM STREQUAL "amd" OR NOT "$ENV{HIP_PLATFORM}" STREQUAL "amd")
          message(FATAL_ERROR "HIP's own CMake files would stop here")
        endif()
        find_package(MLIR REQUIRED CONFIG)
        set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
        add_executable(client main.cpp)
        target_include_directories(client PRIVATE ${MLIR_INCLUDE_DIRS})
        target_link_libraries(client MLIRParity LLVMSupport)
        install(TARGETS client)
        """,
    ).parent
    built = dialect.build(new_forge(), patched, project)
    assert process.run([built / "bin/client"], check=False).exit_code == 42
    assert (
        "class EvenOp" in (patched.prefix / "include/mlir/Dialect/Ptr/IR/PtrOps.h.inc").read_text()
    )


def test_the_stored_base_is_unchanged(patched, base, digest_before):
    assert tree_digest(base.prefix) == digest_before
    assert "is unknown" in output_of(base, "mlir-opt", stdin=ODD)
    old_op = "llvm.func @f() {\n%0 = rocdl.workgroup.dim.x : i64\nllvm.return\n}"
    assert "@__ockl_get_local_size" in output_of(
        base, "mlir-translate", "--mlir-to-llvmir", stdin=old_op
    )


def test_an_edit_takes_effect_and_an_earlier_patch_leaves_no_trace(forge, patched, tmp_path):
    edited = build_unlinked(forge, recipes.load(str(IN_MLIR.write_recipe(tmp_path))))
    kernel = """gpu.module @m {
      func.func @f() -> index {
        %0 = gpu.grid_dim x upper_bound 1
        return %0 : index
      }
    }"""
    assert "<i64, 1, 2>" in output_of(patched, "mlir-opt", "--convert-gpu-to-rocdl", stdin=kernel)
    lowered = output_of(edited, "mlir-opt", "--convert-gpu-to-rocdl", stdin=kernel)
    assert "@__ockl_get_num_groups" in lowered
    assert "llvm.range" not in lowered
    assert "is unknown" in output_of(edited, "mlir-opt", stdin=ODD)
    assert not list(edited.prefix.glob("lib/*Parity*"))


def prepend(name, line):
    """A patch that adds a line to one of MLIR's C++ files, below its title."""
    licence = "// See https://llvm.org/LICENSE.txt for license information."
    spdx = "// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception"
    return f"--- a/{name}\n+++ b/{name}\n@@ -4,2 +4,3 @@\n {licence}\n+{line}\n {spdx}\n"


def test_a_patch_that_reaches_tblgen_through_a_library_is_refused(
    forge, toolchain, write, tmp_path
):
    patch = write(
        "p.patch", prepend("mlir/lib/Tools/mlir-tblgen/MlirTblgenMain.cpp", "int changed;")
    )
    with pytest.raises(UsageError, match="part of mlir-tblgen"):
        build(forge, with_patch(tmp_path, patch))


def test_a_patch_that_does_not_compile_shows_its_error(forge, toolchain, write, tmp_path):
    patch = write("p.patch", prepend("mlir/tools/mlir-translate/mlir-translate.cpp", "oops;"))
    recipe = with_patch(tmp_path, patch)
    with pytest.raises(BuildError, match=r"mlir-translate\.cpp:5:1: error"):
        build(forge, recipe)
    assert not forge.store.path("prefix", recipe.link_name).exists()


def test_a_patch_that_changes_what_a_generator_writes_is_refused(forge, toolchain, write, tmp_path):
    name = "mlir/tools/mlir-src-sharder/mlir-src-sharder.cpp"
    hunk = """@@ -90,2 +90,3 @@
   llvm::raw_string_ostream os(outputStr);
+  os << "// changed\\n";
   os << "#define GET_OP_DEFS_" << opShardIndex << "\\n"
"""
    patch = write("p.patch", f"--- a/{name}\n+++ b/{name}\n{hunk}")
    with pytest.raises(UsageError, match="the program that generates TestOps"):
        build(forge, with_patch(tmp_path, patch))


@pytest.mark.long
def test_a_cold_store_with_a_space_in_its_path_passes_smoke(rocforge, toolchain):
    result = rocforge("smoke", ROCFORGE_OFFLINE=0)
    assert result.returncode == 0, result.stderr
    assert "Run TableGen on the patched source: 10/10" in result.stderr
    assert rocforge("check-llvm", "--only", "Dialect/GPU").returncode == 0
    rocforge("clean", "--all")
