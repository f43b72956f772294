import importlib.metadata
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from rocforge.core import bundled, process
from rocforge.store.keys import key_of
from rocforge.store.kinds import Kind
from rocforge.toolchain.layers import runner

HERE = Path(__file__).parent
TRITON = "triton==3.9.0"
TORCH = "torch==2.13.0+cpu"  # without the label it would be the build for CUDA: gigabytes


def make_venv(folder, *packages):
    """Its Python finds the packages in these folders, and no others."""
    process.run([sys.executable, "-m", "venv", "--without-pip", folder])
    [site] = folder.glob("lib/*/site-packages")
    (site / "more.pth").write_text("".join(f"{each}\n" for each in packages))
    return folder / "bin/python"


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The `rocforge` command from the wheel. It borrows its dependencies, but not the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip"]
    process.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, bundled.CHECKOUT]
    )
    python = make_venv(folder / "venv", Path(pytest.__file__).parent.parent)
    process.run([*pip, "--python", python, "install", "--no-deps", "-I", *folder.glob("*.whl")])
    where = process.run([python, "-Ic", "import rocforge; print(rocforge.__file__)"]).stdout
    assert where.startswith(str(folder))
    return python.with_name("rocforge")


@pytest.fixture
def environment(forge, toolchain, tmp_path_factory):
    dropped = ("PYTHONPATH", "ROCM_PATH", "PYTEST_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | {
        "PATH": f"{kept['PATH']}:{sysconfig.get_path('scripts')}",  # for the borrowed Ninja
        "ROCFORGE_HOME": str(forge.settings.home),
        "TRITON_HOME": str(tmp_path_factory.getbasetemp()),
        "TRITON_DEFAULT_FP_FUSION": "1",
    }


@pytest.fixture
def run_installed(installed, environment, tmp_path):
    def run(*arguments, stdin="", **variables):
        return subprocess.run(
            [installed, *map(str, arguments)],
            cwd=tmp_path,
            env=environment | {name: str(value) for name, value in variables.items()},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=1200,
        )

    return run


@pytest.fixture
def emulate(run_installed, tmp_path):
    """Runs a command under `emulate`. The result has the JSON too, as `summary`."""

    def run(*command, flags=(), **variables):
        result = run_installed(
            "emulate", "--json=summary.json", *flags, "--", *command, **variables
        )
        assert (tmp_path / "summary.json").exists(), result.stderr
        result.summary = json.loads((tmp_path / "summary.json").read_text())
        return result

    return run


@pytest.fixture(scope="session")
def line_of():
    """As the end of `file:line`, the line of one of this folder's files that has this text."""

    def find(name, text):
        lines = (HERE / name).read_text().splitlines()
        [number] = [n for n, line in enumerate(lines, 1) if text in line]
        return f"/{name}:{number}"

    return find


@pytest.fixture(scope="session")
def compile_hip(forge, toolchain, tmp_path_factory):
    """Builds a program against HIP's real headers and library, and so with its symbol versions."""
    hip = runner.debians_hip(forge)

    def compile_hip(source, *flags):
        program = tmp_path_factory.mktemp("hip") / source.stem
        places = [f"--rocm-path={toolchain.toolkit}", f"--hip-path={hip.include.parent}"]
        linking = [f"-L{hip.library.parent}", "-Wl,--allow-shlib-undefined", "-o", program]
        options = ["--offload-arch=gfx1250", "-O2", "-gline-tables-only", "-w", *flags]
        process.run([toolchain.tool("clang++"), *places, *options, source, *linking])
        return program

    return compile_hip


@pytest.fixture(scope="session")
def calls(compile_hip):
    return compile_hip(HERE / "calls.hip")


def install(forge, *requirements, flags=()):
    def make(folder):
        process.run([sys.executable, "-m", "pip", "install", *flags, "-t", folder, *requirements])

    key = key_of(*requirements, sys.implementation.cache_tag)
    return forge.store.ensure(Kind.ENGINES, key, make)


@pytest.fixture(scope="session")
def users_packages(forge):
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        pytest.skip("Triton needs Python's headers: install python3-dev")
    own = [f"{name}=={importlib.metadata.version(name)}" for name in ("pytest", "pytest-xdist")]
    return [install(forge, TRITON, flags=["--no-deps"]), install(forge, *own)]


@pytest.fixture(scope="session")
def users_python(users_packages, tmp_path_factory):
    """It has Triton and pytest, but neither rocforge nor numpy."""
    return make_venv(tmp_path_factory.mktemp("users"), *users_packages)


@pytest.fixture(scope="session")
def torch_python(forge, users_packages, tmp_path_factory):
    try:
        torch = install(forge, TORCH, flags=["--no-compile"])
    except process.CommandError:
        pytest.skip(f"pip has no {TORCH}: add PyTorch's index for the CPU to PIP_EXTRA_INDEX_URL")
    return make_venv(tmp_path_factory.mktemp("torch"), *users_packages, torch)
