"""The built bindings, as a new Python process meets them."""

import dataclasses
import sys

import pytest

from rocforge.core import bundled, process
from rocforge.inputs import recipes
from rocforge.store import trees
from rocforge.store.forge import Forge
from rocforge.tdm.bindings import RECIPE
from rocforge.toolchain import environment
from rocforge.toolchain.build import build
from rocforge.toolchain.layers import bindings
from rocforge.toolchain.projects import dialect

EXAMPLES = sorted((bundled.ROOT / "examples").glob("*.py"))
PATCHED_OPS = """
from mlir import ir
from mlir.dialects import rocdl

print(hasattr(rocdl, "BlockDimXOp"), hasattr(rocdl, "BlockIdXOp"))
with ir.Context():
    try:
        ir.Module.parse(sys.stdin.read())
    except ir.MLIRError as error:
        print(error)
"""


def python(*arguments, stdin="", **variables):
    env = {"PYTHONPATH": "", "LD_LIBRARY_PATH": ""} | {k: str(v) for k, v in variables.items()}
    return process.run([sys.executable, *arguments], env=env, stdin=[stdin.encode()], check=False)


@pytest.fixture
def exported(forge, with_bindings):
    return environment.variables(forge, recipes.load(RECIPE))["PYTHONPATH"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_finds_the_bindings_and_passes(with_bindings, example):
    result = python(example)
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith(("Copied", "Summed"))


def test_pythonpath_from_env_is_enough_for_the_patched_ops(exported):
    probe = (bundled.ROOT / "patches/global-load-lds/probes/size.mlir").read_text()
    result = python("-c", f"import sys{PATCHED_OPS}", stdin=probe, PYTHONPATH=exported)
    assert result.stdout.startswith("False True\n"), result.stderr
    assert "'rocdl.global.load.lds' op" in result.stdout


def test_the_execution_engine_runs_host_code(exported):
    script = """if True:
        import ctypes, sys
        from mlir import execution_engine, ir
        with ir.Context():
            engine = execution_engine.ExecutionEngine(ir.Module.parse(sys.stdin.read()))
        number = ctypes.c_int32(7)
        engine.invoke("square", ctypes.pointer(number), ctypes.pointer(number))
        print(number.value)
    """
    square = """llvm.func @_mlir_ciface_square(%x: i32) -> i32 {
      %y = llvm.mul %x, %x : i32
      llvm.return %y : i32
    }"""
    result = python("-c", script, stdin=square, PYTHONPATH=exported)
    assert result.stdout == "49\n", result.stderr


@pytest.mark.long
def test_the_bindings_work_in_a_store_that_has_moved(forge, with_bindings, tmp_path):
    root, built = (
        tmp_path / "moved here" / forge.store.root.name,
        dialect.build(forge, with_bindings),
    )
    moved = [root / entry.relative_to(forge.store.root) for entry in (with_bindings.prefix, built)]
    trees.clone(with_bindings.prefix, moved[0])
    trees.clone(built, moved[1])
    script = """if True:
        from rocforge import tdm
        print(tdm.Kernel(tdm.wait, []).compile()[:4])
        print(open("/proc/self/maps").read())
    """
    path = ":".join(str(prefix / bindings.PACKAGES) for prefix in moved)
    result = python("-c", script, PYTHONPATH=path, ROCFORGE_HOME=tmp_path / "empty")
    assert result.stdout.startswith(r"b'\x7fELF'"), result.stderr
    assert f"{moved[0]}/lib/libMLIR.so" in result.stdout
    assert str(forge.store.root) not in result.stdout


def test_another_mlir_package_is_named_as_the_cause(with_bindings, write):
    other = write("site/mlir/__init__.py", "").parent.parent
    result = python("-c", "from rocforge.tdm import ir", PYTHONPATH=other)
    assert "another package named mlir" in result.stderr


@pytest.mark.long
def test_a_project_gets_the_pinned_nanobind_whatever_is_on_the_path(
    new_forge, with_bindings, write, monkeypatch
):
    other = write("site/nanobind/__init__.py", "raise SystemExit('the wrong nanobind')")
    write("site/nanobind/cmake/nanobind-config.cmake", 'message(FATAL_ERROR "the wrong nanobind")')
    monkeypatch.setenv("PYTHONPATH", str(other.parent.parent))
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(other.parent))
    monkeypatch.setenv("nanobind_DIR", str(other.parent / "cmake"))
    project = write(
        "client/CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.20)
        project(client C CXX)
        find_package(MLIR REQUIRED CONFIG)
        include(${MLIR_CMAKE_DIR}/MLIRDetectPythonEnv.cmake)
        mlir_configure_python_dev_packages()
        get_target_property(core MLIRPythonSources.Core mlir_python_DEPENDS)
        execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --version OUTPUT_VARIABLE imported)
        file(WRITE ${CMAKE_BINARY_DIR}/versions "${nanobind_VERSION} ${imported}")
        install(FILES ${CMAKE_BINARY_DIR}/versions DESTINATION .)
        """,
    ).parent
    built = dialect.build(new_forge(), with_bindings, project)
    assert (built / "versions").read_text().split() == [bindings.nanobind.PINS["22"].version] * 2


def test_with_nothing_to_do_no_step_runs(forge, with_bindings, new_forge):
    reporter = new_forge().reporter
    offline = Forge(dataclasses.replace(forge.settings, offline=True), reporter)
    dialect.build(offline, build(offline, recipes.load(RECIPE)))
    assert reporter.steps == []


def test_the_manuals_kernel_runs(with_bindings):
    manual = (bundled.ROOT / "docs/python.md").read_text()
    code = manual.partition("```python\n")[2].partition("```")[0]
    result = python("-c", f"{code}print(tile.sum())")
    assert result.stdout == "128.0\n", result.stderr
