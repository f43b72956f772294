"""Whatever happens to a project's files, `build-dialect` gives what a clean build gives."""

import dataclasses
import os
import random
import re
import shutil

import pytest

from rocforge.core import cmake, host, process
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import recipes
from rocforge.store import entries
from rocforge.store.forge import Forge
from rocforge.toolchain.links import TDM
from rocforge.toolchain.projects import dialect, lookup

CMAKE = """\
cmake_minimum_required(VERSION 3.20)
set(CMAKE_C_COMPILER_WORKS ON)
set(CMAKE_C_ABI_COMPILED ON)
project(client C)
file(GLOB parts parts/*.c ../outside/parts/*.c)
add_executable(client main.c other.c ${parts})
target_include_directories(client PRIVATE first ../outside/first linked stray ../outside/last last
  ${CMAKE_BINARY_DIR})
file(STRINGS VERSION version)
file(STRINGS ../outside/VERSION outer_version)
file(STRINGS last/both.h both REGEX define)
string(REGEX MATCH "[0-9]+" both "${both}")
set(CACHED ${version} CACHE STRING "")
include(../outside/optional.cmake OPTIONAL)
configure_file(config.in config.h)
add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/undeclared made.h)
target_sources(client PRIVATE made.h)
install(TARGETS client)
install(DIRECTORY ../outside/data DESTINATION .)
"""
HEADERS = ("plain", "both", "outer", "linked", "stray", "link", "deep/nested")
MAIN = "".join(f'#include "{name}.h"\n' for name in (*HEADERS, "config", "made"))
MAIN += """\
#if __has_include("maybe.h")
#include "maybe.h"
#endif
int puts(const char *);
extern const char *other;
int main(void) { puts(other); }
"""
EARLY_FOLDERS = ("p", "p/first", "outside/first")


def saying(text):
    """C code that makes the program print the text."""
    name = re.sub(r"\W", "_", text)
    return (
        f"int puts(const char *); // define {text.rpartition(' ')[2]}\n"
        f'__attribute__((constructor)) static void say_{name}(void) {{ puts("{text}"); }}\n'
    )


class Project:
    """Its program prints a line for each file that went into it."""

    def __init__(self, root, new_forge, toolchain):
        self.root, self.source = root, root / "p"
        self.new_forge, self.toolchain = new_forge, toolchain
        self.write("p/CMakeLists.txt", CMAKE)
        self.write("p/main.c", MAIN)
        self.write("p/other.c", 'const char *other = "other";\n')
        self.write(
            "p/config.in",
            saying("cmake @CACHED@ @outer_version@ @both@ @optional@"),
        )
        self.write("p/stray/CMakeCache.txt", "")
        for name in (
            *("p/last/plain.h", "p/last/both.h", "p/last/deep/nested.h", "outside/last/outer.h"),
            *("outside/a/linked.h", "outside/b/linked.h", "p/stray/stray.h", "p/parts/one.c"),
            *("p/targets/a.h", "p/targets/b.h", "p/undeclared", "p/VERSION", "outside/VERSION"),
            "outside/data/one",
        ):
            self.put(name, 100)
        self.link("p/linked", "../outside/a")
        self.link("p/last/link.h", "../targets/a.h")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def put(self, name, number):
        """Writes a file of the right kind, which is older than any build."""
        text = saying(f"{name} {number}")
        if name.endswith(("VERSION", ".cmake")):
            text = f"set(optional {number})" if name.endswith(".cmake") else str(number)
        self.write(name, text)
        os.utime(self.root / name, (1e9, 1e9))

    def move_in(self, name, number):
        (self.root / name).unlink(missing_ok=True)
        self.put(name, number)
        shutil.copy2(self.root / name, self.root / "older")
        (self.root / "older").replace(self.root / name)

    def link(self, name, target):
        (self.root / name).unlink(missing_ok=True)
        (self.root / name).symlink_to(target)

    def remove(self, name):
        (self.root / name).unlink(missing_ok=True)

    def append(self, code):
        self.write("p/CMakeLists.txt", CMAKE + code)

    def build(self, **settings):
        self.forge = self.new_forge(jobs=1, **settings)
        self.prefix = dialect.build(self.forge, self.toolchain, self.source)
        return self._result(self.prefix)

    def build_clean(self):
        """Without rocforge."""
        folder = self.root / "clean"
        shutil.rmtree(folder, ignore_errors=True)
        options = [f"-DCMAKE_C_COMPILER={self.toolchain.tool('clang')}", "-GNinja"]
        options.append(f"-DCMAKE_MAKE_PROGRAM={host.tool('ninja')}")
        for arguments in (
            ["-S", self.source, "-B", folder, *options],
            ["--build", folder, "-j1"],
            ["--install", folder, "--prefix", folder / "prefix"],
        ):
            process.run([host.cmake(), *arguments], env=cmake.ENVIRONMENT)
        return self._result(folder / "prefix")

    def log(self):
        logs = self.forge.store.root.glob("logs/*/*build-p.log")
        log = max(logs, key=lambda path: path.stat().st_mtime_ns).read_text()
        return log.rpartition("NINJA_STATUS")[2]

    def compiled(self):
        return re.findall(r"Building C object .*/(\S+)\.o", self.log())

    def _result(self, prefix):
        data = [f"{file.name}: {file.read_text()}" for file in (prefix / "data").iterdir()]
        return sorted([*process.run([prefix / "bin/client"]).stdout.splitlines(), *data])


