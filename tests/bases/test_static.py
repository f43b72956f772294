"""Overlays on a real static build with assertions and no RTTI, of the smallest part of LLVM."""

import re
import shutil

import pytest

from rocforge.core import process
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes, sources
from rocforge.store import trees
from rocforge.toolchain.build import build

from . import prefixes
from .prefixes import output_of, recipe_in

pytestmark = pytest.mark.long

PART = re.compile(
    r"cmake/|third-party/siphash/|llvm/([^/]+$|cmake/|include/|projects/"
    r"|lib/(CMakeLists|Demangle/|FileCheck/|Support/)|utils/(FileCheck|count|lit|not|split-file)/)"
)
HAVE_TABLEGEN = re.compile(r"llvm/include/llvm/(?!Support/)\w+/(.*/)?CMakeLists.txt")
OPTIONS = {
    "projects": [],
    "targets": [],
    "assertions": True,
    "libraries": "static",
    "rocm": {"runner": False},
}
# A test double, as the real clang takes an hour. It too has a copy of LLVM and a generator.
CLANG_DOUBLE = """
add_llvm_executable(clang-tblgen generator.cpp PARTIAL_SOURCES_INTENDED)
add_custom_command(OUTPUT Options.inc COMMAND clang-tblgen > Options.inc DEPENDS generator.cpp)
set(LLVM_LINK_COMPONENTS Support)
include_directories(${CMAKE_CURRENT_BINARY_DIR})
add_llvm_tool(clang driver.cpp ${CMAKE_CURRENT_BINARY_DIR}/Options.inc PARTIAL_SOURCES_INTENDED)
"""
CLANG_DOUBLES_DRIVER = """
#include "Options.inc"
#include "llvm/Support/CommandLine.h"
int main(int count, char **words) { llvm::cl::ParseCommandLineOptions(count, words); }
"""
# The first two lie in batches. The last is in a library that only FileCheck holds.
EDITS = {
    "llvm/lib/Support/Program.cpp": ("using namespace sys;", "using namespace sys; // patched"),
    "llvm/lib/Support/CommandLine.cpp": (": Unknown ", ": Unheard-of "),
    "llvm/lib/FileCheck/FileCheck.cpp": ("no check strings found", "nothing to check"),
}


@pytest.fixture(scope="module")
def source(forge, tmp_path_factory):
    whole = sources.fetch(forge, recipes.load().spec.source)
    tree = sources.unpack(forge, whole, ["cmake", "llvm", "third-party"])
    part = tmp_path_factory.mktemp("source")
    for name in trees.walk(tree):
        if PART.match(name) and not HAVE_TABLEGEN.match(name):
            trees.share(tree / name, trees.vacate(part / name))
    for name in ("llvm", "llvm/lib", "llvm/include/llvm"):
        lines = (part / name / "CMakeLists.txt").read_text().splitlines(True)
        kept = [
            line
            for line in lines
            if "add_dependencies(llvm-headers " not in line
            if not (folder := re.fullmatch(r"\s*add_subdirectory\(([\w/-]+)\)\s*", line))
            or (part / name / folder[1] / "CMakeLists.txt").exists()
        ]
        trees.vacate(part / name / "CMakeLists.txt").write_text("".join(kept))
    trees.vacate(part / "clang/CMakeLists.txt").write_text(CLANG_DOUBLE)
    (part / "clang/driver.cpp").write_text(CLANG_DOUBLES_DRIVER)
    (part / "clang/generator.cpp").write_text("int main() {}\n")
    tools = "add_llvm_external_project(clang)\n"
    trees.vacate(part / "llvm/tools/CMakeLists.txt").write_text(tools)
    with (part / "llvm/CMakeLists.txt").open("a") as script:
        script.write("add_subdirectory(tools)\n")
    return part


@pytest.fixture(scope="module", params=["bundled", "g++"])
def pin(request, source, tmp_path_factory):
    if request.param == "g++" and not shutil.which("g++"):
        pytest.skip("this host has no g++")
    cmake = {"LLVM_ENABLE_RTTI": False, "CMAKE_CXX_FLAGS_RELEASE": "-O1 -DNDEBUG"}
    keys = {"source": [{"path": source}], "compiler": request.param, "cmake": cmake}
    keys["projects"] = ["clang"]
    return recipe_in(tmp_path_factory.mktemp("pin"), "pin", **(OPTIONS | keys))


@pytest.fixture(scope="module")
def built(forge, pin):
    return build_unlinked(forge, pin)


@pytest.fixture(scope="module")
def bare(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare") / "llvm"
    return prefixes.strip(built.prefix, folder, lambda name: name != "bin/split-file")


@pytest.fixture
def patch(source, tmp_path):
    return prefixes.patch(tmp_path / "edits.patch", source, EDITS)


def build_unlinked(forge, recipe):
    toolchain = build(forge, recipe)
    forge.store.path("prefix", recipe.link_name).unlink()
    return toolchain


def assert_patched(toolchain):
    assert "Unheard-of command line" in output_of(toolchain, "FileCheck", "--what")
    assert "Unheard-of command line" in output_of(toolchain, "split-file", "--what")
    assert "nothing to check" in output_of(toolchain, "FileCheck", "/dev/null", stdin="text")
    # An option that was registered twice, by an old batch and a new object, would abort it.
    assert "Optimized build with assertions" in output_of(toolchain, "FileCheck", "--version")
    symbols = process.run(["grep", "-c", "_ZTIN4llvm", toolchain.tool("FileCheck")], check=False)
    assert symbols.stdout == "0\n"


def test_a_recipes_own_build_is_overlaid_without_its_clang(forge, pin, built, patch, tmp_path):
    assert "Unknown command line" in output_of(built, "clang", "--what")
    keys = {"extends": pin.path, "base": {"recipe": pin.path}, "patches": [patch], "projects": []}
    patched = build_unlinked(forge, recipe_in(tmp_path, "work", **keys))
    assert_patched(patched)
    assert patched.manifest().overlay.left_out == ["bin/clang"]
    assert not patched.tool("clang").exists()


def test_a_bare_tarball_is_overlaid_and_gets_the_tool_that_it_lacks(
    forge, source, bare, patch, serve, tmp_path
):
    keys = {"base": prefixes.served(serve, prefixes.pack(bare)), "source": [{"path": source}]}
    patched = build_unlinked(forge, recipe_in(tmp_path, "work", **OPTIONS, **keys, patches=[patch]))
    assert_patched(patched)
    facts = patched.manifest().prefix
    assert (facts.linkage, facts.assertions, facts.rtti) == ("static", True, False)
    assert patched.manifest().overlay.recompiled == sorted(EDITS)


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("llvm/include/llvm/ADT/bit.h", "#endif", "#endif // changed", "bit.h differs"),
        (
            "llvm/lib/Demangle/CMakeLists.txt",
            "DLangDemangle.cpp",
            "PARTIAL_SOURCES_INTENDED",
            "from other files",
        ),
        ("llvm/lib/FileCheck/FileCheck.cpp", "invalid pseudo numeric", "bad", "invalid pseudo"),
    ],
)
def test_another_source_is_refused(forge, source, bare, patch, tmp_path, name, old, new, reason):
    other = prefixes.edited_copy(source, tmp_path / "other", name, old, new)
    keys = {"base": {"path": bare}, "source": [{"path": other}], "patches": [patch]}
    with pytest.raises(UsageError, match=f"not the one that the base was built from.*{reason}"):
        build(forge, recipe_in(tmp_path, "other", **OPTIONS, **keys))
