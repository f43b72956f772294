"""`build-dialect --path`, on small projects that go wrong as real ones have."""

import dataclasses
import os
import sys
import textwrap
import uuid

import pytest

from rocforge.bases.prefix import Toolchain
from rocforge.core import process
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import recipes
from rocforge.store import entries, trees
from rocforge.store.forge import Forge
from rocforge.toolchain import environment, links
from rocforge.toolchain.projects import dialect
from rocforge.toolchain.projects.build_folder import BuildFolder
from rocforge.workflows import emulate
from rocforge.workflows.build import build_project

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(client {languages})\n"
SAVE = """
file(WRITE ${CMAKE_BINARY_DIR}/seen "${seen}")
install(FILES ${CMAKE_BINARY_DIR}/seen DESTINATION .)
"""


@pytest.fixture
def project(write):
    """With no language, configuring takes a moment."""
    return lambda code, languages="NONE": (
        write("my project/CMakeLists.txt", HEAD.format(languages=languages) + code).parent
    )


@pytest.mark.parametrize(
    "define",
    [
        "LLVM_ENABLE_ASSERTIONS=1",
        "LLVM_ENABLE_RTTI=off",
        "CMAKE_CXX_FLAGS=-g -fno-rtti",
        "HIP_PLATFORM=nvidia",
    ],
)
def test_a_conflicting_option_is_refused_before_anything_is_built(define):
    name, value = define.split("=")
    with pytest.raises(UsageError, match=name):
        dialect.check_request(recipes.load(), dialect.TDM, {name: value})


def test_an_option_is_judged_by_the_recipe():
    asserting = recipes.load("llvm-22-asserts")
    dialect.check_request(asserting, dialect.TDM, {"LLVM_ENABLE_ASSERTIONS": "ON"})
    with pytest.raises(UsageError, match="cannot be mixed"):
        dialect.check_request(asserting, dialect.TDM, {"LLVM_ENABLE_ASSERTIONS": "OFF"})


@pytest.mark.parametrize(
    "line",
    [
        "set(LLVM_ENABLE_RTTI OFF)",
        'set(LLVM_ENABLE_ASSERTIONS ON CACHE BOOL "" FORCE)',
        'string(APPEND CMAKE_CXX_FLAGS " -fno-rtti")',
    ],
)
def test_a_conflict_within_the_project_is_refused_before_compiling(
    new_forge, toolchain, project, line
):
    forge = new_forge()
    for _ in range(2):
        with pytest.raises(UsageError, match="cannot be mixed"):
            dialect.build(forge, toolchain, project(line))
    assert forge.reporter.steps == ["Configure my project"] * 2


def test_the_settings_are_passed_on_and_hip_is_found(
    new_forge, toolchain, project, write, monkeypatch
):
    monkeypatch.delenv("HIP_PLATFORM", raising=False)
    hip = write(
        "rocm/hip-config.cmake",
        """if(NOT HIP_PLATFORM STREQUAL "amd" OR NOT "$ENV{HIP_PLATFORM}" STREQUAL "amd")
          message(FATAL_ERROR "Unexpected HIP_PLATFORM: ${HIP_PLATFORM}")
        endif()""",
    )
    source = project(
        'find_package(hip REQUIRED)\nset(seen "${LLVM_ENABLE_RTTI} ${LLVM_ENABLE_ASSERTIONS}")'
        + SAVE
    )
    built = dialect.build(new_forge(), toolchain, source, {"hip_DIR": str(hip.parent)})
    assert (built / "seen").read_text() == "ON OFF"