@pytest.fixture
def project(tmp_path, new_forge, toolchain):
    return Project(tmp_path / "my café", new_forge, toolchain)


CHANGES = {
    "an edit that keeps size and time": ("put", "p/last/plain.h", 200),
    "an older file moved into place": ("move_in", "p/last/plain.h", 200),
    "a link to another file": ("link", "p/last/link.h", "../targets/b.h"),
    "a link to another folder": ("link", "p/linked", "../outside/b"),
    "a file in a linked folder": ("put", "outside/a/linked.h", 200),
    "a header outside": ("put", "outside/last/outer.h", 200),
    "a header beside a stray cache": ("put", "p/stray/stray.h", 200),
    "a globbed file": ("put", "p/parts/two.c", 200),
    "a globbed file outside": ("put", "outside/parts/two.c", 200),
    "a deleted file": ("remove", "p/parts/one.c"),
    "a hiding header": ("put", "p/first/plain.h", 200),
    "a hiding header beside its user": ("put", "p/plain.h", 200),
    "a hiding header in a new folder outside": ("put", "outside/first/deep/nested.h", 200),
    "a header that was only asked about": ("put", "outside/last/maybe.h", 200),
    "a file that CMake reads": ("put", "p/VERSION", 200),
    "a file outside that CMake reads": ("put", "outside/VERSION", 200),
    "a header that CMake reads too": ("put", "p/last/both.h", 200),
    "an optional script": ("put", "outside/optional.cmake", 200),
    "an undeclared input of a command": ("put", "p/undeclared", 200),
    "a file in an installed folder": ("put", "outside/data/two", 200),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen(project, change):
    before = project.build()
    method, *arguments = CHANGES[change]
    getattr(project, method)(*arguments)
    assert before != project.build() == project.build_clean()


def change_at_random(project, chance):
    headers = [f"{folder}/{name}.h" for folder in EARLY_FOLDERS for name in (*HEADERS, "maybe")]
    optional = chance.choice(
        [
            *chance.sample(headers, 6),
            *("p/parts/one.c", "p/parts/two.c", "outside/parts/three.c"),
            *("outside/optional.cmake", "outside/data/two"),
        ]
    )
    needed = chance.choice(
        [
            *("p/last/plain.h", "p/last/both.h", "p/last/deep/nested.h", "outside/last/outer.h"),
            *("outside/a/linked.h", "outside/b/linked.h", "p/stray/stray.h", "p/targets/a.h"),
            *("p/targets/b.h", "p/undeclared", "p/VERSION", "outside/VERSION", "outside/data/one"),
        ]
    )
    present = [name for name in headers if (project.root / name).exists()]
    number, which = chance.choice([100, 200, 300]), chance.choice("ab")  # so that states recur
    method, *arguments = chance.choice(
        [
            ("put", needed, number),
            ("put", optional, number),
            ("move_in", chance.choice([needed, optional]), number),
            ("remove", chance.choice([optional, *present])),
            ("write", "p/other.c", f'const char *other = "{number}";'),
            ("link", "p/linked", f"../outside/{which}"),
            ("link", "p/last/link.h", f"../targets/{which}.h"),
        ]
    )
    getattr(project, method)(*arguments)
    return method, *arguments


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 12))]
)
def test_random_changes_give_what_a_clean_build_gives(project, seed):
    chance, history = random.Random(seed), []
    for _ in range(16):
        history += [change_at_random(project, chance) for _ in range(chance.randint(1, 3))]
        assert project.build() == project.build_clean(), history


