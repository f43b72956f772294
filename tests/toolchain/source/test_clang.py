"""clang and a runtime as projects. They are configured for real, and not compiled."""

import re

import pytest

from rocforge.core import host, process
from rocforge.inputs import recipes
from rocforge.inputs.recipes import options
from rocforge.toolchain.plan import resolve


@pytest.fixture
def load(write):
    return lambda projects: recipes.load(
        str(write("r.yaml", f"extends: llvm-22-source\nprojects: {projects}"))
    )


def test_a_runtime_is_left_to_the_new_clang_if_there_is_one(load):
    spec = load("[mlir, clang, compiler-rt, libcxx]").spec
    chosen = options.of(spec)
    assert chosen["LLVM_ENABLE_PROJECTS"] == "mlir;clang"
    assert chosen["LLVM_ENABLE_RUNTIMES"] == "compiler-rt;libcxx"
    assert {"clang", "runtimes", "compiler-rt", "libcxx"} <= {*options.needed_folders(spec)}
    assert options.of(load("[compiler-rt]").spec)["LLVM_ENABLE_PROJECTS"] == "compiler-rt"


def assert_builds_and_installs_both(build):
    """Ninja's dry run fails if a source is missing from the tree."""
    steps = process.run([host.tool("ninja"), "-C", build, "-n"]).stdout
    assert re.search(r"Linking CXX executable bin/clang-\d+\n", steps)
    assert "Performing build step for 'runtimes'" in steps
    rules = "".join(file.read_text() for file in build.rglob("cmake_install.cmake"))
    assert re.search(r'\}/bin" TYPE EXECUTABLE FILES\s+".*/bin/clang-\d+"', rules)
    assert re.search(r"PREFIX=\$\{CMAKE_INSTALL_PREFIX\} .*runtimes-bins/+cmake_install", rules)
    assert not re.search(r'INSTALL DESTINATION "/', rules)


@pytest.mark.long
def test_the_graph_and_the_install_rules_have_both(forge, load, tmp_path):
    binaries = resolve(forge, load("[mlir, clang, lld, compiler-rt]")).binaries
    (tmp_path / "work").mkdir()
    work = binaries.start.configure(forge, tmp_path / "work", binaries.stack.apply(forge).tree)
    process.run([host.tool("ninja"), "-C", work.build, "build.ninja"], env=work.environment())
    assert_builds_and_installs_both(work.build)
