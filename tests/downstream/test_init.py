"""`rocforge init`."""

import os
import re
import subprocess
import sys

import pytest

from rocforge.bases import own_build
from rocforge.core import bundled, process
from rocforge.core.errors import UsageError
from rocforge.inputs import recipes
from rocforge.inputs.recipes import options
from rocforge.workflows import starter


def init(folder, name=""):
    return [p for p, text in starter.files(folder, name).items() if starter.write(p, text)]


def test_the_starter_recipe_is_the_default_toolchain(tmp_path):
    recipe, tasks, _ = init(tmp_path / "My Project!")
    assert (recipe.name, tasks.name) == ("my-project.yaml", "tasks.py")
    assert recipes.load(str(recipe)).spec == recipes.load().spec


def test_each_suggestion_in_the_recipe_loads(tmp_path):
    recipe, *_ = init(tmp_path)
    text = recipe.read_text()
    for start in ("patches:", "python:", "source:", "  - "):
        text = text.replace(f"# {start}", start)
    recipe.write_text(text)
    spec = recipes.load(str(recipe)).spec
    assert (spec.python, spec.base, spec.source[0].ref) == (True, None, "COMMIT")
    assert spec.patches[-1] == str(tmp_path / "patches/my-fix.patch")


@pytest.mark.parametrize("own", ["tasks.py", "tasks/__init__.py"])
def test_nothing_is_overwritten_or_hidden(tmp_path, write, own):
    file = write(own, "mine")
    recipe, _ = init(tmp_path, "llvm")
    recipe.write_text("edited")
    assert init(tmp_path, "llvm") == []
    assert (file.read_text(), recipe.read_text()) == ("mine", "edited")


def test_listing_its_tasks_into_a_closed_pipe_is_no_error(tmp_path):
    init(tmp_path)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        argv = [sys.executable, "-m", "invoke", "--list"]
        result = subprocess.run(argv, cwd=tmp_path, stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_second_init_keeps_the_name_that_the_first_was_given(tmp_path):
    init(tmp_path, "chosen")[-1].unlink()
    (default,) = init(tmp_path)
    assert default.read_text().endswith("\nchosen\n")


def test_bad_input_is_refused(tmp_path, write):
    with pytest.raises(UsageError, match="cannot name a recipe"):
        init(tmp_path, "../up")
    with pytest.raises(UsageError, match="cannot write"):
        init(write("a file", ""))


def test_invoke_builds_and_checks_the_project_at_once(rocforge, forge, toolchain, write, tmp_path):
    write(
        "CMakeLists.txt",
        """cmake_minimum_required(VERSION 3.20)
        project(mine NONE)
        add_custom_target(check COMMAND ${MLIR_DIR}/../../../bin/mlir-opt --version)
        add_custom_target(other COMMAND echo "the ${WORD} target")
        file(WRITE ${CMAKE_BINARY_DIR}/bin/my-opt "echo ${WORD}")
        file(CHMOD ${CMAKE_BINARY_DIR}/bin/my-opt PERMISSIONS OWNER_READ OWNER_EXECUTE)
        if(INSTALLED)
          install(PROGRAMS ${CMAKE_BINARY_DIR}/bin/my-opt DESTINATION bin)
        endif()""",
    )
    assert len(rocforge("init").stdout.splitlines()) == 3
    assert "left as it is" in rocforge("init").stderr

    def invoke(*arguments):
        env = {"ROCFORGE_HOME": str(forge.settings.home)}
        return process.run([sys.executable, "-m", "invoke", *arguments], cwd=tmp_path, env=env)

    assert "LLVM version 22.1.8" in invoke("check").stderr
    flags = ["--jobs=1", "--runtime=host", "--locked", "--define=WORD=other"]
    assert "the other target" in invoke("check", *flags, "--check-target=other").stderr
    assert "-DWORD=other" in invoke("--dry", "build", *flags).stdout

    def my_opt():
        script = invoke("env").stdout + 'test -d "$MLIR_DIR" && my-opt'
        return process.run(["sh", "-c", script]).stdout

    assert my_opt() == "other\n"  # from the build folder, as in MLIR's standalone example
    invoke("build", "--define=WORD=installed", "--define=INSTALLED=ON")
    assert my_opt() == "installed\n"
    write("new file", "")
    assert "is not built, and is left out" in invoke("env").stderr
    assert "rocforge.smoke" in invoke("--list").stdout


def test_the_manuals_recipes_pin_a_commit_and_overlay_it(write):
    manual = (bundled.ROOT / "docs/downstream.md").read_text()
    blocks = re.findall(r"```yaml\n# (\S+)\n(.*?)```", manual, re.DOTALL)
    write("deps/versions.json", '{"llvm": {"commit": "0123abc"}}')
    paths = [write(name, text) for name, text in blocks]
    pinned, overlay = (recipes.load(str(path)) for path in paths)
    assert (pinned.spec.base, overlay.spec.base.recipe) == (None, str(pinned.path))
    own_build.require_fit(overlay, pinned)

    # Each option of the script is set as it says, or is explained in the table.
    script, table = manual.partition("cmake -G Ninja")[2].split("```", 1)
    ours = options.of(pinned.spec)
    for name, value in re.findall(r"-D(\w+)='?([^'\s]+)", script):
        assert ours.get(name, value) == value and f"`{name}" in table, name