def test_a_host_with_no_rocm_lends_a_hip_that_the_emulator_serves(
    new_forge, toolchain, project, write, tmp_path
):
    program = """
    #include <cstdio>
    #include <hip/hip_runtime.h>
    int main() {
      hipDeviceProp_t device;
      return hipGetDeviceProperties(&device, 0) || !std::puts(device.gcnArchName);
    }"""
    write("my project/chip.cpp", program)
    code = """
    find_package(hip REQUIRED CONFIG)
    add_executable(chip chip.cpp)
    target_link_libraries(chip hip::host)
    install(TARGETS chip)
    add_custom_target(check chip)
    """
    source, forge = project(code, "CXX"), new_forge(rocm_path=tmp_path / "no ROCm")
    built = dialect.build(forge, toolchain, source)
    assert not (built / "share/rocforge/extra-inputs.json").exists()  # so other machines find it
    check = emulate.ProjectCheck(recipes.load(), emulate.Request())
    assert "gfx1250" in check(BuildFolder(forge, toolchain, source, {}), "").splitlines()[0]


def test_no_old_cache_value_survives(new_forge, toolchain, project):
    def seen(default, **defines):
        source = project(f'set(seen {default} CACHE STRING ""){SAVE}')
        return (dialect.build(new_forge(), toolchain, source, defines) / "seen").read_text()

    assert [seen("a", seen="given"), seen("a"), seen("b")] == ["given", "a", "b"]


def test_build_folders_and_environments_are_not_source(new_forge, toolchain, project, write):
    source, forge = project(SAVE), new_forge()
    first = dialect.build(forge, toolchain, source)
    for name in ("build/CMakeCache.txt", "build/a/b.o", ".venv/pyvenv.cfg", ".git/index"):
        write(f"my project/{name}", "")
    assert dialect.build(forge, toolchain, source) == first
    write("my project/lib/new.cpp", "")
    assert dialect.build(forge, toolchain, source) != first


def test_the_targets_that_llvm_generates_for_each_folder_of_tests_are_not_run(
    new_forge, toolchain, project, write
):
    """As in MLIR's standalone example, once its suite and its dialect have different names."""
    write("my project/test/Toy/one.mlir", "// RUN: true\n")
    write("my project/test/lit.cfg.py", "config.test_source_root = config.from_site\n")
    site = """
        import lit.formats
        config.name, config.suffixes, config.test_format = 'toy', ['.mlir'], lit.formats.ShTest()
        config.from_site = '${CMAKE_SOURCE_DIR}/test'
        lit_config.load_config(config, config.from_site + '/lit.cfg.py')"""
    source = project(
        f"""find_package(MLIR REQUIRED CONFIG)
        include(${{LLVM_CMAKE_DIR}}/AddLLVM.cmake)
        set(Python3_EXECUTABLE "{sys.executable}")
        file(WRITE ${{CMAKE_BINARY_DIR}}/test/lit.site.cfg.py "{textwrap.dedent(site)}")
        add_lit_testsuite(check-toy-lit "Running the tests" ${{CMAKE_BINARY_DIR}}/test)
        add_lit_testsuites(TOY ${{CMAKE_SOURCE_DIR}}/test)""",
        languages="C CXX",
    )
    work = BuildFolder(new_forge(), toolchain, source, {})
    assert "Passed: 1" in work.check()
    with pytest.raises(BuildError, match="check-toy-toy"):
        work.check("check-toy-toy")


def test_the_check_target_runs_even_when_the_build_is_stored(new_forge, toolchain, project):
    forge = new_forge()
    source = project(
        """add_custom_target(check-mine COMMAND echo all of it)
        add_custom_target(check-mine-part COMMAND false)"""
    )
    dialect.build(forge, toolchain, source)
    entries.clear(forge.store, ["work"])
    work = BuildFolder(forge, toolchain, source, {})
    assert work.check() == "all of it\n"
    with pytest.raises(BuildError, match="check-mine-part"):
        work.check("check-mine-part")
    with pytest.raises(UsageError, match="no target check-mien"):
        work.check("check-mien")
    with pytest.raises(UsageError, match="no check target"):
        BuildFolder(forge, toolchain, project(""), {}).check()


