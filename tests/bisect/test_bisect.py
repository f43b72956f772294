"""A real history of a tiny CMake project that is laid out like llvm-project, really built."""

import os

import pytest

from rocforge.core import process
from rocforge.core.errors import BuildError, UsageError
from rocforge.inputs import recipes
from rocforge.inputs.sources import mirror
from rocforge.workflows.bisect import search

CMAKE = """\
cmake_minimum_required(VERSION 3.20)
set(LLVM_VERSION_MAJOR 22)
set(LLVM_VERSION_MINOR 0)
set(LLVM_VERSION_PATCH 0)
project(LLVM C CXX)
add_executable(mlir-opt ../mlir/main.cpp ../mlir/answer.cpp)
add_executable(opt opt.cpp)
install(TARGETS mlir-opt opt)
file(WRITE ${CMAKE_BINARY_DIR}/LLVMConfig.cmake "set(LLVM_VERSION_MAJOR 22)\\n")
install(FILES ${CMAKE_BINARY_DIR}/LLVMConfig.cmake DESTINATION lib/cmake/llvm)
"""
# Without the recipe's patch, every commit would be bad.
MAIN = "int answer();\nint main() {\n  return 1;\n}\n"
PATCH = "--- a/mlir/main.cpp\n+++ b/mlir/main.cpp\n"
PATCH += "@@ -3,2 +3,2 @@\n-  return 1;\n+  return answer();\n }\n"
BROKEN = "does not compile"
# What `answer` returns at each commit. git first tries the middle one.
ANSWERS = ["0", "0", BROKEN, "0", "3", "3"]


@pytest.fixture
def history(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("my llvm/llvm/CMakeLists.txt", CMAKE)
    write("my llvm/llvm/opt.cpp", "int main() {}\n")
    write("my llvm/llvm/utils/lit/lit/__init__.py", "")
    write("my llvm/mlir/main.cpp", MAIN)
    git("init")
    commits = []
    for number, answer in enumerate(ANSWERS):
        write("my llvm/mlir/answer.cpp", f"int answer() {{ return {answer}; }} // {number}\n")
        git("add", ".")
        git("commit", "-m", f"Commit {number}")
        commits.append(git("rev-parse", "HEAD"))
    write("my llvm/mlir/answer.cpp", "unsaved work")
    write("fix.patch", PATCH)
    return commits


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", "my llvm", *identity, *arguments]
    return process.run(command, env={"GIT_CONFIG_GLOBAL": os.devnull}).stdout.strip()


def recipe_with(write, compiler="bundled"):
    text = "llvm: 22\nsource: {git: my llvm, ref: HEAD}\nrocm: {runner: false}\n"
    return write("r.yaml", f"{text}patches: [./fix.patch]\ncompiler: {compiler}\n")


@pytest.fixture
def recipe(forge, base, history, write):
    if problem := mirror.problem(forge.settings):
        pytest.skip(f"an empty store needs the device libraries, and {problem}")
    return recipe_with(write, base.tool("clang++"))


def test_a_search_skips_what_does_not_build_and_resumes(recipe, history, rocforge, tmp_path):
    script = """
        echo "$ROCFORGE_BISECT_COMMIT" >> tried
        if [ $(wc -l < tried) = 3 ]; then kill -INT $PPID; sleep 60; fi
        exec mlir-opt
    """
    arguments = ["bisect", "--recipe", recipe, "--good", "HEAD~5", "--bad", history[5][:9]]
    arguments += ["--", "sh", "-c", script]
    first = rocforge(*arguments, ROCFORGE_OFFLINE=0, ROCFORGE_CCACHE=0)
    assert first.returncode == 130, first.stderr
    assert f"{history[2][:12]}: skip, as it does not build" in first.stderr

    second = rocforge(*arguments, ROCFORGE_CCACHE=0)
    assert (second.returncode, second.stdout) == (0, f"{history[4]} Commit 4\n"), second.stderr
    tried = [history.index(commit) for commit in (tmp_path / "tried").read_text().split()]
    assert tried[:2] == [0, 5]
    assert sorted(tried[2:3] + list(set(tried))) == sorted(tried)  # only the cut one ran twice

    store = tmp_path / "a home/store-1"
    logs = "".join(log.read_text() for log in store.glob("logs/*/*-build-llvm.log"))
    assert logs.count("Building CXX object CMakeFiles/opt.dir") == 1
    assert not [*store.glob("toolchains/*"), *store.glob("sources/*"), *store.glob("prefix/*")]
    assert (git("status", "--short"), git("rev-parse", "HEAD")) == ("M mlir/answer.cpp", history[5])


def test_the_ends_are_checked_and_skipped_commits_stay_suspects(recipe, history, new_forge):
    def between(good, bad, *command):
        request = search.Request(recipes.load(str(recipe)), history[good], history[bad], command)
        return search.search(new_forge(ccache=False), request, print)

    with pytest.raises(BuildError, match="given as good, but the command exited with 3"):
        between(4, 5, "mlir-opt")
    with pytest.raises(BuildError, match="given as bad, but it does not build"):
        between(1, 2, "mlir-opt")
    crash = '[ "$ROCFORGE_BISECT_COMMIT" = "$0" ] || kill -ABRT $$'
    suspects = between(1, 3, "sh", "-c", crash, history[1])
    assert sorted(line.partition(" ")[2] for line in suspects) == ["Commit 2", "Commit 3"]


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [("HEAD", "HEAD~1", "does not come before"), ("v9", "HEAD", "cannot find v9")],
)
def test_bad_ends_are_refused_before_any_build(history, write, new_forge, good, bad, message):
    request = search.Request(recipes.load(str(recipe_with(write))), good, bad, ["true"])
    with pytest.raises(UsageError, match=message):
        search.search(new_forge(), request, print)


def test_a_source_without_history_is_refused(new_forge):
    with pytest.raises(UsageError, match="has no git source"):
        search.search(new_forge(), search.Request(recipes.load(), "a", "b", ["true"]), print)
