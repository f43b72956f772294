"""A program that clang compiled from HIP, under `rocforge emulate` from the installed wheel."""

import json
import signal
import subprocess

import pytest

from rocforge.devices.drop_in import api, library, properties
from rocforge.devices.drop_in.errors import Code
from rocforge.toolchain.layers import runner


def test_a_right_program_passes(emulate, calls):
    result = emulate(calls, "right")
    assert (result.returncode, result.stdout) == (0, "hello 42\n"), result.stderr
    assert result.stderr.endswith(
        "14 launches of 6 kernels, 0 faults, 0 warnings; gfx1250 emulated, not on a GPU\n"
    )


@pytest.mark.parametrize(
    ("case", "kind", "comment", "text"),
    [
        ("overrun", "out-of-bounds", "// overruns", "bytes 240 to 243 of argument 0"),
        ("overrun-and-die", "out-of-bounds", "// overruns", "which has 240"),
        ("use-after-free", "out-of-bounds", "// overruns", "which has been freed"),
        ("race", "race", "// races", "LDS"),
    ],
)
def test_a_fault_fails_the_run_at_its_source_line(
    case, kind, comment, text, emulate, calls, line_of
):
    result = emulate(calls, case)
    own_code = 128 + signal.SIGKILL if case.endswith("die") else 0
    assert (result.returncode, result.summary["exit_code"]) == (1, own_code), result.stdout
    [fault] = result.summary["faults"]
    assert fault["kind"] == kind
    assert any(
        site["source"].endswith(line_of("calls.hip", comment))
        for site in (fault, fault["other"] or fault)
    )
    assert text in fault["message"]
    assert f"FAULT {kind} in {fault['kernel']} at {fault['source']}\n" in result.stderr


def test_an_allowed_fault_is_a_warning(emulate, calls):
    result = emulate(calls, "race", flags=["--allow=race"])
    assert (result.returncode, result.summary["faults"]) == (0, [])
    assert {warning["kind"] for warning in result.summary["warnings"]} == {"race"}


def test_a_saved_launch_repeats_its_fault_alone(emulate, run_installed, calls):
    [fault] = emulate(calls, "overrun-through-table", flags=["--save-faults=a b"]).summary["faults"]
    alone = run_installed("launch", fault["saved"], "--device=emulator", "--json")
    again = json.loads(alone.stdout)["kernels"][0]["fault"]
    facts = ("kind", "source", "address", "offset")
    assert [again[name] for name in facts] == [fault[name] for name in facts]
    assert (alone.returncode, fault["offset"]) == (1, 24)


def test_wrong_calls_give_hips_errors_and_are_shown(emulate, calls):
    result = emulate(calls, "errors")
    assert result.returncode == 0, result.stdout
    refused = [warning["message"].split()[0] for warning in result.summary["warnings"]]
    assert refused == [
        "hipLaunchKernel",
        "hipMemcpy",
        "hipMalloc",
        "hipFree",
        "hipLaunchCooperativeKernel",
    ]


def test_a_call_that_is_missing_fails_by_name(emulate, calls):
    result = emulate(calls, "unsupported")
    assert (result.returncode, result.summary["exit_code"]) == (1, 0)
    assert "does not implement hipIpcGetMemHandle" in result.summary["faults"][0]["message"]


def test_code_for_another_chip_is_refused_with_the_way_out(emulate, calls):
    result = emulate(calls, "right", flags=["--chip=gfx950"])
    assert result.returncode == 3
    assert "the code is for gfx1250, but the GPU is a gfx950" in result.stderr


def test_threads_and_forks_work_in_a_scrubbed_environment(emulate, calls):
    scrubbed = 'exec env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$0" threads-and-forks'
    result = emulate("sh", "-c", scrubbed, calls)
    assert (result.returncode, result.summary["launches"]) == (0, 60), result.stdout


def test_a_real_hip_that_a_program_would_find_first_is_hidden(emulate, calls, forge, tmp_path):
    real = runner.debians_hip(forge)
    (tmp_path / "rocm").symlink_to(real.include.parent)  # a folder in the store is no user's
    first = f'LD_LIBRARY_PATH={real.library.parent} exec "$0" right'
    result = emulate("sh", "-c", first, calls, ROCM_PATH=tmp_path / "rocm")
    assert (result.returncode, result.stdout) == (0, "hello 42\n"), result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_an_endless_launch(number, installed, environment, calls, tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [installed, "emulate", "--", calls, "endless"]
    environment["TMPDIR"] = str(tmp_path)
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as running:
        assert running.stdout.readline() == "begun\n"
        running.send_signal(number)
        # The pipes close only when the program, the server and the worker have all ended.
        output, errors = running.communicate(timeout=120)
    if number == signal.SIGKILL:
        assert "HIP has no GPU, as the emulator has ended" in errors
        return
    assert (running.returncode, list(tmp_path.iterdir())) == (128 + number, [])
    assert "0 faults" in errors
    assert ("the launch was interrupted" in output) == (number == signal.SIGINT)


def test_the_numbers_are_those_of_hips_headers(compile_hip, emulate, write):
    facts = [f"{code.name} == {code.value}" for code in Code]
    facts += [f"sizeof about == {properties.STRUCT_BYTES}", '!strcmp(about.gcnArchName, "gfx1250")']
    for name, each in properties.numbers_of("gfx1250").items():
        facts += [f"about.{name} == {each.value}", f"sizeof about.{name} == {each.size}"]
    attributes = {"WarpSize": 32, "MultiprocessorCount": 32, "MaxSharedMemoryPerBlock": 320 << 10}
    attributes |= {"CooperativeLaunch": 1, "ComputeCapabilityMinor": 5, "MaxGridDimY": 65535}
    facts += [f"ask(hipDeviceAttribute{name}) == {value}" for name, value in attributes.items()]
    source = f"""
        #include <hip/hip_runtime_api.h>
        #include <stdio.h>
        #include <string.h>
        int ask(hipDeviceAttribute_t a) {{ int n; hipDeviceGetAttribute(&n, a, 0); return n; }}
        #define SHOW_UNLESS(fact) if (!(fact)) puts(#fact);
        int main() {{
          hipDeviceProp_t about;
          hipGetDeviceProperties(&about, 0);
          {" ".join(f"SHOW_UNLESS({fact})" for fact in facts)}
        }}
    """
    result = emulate(compile_hip(write("numbers.hip", source), "--offload-host-only"))
    assert (result.returncode, result.stdout) == (0, "")


def test_every_function_that_is_implemented_is_exported():
    assert set(api.table.FUNCTIONS) - set(library.functions()) == set()
