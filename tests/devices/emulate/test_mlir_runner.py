"""mlir-runner with the ROCm runner, under `rocforge emulate` from the installed wheel."""

import json
from pathlib import Path

import pytest

from rocforge.core import process

PROGRAM = Path(__file__).with_name("host_program.mlir").read_text()
# The tile is read before it has arrived.
FAULTY = PROGRAM.replace("tdm.wait 0", "")
READS_THE_TILE = 1 + PROGRAM[: PROGRAM.index("memref.load %tile")].count("\n")
LOWERING = [
    *("--ensure-debug-info-scope-on-llvm-func", "--gpu-module-to-binary"),
    *("--gpu-async-region", "--gpu-to-llvm", "--reconcile-unrealized-casts"),
]

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(integration NONE)
install(FILES CMakeLists.txt DESTINATION share)
add_custom_target(check COMMAND ${LLVM_EXTERNAL_LIT} ${CMAKE_SOURCE_DIR}/test)
"""
LIT = """
import lit.formats
config.name, config.suffixes, config.test_format = "integration", [".test"], lit.formats.ShTest()
config.test_exec_root = {scratch!r}
"""


@pytest.fixture
def runner_command(toolchain, dialect, write):
    """Compiles a program, and gives the command that runs it."""

    def compile_program(text):
        source = write("program.mlir", text)
        device = process.run(
            [dialect / "bin/tdm-opt", "--tdm-lower", "--mlir-print-debuginfo", source]
        )
        host = process.run(
            [toolchain.tool("mlir-opt"), *LOWERING],
            stdin=[device.stdout.encode()],
            env={"ROCM_PATH": str(toolchain.toolkit)},
        )
        libraries = [
            f"--shared-libs={toolchain.prefix}/lib/libmlir_{name}.so"
            for name in ("rocm_runtime", "runner_utils")
        ]
        lowered = write("lowered.mlir", host.stdout)
        return [toolchain.tool("mlir-runner"), "--entry-point-result=void", *libraries, lowered]

    return compile_program


def test_a_tdm_kernel_runs(emulate, runner_command):
    result = emulate("mlir-runner", *runner_command(PROGRAM)[1:])
    assert (result.returncode, result.summary["warnings"]) == (0, []), result.stderr
    printed = json.loads(result.stdout.partition("data =")[2])
    assert printed == [[8, 9, 10, 0], [13, 14, 15, 0], [0, 0, 0, 0]]


def test_a_missing_wait_is_reported_at_its_line_though_the_runner_goes_on(emulate, runner_command):
    result = emulate(*runner_command(FAULTY))
    assert (result.returncode, result.summary["exit_code"]) == (1, 0)
    [fault] = result.summary["faults"]
    assert fault["kind"] == "missing-wait"
    assert fault["source"].endswith(f"program.mlir:{READS_THE_TILE}")


def test_a_refused_launch_fails_the_run_though_the_runner_goes_on(emulate, runner_command):
    result = emulate(*runner_command(PROGRAM), flags=["--chip=gfx950"])
    assert (result.returncode, result.summary["exit_code"]) == (1, 0)
    assert "the code is for gfx1250" in result.summary["faults"][0]["message"]


def test_a_projects_lit_tests_run_on_the_emulator(run_installed, runner_command, write, tmp_path):
    write("project/CMakeLists.txt", PROJECT)
    write("project/test/lit.cfg.py", LIT.format(scratch=str(tmp_path)))
    write("project/test/run.test", f"RUN: {process.quote(runner_command(PROGRAM))}\n")
    check = ["build-dialect", "--path=project", "--check", "--device=emulator"]
    passed = run_installed(*check)
    assert passed.returncode == 0, passed.stderr
    assert "1 launch of 1 kernel, 0 faults" in passed.stderr

    runner_command(FAULTY)
    failed = run_installed(*check)
    assert (failed.returncode, "FAULT missing-wait in corner" in failed.stderr) == (1, True)
