"""The source build's machinery, with real compilers, on a project small enough to be quick."""

import itertools
import re
import shutil
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from rocforge.core import host, process
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import recipes
from rocforge.store import entries, trees
from rocforge.toolchain import archives
from rocforge.toolchain.build import build
from rocforge.toolchain.source import unity
from rocforge.toolchain.source.compiler import Compiler
from rocforge.toolchain.source.workspace import Workspace

PROJECT = """\
cmake_minimum_required(VERSION 3.20)
project(LLVM CXX)
include_directories(include)
foreach(name a b c d e f)
  file(GLOB files CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(${name} STATIC ${files})
endforeach()
add_executable(sum main.cpp)
target_link_libraries(sum a b c d e f)
"""
HEADER = "#ifndef BASE_H\n#define BASE_H\n#include <cstddef>\nconstexpr int base = {};\n#endif\n"
FUNCTIONS = [f"{library}{n}" for library in "abcdef" for n in (1, 2, 3)]


class Project:
    """Prints the sum of 18 functions, each of which returns `base`."""

    def __init__(self, write, new_forge, compiler):
        self.write = lambda name, text: write(f"tree/llvm/{name}", text)
        self.tree = self.write("CMakeLists.txt", PROJECT).parent.parent
        self.root = self.tree.with_name("work")
        self.root.mkdir()
        self.new_forge, self.compiler = new_forge, compiler
        self.write("include/base.h", HEADER.format(1))
        for name in FUNCTIONS:
            self.define(name, "base")
        declarations = "".join(f"int {name}();" for name in FUNCTIONS)
        total = "+".join(f"{name}()" for name in FUNCTIONS)
        main = f'int main() {{ std::printf("%d", {total}); }}'
        self.write("main.cpp", f"#include <cstdio>\n{declarations}\n{main}\n")

    def define(self, name, value, before=""):
        text = f'#include "base.h"\n{before}\nint {name}() {{ return {value}; }}\n'
        self.write(f"{name[0]}/{name}.cpp", text)

    def build(self, ccache=False, **options):
        self.forge = self.new_forge(ccache=ccache, jobs=2)
        self.work = Workspace(self.forge, self.root, self.compiler)
        self.work.check_out(self.tree)
        self.work.configure(options)
        self.work.make()
        return int(process.run([self.work.build / "sum"]).stdout)

    def log(self):
        return max(self.forge.store.root.glob("logs/*/*build-llvm.log"), key=modified).read_text()

    def compiled(self):
        """In the latest build."""
        last_run = self.log().rpartition("NINJA_STATUS")[2]
        return sorted(Path(n).name for n in re.findall(r"Building CXX object (.*)\.\w+", last_run))


def modified(path):
    return path.stat().st_mtime_ns


@pytest.fixture
def project(write, new_forge, base):
    return Project(write, new_forge, Compiler(base.tool("clang"), base.tool("clang++"), True))


def test_an_edit_costs_its_batch_once_and_then_only_its_file(project):
    assert project.build() == 18
    batches = [f"{name}-1.cpp" for name in "abcdef"]
    assert project.compiled() == sorted([*batches, "cmake_pch.hxx", "main.cpp"])
    project.build()
    assert project.compiled() == []

    project.define("c2", "base + 1")
    assert (project.build(), project.compiled()) == (19, ["c-1.cpp", "c2.cpp"])
    project.define("c2", "base + 2")
    assert (project.build(), project.compiled()) == (20, ["c2.cpp"])


def test_a_batch_names_its_files_in_the_archive_and_not_in_a_program(project):
    project.build()
    project.define("c2", "base + 1")
    project.build()
    members = archives.members(project.work.build / "libc.a")
    assert {member.name: unity.files_in(member.read()) for member in members} == {
        "c-1.cpp.o": ["llvm/c/c1.cpp", "llvm/c/c3.cpp"],
        "c2.cpp.o": [],
    }
    assert b"llvm/c/c1.cpp" not in (project.work.build / "sum").read_bytes()


def test_the_first_edit_does_not_link_a_batched_generator_again(project):
    """In LLVM, all of TableGen would then run again."""
    generator = (
        "include_directories(${CMAKE_BINARY_DIR})\nadd_executable(generator g1.cpp g2.cpp)\n"
    )
    project.write("CMakeLists.txt", PROJECT + generator)
    project.write("g1.cpp", "int main() {}\n")
    project.write("g2.cpp", "void unused() {}\n")
    project.build()
    assert "generator-1.cpp" in project.compiled()
    linked = modified(project.work.build / "generator")
    project.define("c2", "base + 1")
    assert (project.build(), modified(project.work.build / "generator")) == (19, linked)


def test_a_macro_ends_with_its_file(project):
    project.define("a1", "base", before="#define base 100")
    assert project.build() == 117
    assert "a-1.cpp" in project.compiled()


