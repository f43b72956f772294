"""rocforge as another project gets it: installed by pip, far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from rocforge.core import bundled, process
from rocforge.inputs import recipes
from rocforge.toolchain.plan import resolve


def wheel(folder):
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    process.run([*pip, "--wheel-dir", folder, bundled.CHECKOUT])
    return next(folder.glob("rocforge-*.whl"))


def git_url(folder):
    """Of a repository that holds the checkout as it stands, committed or not."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in process.run(listing, cwd=bundled.CHECKOUT).stdout.split("\0"):
        if (bundled.CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(bundled.CHECKOUT / name, folder / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        process.run(["git", *command], cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("origin", [wheel, pytest.param(git_url, marks=pytest.mark.long)])
def test_an_installed_rocforge_passes_smoke_and_builds_llvms_example(origin, forge, tmp_path):
    venv, elsewhere = tmp_path / "venv", tmp_path / "elsewhere"
    process.run([sys.executable, "-m", "venv", venv])
    process.run([venv / "bin/pip", "install", "--no-compile", origin(tmp_path / "origin")])
    tree = resolve(forge, recipes.load()).binaries.stack.apply(forge).tree
    shutil.copytree(
        tree / "mlir/examples/standalone", elsewhere / "standalone", copy_function=shutil.copyfile
    )

    def run(program, *arguments):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        env["ROCFORGE_HOME"] = str(forge.settings.home)
        command = [venv / "bin" / program, *arguments]
        result = subprocess.run(command, cwd=elsewhere, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result

    where = run("python", "-c", "import rocforge.tdm; print(rocforge.tdm.__file__)").stdout
    assert where.startswith(str(venv))
    kernels = json.loads(run("rocforge", "smoke", "--json").stdout)["kernels"]
    assert {kernel["status"] for kernel in kernels} == {"pass"}

    tdm_prefix = forge.store.path("dialect", recipes.DEFAULT).resolve()
    checked = run("rocforge", "build-dialect", "--path", "standalone", "--check")
    print(checked.stderr)
    # The seventh test needs the Python bindings.
    assert re.search(r"Unsupported: +1\b.*\n +Passed *: +6\b", checked.stderr)
    assert forge.store.path("dialect", recipes.DEFAULT).resolve() == tdm_prefix
