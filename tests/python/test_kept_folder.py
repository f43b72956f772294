"""The bindings' kept build folder, with a tiny project standing in for MLIR's bindings."""

from rocforge.bases.prefix import Toolchain
from rocforge.core import process
from rocforge.toolchain.layers import bindings, nanobind

STAND_IN = """\
cmake_minimum_required(VERSION 3.20)
project(stand-in C)
add_executable(main ${MLIR_SOURCE_DIR}/main.c)
target_include_directories(main PRIVATE ${MLIR_SOURCE_DIR}/first ${MLIR_SOURCE_DIR}/last)
install(TARGETS main DESTINATION python_packages/mlir_core)
"""


def test_a_hiding_header_is_seen_and_nothing_else_costs_a_configure(
    new_forge, toolchain, write, tmp_path, monkeypatch
):
    monkeypatch.setattr(bindings, "_PROJECT", write("stand-in/CMakeLists.txt", STAND_IN).parent)
    monkeypatch.setattr(nanobind, "unpack", lambda *_: write("nanobind/file", "").parent)
    write("tree/mlir/main.c", "#include <v.h>\nint main(void) { return V; }")
    write("tree/mlir/last/v.h", "#define V 1")

    def build(name):
        prefix = write(f"{name}/lib/cmake/mlir/MLIRConfig.cmake", "").parents[3]
        (prefix / "bin").mkdir()
        for tool in ("clang", "clang++"):
            (prefix / "bin" / tool).symlink_to(toolchain.tool(tool))
        forge = new_forge()
        layer = bindings.PythonLayer()
        layer.add_to(forge, Toolchain(prefix), tmp_path / "tree", settings="any")
        value = process.run([prefix / bindings.PACKAGES / "main"], check=False).exit_code
        return value, "Configure the Python bindings" in forge.reporter.steps

    assert [build("a"), build("b")] == [(1, True), (1, False)]
    write("tree/mlir/first/v.h", "#define V 2")
    assert build("c") == (2, True)