def test_an_edit_rebuilds_only_what_it_reaches(project):
    project.build()
    project.put("outside/last/outer.h", 200)
    project.build()
    assert (project.forge.reporter.steps, project.compiled()) == (["Build p"], ["main.c"])
    project.put("p/parts/two.c", 200)
    project.write("p/below/CMakeLists.txt", "")
    for comment in "ab":
        project.append(f"add_subdirectory(below) # {comment}")
        project.build()
        assert "Re-running CMake" not in project.log()
        assert {"other.c", "one.c"}.isdisjoint(project.compiled())
    project.build()
    assert project.forge.reporter.steps == []


def test_a_file_that_is_no_longer_generated_is_gone(project):
    project.append("configure_file(targets/b.h plain.h COPYONLY)\n")
    project.write("p/main.c", MAIN.replace('"plain.h"', "<plain.h>"))
    project.remove("p/last/plain.h")
    project.build()
    project.append("")
    with pytest.raises(BuildError, match=r"plain\.h' file not found"):
        project.build()


def test_a_failed_build_hides_no_change(project):
    project.build()
    project.put("p/last/plain.h", 200)
    project.append("no_such_command()")
    with pytest.raises(BuildError):
        project.build()
    project.append("")
    assert "p/last/plain.h 200" in project.build()


def after_linking(project, command):
    project.write("hook", f"cd '{project.root}'; {command}")
    project.append(
        'add_custom_command(TARGET client POST_BUILD COMMAND sh "${CMAKE_SOURCE_DIR}/../hook")'
    )


@pytest.mark.parametrize("name", ["p/last/plain.h", "outside/last/outer.h"])
def test_an_edit_during_the_build_is_not_stored_as_either_version(project, name):
    project.write("new", saying(f"{name} 200"))
    after_linking(project, f"[ ! -e new ] || mv new {name}")
    assert f"{name} 200" in project.build()
    project.put(name, 100)
    assert f"{name} 100" in project.build()


def test_an_edit_that_is_undone_during_the_build_is_seen(project):
    project.write("new", saying("briefly 200"))
    project.write(
        "before",
        f"cd '{project.root}'; [ ! -e new ] || {{ cp p/last/plain.h old; mv new p/last/plain.h; }}",
    )
    project.write("after", f"cd '{project.root}'; [ ! -e old ] || mv old p/last/plain.h")
    project.append(
        """add_custom_target(before sh ${CMAKE_SOURCE_DIR}/../before)
        add_dependencies(client before)
        add_custom_command(TARGET client POST_BUILD COMMAND sh ${CMAKE_SOURCE_DIR}/../after)"""
    )
    assert "p/last/plain.h 100" in project.build()


def test_an_input_that_keeps_changing_is_an_error(project):
    after_linking(project, "echo >> p/last/plain.h")
    with pytest.raises(BuildError, match=r"plain\.h keeps changing"):
        project.build()
    assert entries.listed(project.forge.store, ["dialects"]) == []