def test_another_project_has_a_link_of_its_own(new_forge):
    forge, recipe = new_forge(), recipes.load()
    ours, theirs = (forge.store.folder("dialects", name) for name in "ab")
    made = [
        forge.store.link(*links.to_project(recipe), ours),
        forge.store.link(
            *links.to_project(recipe, dialect.TDM.with_name("other") / "dialect"), theirs
        ),
    ]
    assert [link.resolve() for link in made] == [ours, theirs]
    assert made[0] == forge.store.path("dialect", "llvm-22")


def test_env_replaces_its_own_pythonpath_and_keeps_the_users(forge, dialect, monkeypatch):
    link = forge.store.path("prefix", "llvm-22")
    monkeypatch.setenv("PYTHONPATH", f"{forge.store.path('prefix', 'other')}/python:/mine")
    exports = environment.variables(forge, recipes.load())
    assert exports["PYTHONPATH"].split(os.pathsep) == [
        f"{link}/python_packages/mlir_core",
        f"{forge.store.path('dialect', 'llvm-22')}/python_packages/mlir_core",
        "/mine",
    ]
    assert exports["MLIR_DIR"] == f"{link}/lib/cmake/mlir"


@pytest.mark.parametrize(
    ("package", "installed"),
    [("part/mine", "*.py"), ("mine", "*.py"), ("mine", "native.py")],
    ids=["as MLIR has it", "with no level between", "completed only by its setup.py"],
)
def test_env_makes_the_projects_package_importable(forge, toolchain, project, package, installed):
    source = project(f"""
    # {uuid.uuid4()}, as a result from the store would come with no build folder
    set(package python_packages/{package})
    file(WRITE ${{CMAKE_BINARY_DIR}}/${{package}}/__init__.py "from .native import answer")
    file(WRITE ${{CMAKE_BINARY_DIR}}/${{package}}/native.py "answer = 42")
    install(DIRECTORY ${{CMAKE_BINARY_DIR}}/${{package}}/ DESTINATION ${{package}}
            FILES_MATCHING PATTERN {installed})
    install(FILES CMakeLists.txt DESTINATION bin)
    """)
    recipe = recipes.load()
    build_project(forge, recipe, source)
    path = environment.variables(forge, recipe, source)["PYTHONPATH"]
    command = [sys.executable, "-B", "-c", "import mine; print(mine.answer)"]
    assert process.run(command, env={"PYTHONPATH": path}).stdout == "42\n"


def test_an_aggregate_of_the_c_api_runs_from_any_depth_of_a_moved_store(
    new_forge, toolchain, project, write, tmp_path
):
    forge = new_forge()
    copy = Toolchain(forge.store.path("toolchains", toolchain.key))
    trees.clone(toolchain.prefix, copy.prefix)
    write(
        "my project/main.c",
        """#include "mlir-c/IR.h"
        int main(void) { return mlirContextIsNull(mlirContextCreate()) ? 1 : 42; }""",
    )
    source = project(
        """find_package(MLIR REQUIRED CONFIG)
        list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
        include(AddLLVM)
        include(AddMLIR)
        add_mlir_aggregate(Core SHARED EMBED_LIBS MLIRCAPIIR)
        add_executable(client main.c)
        target_include_directories(client PRIVATE ${MLIR_INCLUDE_DIRS})
        target_link_libraries(client Core LLVM)
        set_target_properties(client PROPERTIES INSTALL_RPATH $ORIGIN/../../../lib)
        install(TARGETS client DESTINATION far/below/bin)
        """,
        languages="C CXX",
    )
    built = dialect.build(forge, copy, source).relative_to(forge.settings.home)
    moved = Forge(
        dataclasses.replace(forge.settings, home=forge.settings.home.rename(tmp_path / "b"))
    )
    client = moved.settings.home / built / "far/below/bin/client"
    assert process.run([client], check=False).exit_code == 42
    again = dialect.build(moved, Toolchain(moved.store.path("toolchains", toolchain.key)), source)
    assert again == moved.settings.home / built
