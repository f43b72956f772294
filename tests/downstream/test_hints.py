"""A project that cannot be built is told why, and what to do."""

import re

import pytest

from rocforge.core.errors import BuildError
from rocforge.toolchain.projects import dialect

WANTS_BINDINGS = """
enable_language(C)
find_package(MLIR REQUIRED CONFIG)
include(${MLIR_CMAKE_DIR}/MLIRDetectPythonEnv.cmake)
mlir_configure_python_dev_packages()
"""
WANTS_OLD_HEADER = """
enable_language(CXX)
file(WRITE ${CMAKE_BINARY_DIR}/a.cpp "#include <mlir/Dialect/StandardOps/IR/Ops.h>")
add_library(a ${CMAKE_BINARY_DIR}/a.cpp)
"""


@pytest.mark.parametrize(
    ("code", "cause", "hint"),
    [
        (WANTS_BINDINGS, "nanobind|Python", "add `python: true` to the recipe"),
        ("find_package(nanobind REQUIRED CONFIG)", "nanobind", "add `python: true` to the recipe"),
        ("find_package(MLIR 17 REQUIRED CONFIG)", "version", "another LLVM than 22"),
        ("find_package(Absent REQUIRED CONFIG)", "Absent", "`--define Absent_DIR=FOLDER`"),
        (WANTS_OLD_HEADER, "StandardOps", "another LLVM than 22"),
        ('message(STATUS nanobind)\nmessage(FATAL_ERROR "no luck")', "no luck", "^the full output"),
    ],
    ids=["bindings", "nanobind", "version", "package", "header", "unknown"],
)
def test_a_failure_shows_its_cause_and_a_way_out(new_forge, toolchain, write, code, cause, hint):
    head = "cmake_minimum_required(VERSION 3.20)\nproject(client NONE)\n"
    with pytest.raises(BuildError, match=cause) as error:
        dialect.build(new_forge(), toolchain, write("client/CMakeLists.txt", head + code).parent)
    assert re.search(hint, error.value.hint)