def test_a_clash_that_the_text_does_not_show_is_repaired(project):
    for name, value in (("b1", 10), ("b2", 20)):
        hidden = f"#define MAKE(x) static int x##_value = {value};\nMAKE(own)"
        project.define(name, "own_value", before=hidden)
    assert project.build() == 46
    assert "b2.cpp" in project.compiled()


def test_the_first_build_knows_the_bundled_lessons(project):
    shutil.move(project.tree / "llvm/b", trees.vacate(project.tree / "llvm/lib/LTO"))
    project.write("CMakeLists.txt", PROJECT.replace("${name}/*.cpp", "${name}/*.cpp ${${name}}"))
    (project.tree / "llvm/lib/LTO/b2.cpp").rename(project.tree / "llvm/lib/LTO/LTOBackend.cpp")
    assert project.build(b="lib/LTO/*.cpp") == 18
    assert {"LTOBackend.cpp", "b-1.cpp"} <= set(project.compiled())


def test_a_repair_is_remembered_and_the_count_goes_on_through_it(project, monkeypatch):
    for name in ("b1", "b2"):
        project.define(name, "own_value", "#define MAKE(x) static int x##_value = 1;\nMAKE(own)")
    counts = []

    def record(_, step):
        counts.append((step.title, step.done))

    with monkeypatch.context() as patched:
        patched.setattr(type(project.new_forge().reporter), "advanced", record, raising=False)
        project.build()
    assert project.log().count("FAILED: ") == 1
    done = [done for title, done in counts if title == "Build LLVM"]
    assert all(later >= earlier - 1 for earlier, later in itertools.pairwise(done))
    assert done[-1] == 16  # 9 compilations, 6 archives and a program

    shutil.rmtree(project.root / "build")
    assert project.build() == 18
    assert {"b-1.cpp", "b2.cpp", "a-1.cpp"} <= set(project.compiled())  # all in one round


def test_the_plans_headers_replace_those_of_the_tree_unless_the_recipe_decides(project):
    project.write("own.h", "#include <vector>\n")
    project.write("CMakeLists.txt", PROJECT + "target_precompile_headers(a PRIVATE own.h)")

    def precompiled():
        return (project.work.build / "CMakeFiles/a.dir/cmake_pch.hxx").read_text()

    assert project.build() == 18
    assert "own.h" not in precompiled()
    assert project.build(CMAKE_DISABLE_PRECOMPILE_HEADERS=False) == 18
    assert "own.h" in precompiled()


def test_a_batch_with_more_errors_than_clang_shows_is_repaired_in_one_round(project):
    hidden = "#define MAKE(x) static int x##_value = 2;\n" + "".join(
        f"MAKE(v{n})\n" for n in range(30)
    )
    for name in ("b1", "b2", "b3"):
        project.define(name, "v0_value", before=hidden)
    assert project.build() == 21
    assert project.log().count("FAILED: ") == 1


def test_a_real_error_is_shown_as_it_is_and_loosens_nothing(project):
    project.define("d2", "undeclared")
    with pytest.raises(BuildError, match=r"d2\.cpp:3:\d+: error: use of undeclared identifier"):
        project.build()
    assert all(len(unit.files) == 3 for library, unit in project.work.plan.units() if unit.batch)


def test_a_build_that_was_cut_short_resumes(project):
    sound = (project.tree / "llvm/main.cpp").read_text()
    project.write("main.cpp", sound + "#error")
    with pytest.raises(BuildError):
        project.build()
    project.write("main.cpp", sound)
    assert (project.build(), project.compiled()) == (18, ["main.cpp"])


def test_files_come_and_go(project):
    project.build()
    (project.tree / "llvm/e/e1.cpp").unlink()
    project.write(
        "e/new.cpp", '#define BASE_H\n#include "base.h"\nint base = 5; int e1() { return 5; }'
    )
    assert project.build() == 22


@pytest.mark.parametrize("ccache", [False, True])
def test_a_new_header_hides_an_old_one(project, request, ccache):
    if ccache:
        request.getfixturevalue("with_launchers")
    project.build(ccache)
    hiding = project.write("c/base.h", "#define base 2\n")
    assert project.build(ccache) == 21
    hiding.unlink()
    assert project.build(ccache) == 18


def test_what_cmake_reads_and_remembers_is_read_again(project):
    code = """file(STRINGS VERSION version)
    set(EXTRA ${version} CACHE STRING "")
    target_compile_definitions(f PRIVATE EXTRA=${EXTRA})"""
    project.write("CMakeLists.txt", PROJECT + code)
    project.define("f1", "EXTRA")
    for version in (1, 5):
        project.write("VERSION", str(version))
        assert project.build() == 17 + version


