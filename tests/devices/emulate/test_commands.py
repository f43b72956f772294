"""What any command finds under `rocforge emulate`, and what becomes of its end."""

import sys

import pytest


def test_the_command_keeps_its_input_output_arguments_and_exit_code(emulate):
    result = emulate("sh", "-c", 'cat; echo "$@"; exit 7', "sh", "a b", "--", "-h", stdin="in\n")
    assert (result.returncode, result.stdout) == (7, "in\na b -- -h\n")
    assert result.summary["exit_code"] == 7


def test_a_run_with_no_launch_says_so(emulate):
    result = emulate("rocm_agent_enumerator", flags=["--chip=gfx950"])
    assert (result.returncode, result.stdout, result.summary["launches"]) == (0, "gfx950\n", 0)
    assert "no kernel was launched, so the emulator has checked nothing" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "there is no command to run"),
        (["--chip=gfx125", "--", "true"], "did you mean gfx1250?"),
        (["--allow=deadlock", "--", "true"], "deadlock cannot be allowed"),
        (["--json=.", "--", "true"], "is a folder"),
        (["--json=script", "--", "sh", "script"], "would overwrite script"),
    ],
)
def test_bad_input_is_refused_before_anything_is_fetched(arguments, message, rocforge, write):
    write("script", "true")
    result = rocforge("emulate", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_a_program_that_is_not_there_is_named(run_installed):
    result = run_installed("emulate", "--", "no-such-program")
    assert (result.returncode, "cannot run no-such-program" in result.stderr) == (2, True)


def test_a_users_python_gets_nothing_of_ours_and_keeps_its_sitecustomize(
    emulate, users_python, write
):
    mine = write("mine/sitecustomize.py", "is_mine = True").parent
    script = """
import sys, sitecustomize
print(sitecustomize.is_mine, [n for n in sys.modules if "rocforge" in n or n == "ctypes"])
print("amdhip" in open("/proc/self/maps").read())
import importlib.util
print([importlib.util.find_spec(name) for name in ("rocforge", "numpy", "torch")])
"""
    result = emulate(users_python, "-c", script, PYTHONPATH=mine)
    assert result.stdout == "True ['_rocforge_emulate']\nFalse\n[None, None, None]\n", result.stderr


def test_pytorchs_build_for_rocm_is_refused(emulate, write):
    """The package is a stand-in, with only a version."""
    write("torch/__init__.py", "class version:\n    hip = '7.2'")
    result = emulate(sys.executable, "-c", "import torch")
    assert result.returncode == 1
    assert "cannot use PyTorch's build for ROCm" in result.stderr


def test_a_worker_that_dies_fails_the_run(emulate, users_python):
    script = """
import ctypes, os, pathlib, signal
ctypes.CDLL("libamdhip64.so").hipInit(0)
def children(pid):
    return pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
[server] = set(children(os.getppid())) - {str(os.getpid())}
os.kill(int(*children(server)), signal.SIGKILL)
"""
    result = emulate(users_python, "-c", script)
    assert (result.returncode, result.summary["exit_code"]) == (1, 0), result.stderr
    assert [fault["kind"] for fault in result.summary["faults"]] == ["emulator-failure"]
