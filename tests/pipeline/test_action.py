"""The reusable action's own step, with the real toolchain. GitHub's part is done by hand."""

import os
from pathlib import Path

import pytest
import yaml

from rocforge.core import bundled, process


@pytest.fixture
def act(forge, toolchain, write, tmp_path):
    """Runs the step in an empty project, and returns the lines that it leaves for the runner."""
    steps = yaml.safe_load((bundled.CHECKOUT / "action.yml").read_text())["runs"]["steps"]
    [step] = [step for step in steps if "run" in step]

    def act(**inputs):
        files = {name: write(name, "") for name in ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT")}
        assert inputs.keys() <= step["env"].keys()
        env = dict.fromkeys(step["env"], "") | inputs | {n: str(f) for n, f in files.items()}
        env |= {"GITHUB_ACTION_PATH": str(bundled.CHECKOUT), "RUNNER_TEMP": str(tmp_path / "temp")}
        env |= {"HOME": str(tmp_path), "ROCFORGE_HOME": str(forge.settings.home)}
        process.run(["bash", "-e", "-c", step["run"]], cwd=tmp_path, env=env)
        return [file.read_text().splitlines() for file in files.values()]

    return act


def test_later_steps_find_the_tools(act, forge, toolchain, write, tmp_path):
    recipe = write("my recipes/mine.yaml", "extends: llvm-22")
    variables, folders, outputs = act(RECIPE=str(recipe), RESTORED=f"any-{toolchain.key}")
    [(name, prefix)] = [line.split("=", 1) for line in outputs]  # and so no new key to save
    assert (name, Path(prefix).resolve()) == ("prefix", toolchain.prefix)

    env = dict(line.split("=", 1) for line in variables)
    assert env["MLIR_DIR"] == f"{prefix}/lib/cmake/mlir"
    env |= {"PATH": ":".join([*reversed(folders), os.environ["PATH"]])}
    found = process.run(["sh", "-c", "command -v mlir-opt; command -v rocforge"], env=env).stdout
    assert found.splitlines() == [f"{prefix}/bin/mlir-opt", f"{tmp_path}/temp/rocforge/rocforge"]


def test_a_pull_request_leaves_the_shared_cache_alone(act, tmp_path):
    (cache := tmp_path / "shared").mkdir()
    assert len(act(SHARED_CACHE=str(cache), PUSH="false")[2]) == 1
    assert not list(cache.iterdir())


@pytest.mark.long
def test_a_new_build_replaces_the_folder_that_github_keeps(act, toolchain, dialect, write):
    stale = write(".cache/rocforge-action/stale", "")
    outputs = act(DIALECT="true", RESTORED="another")[2]
    assert outputs[1] == f"new-key={toolchain.key}-{dialect.name}"
    assert not stale.exists()
    assert list(stale.parent.rglob(f"{toolchain.key}*"))