def test_a_link_is_pointed_at_an_older_file(project):
    link = project.tree / "llvm/include/base.h"
    for value in (1, 2):
        project.write(f"include/{value}.h", HEADER.format(value))
    for value in (1, 2):
        link.unlink()
        link.symlink_to(f"{value}.h")
        assert project.build() == 18 * value


def test_a_prefix_is_checked_and_its_tools_keep_their_libraries(project, tmp_path):
    rules = """set_property(TARGET sum PROPERTY INSTALL_RPATH $ORIGIN/../lib)
    install(TARGETS sum)
    install(FILES main.cpp DESTINATION {}/cmake/llvm RENAME LLVMConfig.cmake)"""
    project.write("CMakeLists.txt", PROJECT + rules.format("lib64"))
    project.build()
    with pytest.raises(BuildError, match="installed no lib/cmake/llvm"):
        project.work.install(tmp_path / "misplaced")
    project.write("CMakeLists.txt", PROJECT + rules.format("lib"))
    project.build()
    project.work.install(tmp_path / "prefix")
    with (tmp_path / "prefix/bin/sum").open("rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags()
        assert [tag["d_tag"] for tag in tags if "PATH" in tag["d_tag"]] == ["DT_RPATH"]


def test_a_dropped_option_does_not_survive(project):
    project.define("f1", "EXTRA", before="#ifndef EXTRA\n#define EXTRA 1\n#endif")
    assert project.build(CMAKE_CXX_FLAGS="-DEXTRA=3") == 20
    assert project.build() == 18


def test_the_hosts_gcc(project):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    project.compiler = Compiler(Path(shutil.which("gcc")), Path(shutil.which("g++")), False)
    assert project.build() == 18
    assert "cmake_pch.hxx" in project.compiled()


def dying_linker(write, tmp_path, signal, times):
    """Stands in for the kernel's verdict on a linker."""
    count = tmp_path / "deaths"
    script = write(
        "linker",
        f'#!/bin/sh\necho >> "{count}"\n[ $(wc -l < "{count}") -gt {times} ] || kill -{signal} $$\n'
        'exec "$@"\n',
    )
    script.chmod(0o755)
    return f"set_property(TARGET sum PROPERTY CXX_LINKER_LAUNCHER {script})\n"


def test_a_link_that_is_killed_is_tried_again_with_fewer_jobs(project, write, tmp_path):
    project.write("CMakeLists.txt", PROJECT + dying_linker(write, tmp_path, 9, times=1))
    assert project.build() == 18
    assert project.forge.reporter.warnings == ["memory ran out; going on with 1 at a time"]


@pytest.mark.parametrize(("signal", "cause"), [(9, "memory"), (7, "disk")])
def test_a_link_that_keeps_dying_names_the_cause(project, write, tmp_path, signal, cause):
    project.write("CMakeLists.txt", PROJECT + dying_linker(write, tmp_path, signal, times=9))
    with pytest.raises(BuildError) as failure:
        project.build()
    assert cause in failure.value.hint.partition(";")[2]


def test_ccache_hits_through_precompiled_headers_and_is_never_stale(
    project, with_launchers, tmp_path, monkeypatch
):
    monkeypatch.setenv("CCACHE_REMOTE_STORAGE", f"file:{tmp_path}/remote")

    def build_and_count_misses():
        monkeypatch.setenv("CCACHE_STATSLOG", str(statistics := tmp_path / "statistics"))
        statistics.write_text("")
        total = project.build(ccache=True)
        outcomes = statistics.read_text().split()
        return total, len(project.compiled()) - outcomes.count("direct_cache_hit")

    assert build_and_count_misses() == (18, 8)
    project.write("include/base.h", HEADER.format(2))
    assert build_and_count_misses() == (36, 7)
    project.write("include/base.h", HEADER.format(1))
    assert build_and_count_misses() == (18, 0)

    # As on another machine, which has only the remote storage.
    shutil.rmtree(project.root / "build")
    entries.clear(project.forge.store, ["ccache"])
    assert build_and_count_misses() == (18, 0)


def test_disk_space_is_checked_before_anything_is_fetched(new_forge, write, monkeypatch):
    text = "llvm: 22.1.8\nsource: [{path: .}]\ncompiler: cc\nrocm: {runner: false}\n"
    if not (shutil.which("cc") and shutil.which("c++")):
        pytest.skip("the host has no C++ compiler")
    recipe = recipes.load(str(write("pin/r.yaml", text + "build_type: Debug")))
    usage = shutil.disk_usage(".")._replace(free=10**10)
    monkeypatch.setattr(host.shutil, "disk_usage", lambda _: usage)
    forge = new_forge()
    with pytest.raises(UsageError, match=r"has 10\.0 GB free; this needs 60"):
        build(forge, recipe)
    assert forge.reporter.steps == []