def test_a_log_or_a_generated_header_in_the_project_does_no_harm(project):
    project.append('file(WRITE ${CMAKE_SOURCE_DIR}/maybe.h "")')
    first = project.build()
    project.build()
    assert project.forge.reporter.steps == []
    project.append('file(APPEND ${CMAKE_SOURCE_DIR}/log "more")')
    assert project.build() == first


def test_the_commit_that_cmake_asks_for_is_an_input(project):
    project.append(
        """execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
          OUTPUT_FILE ${CMAKE_BINARY_DIR}/commit)
        install(FILES ${CMAKE_BINARY_DIR}/commit DESTINATION data)"""
    )
    git = ["git", "-C", project.source, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    process.run([*git, "init"])
    for message in "ab":
        process.run([*git, "commit", "--allow-empty", "-m", message])
        assert f"commit: {process.run([*git, 'rev-parse', 'HEAD']).stdout}" in project.build()


def test_another_checkout_on_a_new_machine_pulls_only_what_is_right(project, tmp_path):
    cache = str(tmp_path / "cache")
    first = project.build(cache=cache)
    project.forge.cache.push("dialects", project.prefix.name)
    lookup.publish(project.forge.cache, project.prefix)

    settings = dataclasses.replace(project.forge.settings, home=tmp_path / "other home")
    project.new_forge = lambda **_: Forge(settings, type(project.forge.reporter)())
    project.root = shutil.copytree(project.root, tmp_path / "b/c", symlinks=True)
    project.source = project.root / "p"
    assert project.build() == first
    assert project.forge.reporter.steps == [f"Pull dialects/{project.prefix.name} from the cache"]
    shutil.rmtree(cache)
    project.build()
    assert project.forge.reporter.steps == []
    project.put("outside/last/outer.h", 200)
    assert "outside/last/outer.h 200" in project.build()


def test_the_tdm_dialect_reads_nothing_that_its_key_lacks(forge, toolchain, dialect):
    assert dialect.name == lookup.Request(forge.store, toolchain, TDM, {}).key


def test_the_environment_does_not_reach_the_build(project, monkeypatch, tmp_path):
    clean = project.build_clean()
    project.put("elsewhere/maybe.h", 200)
    monkeypatch.setenv("C_INCLUDE_PATH", str(project.root / "elsewhere"))
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "+-Dmain=broken")
    monkeypatch.setenv("DESTDIR", str(tmp_path / "stage"))
    assert project.build() == clean


@pytest.mark.parametrize("destination", ["${CMAKE_SOURCE_DIR}/../installed", "../installed"])
def test_a_destination_outside_the_prefix_is_refused_before_compiling(project, destination):
    project.append(f"install(FILES main.c DESTINATION {destination})")
    with pytest.raises(UsageError, match="outside its prefix"):
        project.build()
    assert project.forge.reporter.steps == ["Configure p"]


def test_an_install_that_leaves_nothing_is_an_error(project):
    head = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n"
    project.write("p/CMakeLists.txt", head + "install(FILES absent DESTINATION . OPTIONAL)")
    with pytest.raises(BuildError, match="left the prefix empty"):
        project.build()


def test_an_option_that_moves_the_libraries_is_refused():
    with pytest.raises(UsageError, match="layout"):
        dialect.check_request(recipes.load(), TDM, {"CMAKE_INSTALL_LIBDIR": "lib64"})


def test_an_installed_program_keeps_its_own_library(project):
    project.append(
        """add_library(own SHARED own.c)
        target_link_libraries(client -Wl,--no-as-needed own)
        install(TARGETS own)"""
    )
    prefixes = []
    for number in (100, 200):
        project.put("p/own.c", number)
        project.build()
        prefixes.append(project.prefix)
    other = {"LD_LIBRARY_PATH": str(prefixes[0] / "lib")}
    assert "p/own.c 200" in process.run([prefixes[1] / "bin/client"], env=other).stdout
