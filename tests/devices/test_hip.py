"""The HIP device and MLIR's ROCm runner, against a stand-in libamdhip64. No GPU takes part."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rocforge
from rocforge.core import process
from rocforge.core.errors import BuildError
from rocforge.core.settings import Settings
from rocforge.devices.choice import Request, hip_problem
from rocforge.devices.interface import Skipped, UnusableDeviceError
from rocforge.kernels.compile import KernelTools
from rocforge.store.forge import Forge
from rocforge.workflows.smoke import run_smoke, select

GFX1250, GFX942 = 120500, 90402
KERNEL = """
typedef struct { char first; int step; } Line;
kernel void fill(global long *out, global ulong *address, Line line) {
  int n = __builtin_amdgcn_workgroup_id_y() * 3 + __builtin_amdgcn_workitem_id_x();
  out[n] += line.first + n * line.step;
  *address = (ulong)out;
}
"""


@pytest.fixture
def fill(compile_opencl, stand_in, machine):
    machine(GFX1250)

    def fill(out=None, **options):
        out = np.ones(6, np.int64) if out is None else out
        args = [out, np.zeros(1, np.uint64), np.int32([5, 10]).tobytes()]
        return rocforge.launch(compile_opencl(KERNEL), "fill", (1, 2), 3, args, **options)

    return fill


@pytest.fixture
def smoke(stand_in, toolchain, dialect):
    tools = KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)
    return lambda kernels, request: run_smoke(Forge(Settings.load()), kernels, tools, request)


def test_a_launch_goes_to_the_gpu_of_its_chip(fill, stand_in, machine):
    machine(GFX942, GFX1250)
    assert fill()[0].tolist() == [6, 16, 26, 36, 46, 56]
    assert stand_in() == ["hipSetDevice 4", "hipModuleLaunchKernel fill"]


def test_a_buffer_can_straddle_4_gib_where_there_is_room(fill, monkeypatch):
    out = rocforge.Buffer("out", np.zeros(6, np.int64), straddle_4gib=16)
    result, address = fill(out)
    assert (result.tolist(), (int(address[0]) + 16) % 2**32) == ([5, 15, 25, 35, 45, 55], 0)
    monkeypatch.setenv("STAND_IN_MISBEHAVE", "little-memory")
    with pytest.raises(Skipped, match="no 4 GiB to spare"):
        fill(out)


def test_a_kernel_that_fails_on_the_gpu_gives_hips_error(fill):
    with pytest.raises(BuildError, match="hipDeviceSynchronize gave hipErrorIllegalAddress"):
        fill(np.zeros(2, np.int64))


def test_a_crash_in_hip_is_a_failure(fill, monkeypatch):
    monkeypatch.setenv("STAND_IN_MISBEHAVE", "abort")
    with pytest.raises(BuildError, match="killed by signal 6"):
        fill()


def test_a_hip_that_does_not_load_is_no_reason_to_emulate(fill, write, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(write("rocm/lib/libamdhip64.so", "").parent.parent))
    with pytest.raises(UnusableDeviceError, match=r"libamdhip64\.so"):
        fill()


def test_a_gpu_that_hip_cannot_use_ends_a_smoke_run(smoke, machine, monkeypatch):
    machine(GFX1250)
    monkeypatch.setenv("STAND_IN_MISBEHAVE", "no-device")
    with pytest.raises(UnusableDeviceError, match="hipInit gave hipErrorNoDevice"):
        smoke(select([]), Request())


def test_a_hang_that_ignores_sigterm_is_killed_and_the_rest_go_on(smoke, machine, monkeypatch):
    machine(GFX1250)
    hung, other = select(["block-grid-dims", "tdm-copy-2d"])
    monkeypatch.setenv("STAND_IN_MISBEHAVE", f"hang-in-{hung.launch.kernel}")
    first, second = smoke([hung, other], Request("hip", timeout=10)).results
    assert (first.status, first.detail[:5]) == ("fail", "hang:")
    assert (second.status, second.device, second.emulated) == ("pass", "hip", False)


def test_a_run_in_which_every_kernel_is_skipped_fails(smoke, machine, stand_in):
    machine(GFX1250)
    (kernel,) = select(["tdm-copy-2d"])
    faulting = replace(kernel, launch=replace(kernel.launch, expect_fault="deadlock"))
    report = smoke([faulting], Request("hip"))
    assert (report.results[0].status, report.ok, stand_in()) == ("skip", False, [])


def test_a_launcher_needs_no_gpu_and_its_results_are_emulated(smoke, machine):
    kernels = select(["tdm-gemm", "tdm-kloop-carry", "tdm-kloop-no-carry"])
    report = smoke(kernels, Request("hip", launcher="env 'A B=c' nice"))
    *passed, faulting = json.loads(report.as_json())["kernels"]
    assert [(k["status"], k["device"], k["emulated"]) for k in passed] == 2 * [
        ("pass", "hip", True)
    ]
    assert faulting["status"] == "skip"
    assert "not on a GPU" in report.as_text()


def test_a_launcher_that_exits_0_with_no_result_is_a_failure(fill):
    with pytest.raises(BuildError, match="exited 0 with no result"):
        fill(launcher="true")


def test_mlir_runner_launches_a_tdm_kernel_through_the_rocm_runner(
    toolchain, dialect, stand_in, stand_in_rocm
):
    libraries = [
        f"--shared-libs={toolchain.prefix}/lib/libmlir_{n}.so"
        for n in ("rocm_runtime", "runner_utils")
    ]
    lowering = ["--gpu-async-region", "--gpu-to-llvm", "--reconcile-unrealized-casts"]
    stages = [
        [dialect / "bin/tdm-opt", "--tdm-to-binary"],
        [toolchain.tool("mlir-opt"), *lowering],
        [toolchain.tool("mlir-runner"), "--entry-point-result=void", *libraries],
    ]
    env = {"ROCM_PATH": str(toolchain.toolkit), "LD_LIBRARY_PATH": str(stand_in_rocm / "lib")}
    text = Path(__file__).with_name("host_program.mlir").read_text()
    for stage in stages:
        result = process.run(stage, stdin=[text.encode()], env=env)
        text = result.stdout
    assert result.stderr == ""
    assert json.loads(text.partition("data =")[2]) == [[8, 9, 10, 0], [13, 14, 15, 0], [0, 0, 0, 0]]
    assert "hipModuleLaunchKernel corner" in stand_in()


def test_a_probe_tells_whether_hip_can_use_a_gpu(stand_in):
    assert hip_problem(Settings.load(), "0000:04:00.0") == ""
    assert "does not see the GPU" in hip_problem(Settings.load(), "nowhere")


def test_arrays_that_overlap_share_one_allocation(compile_opencl, stand_in, machine):
    machine(GFX1250)
    code = compile_opencl("kernel void two(global int *a, global int *b) { *a = 7; b[1] = 9; }")
    whole = np.zeros(4, np.int32)
    first, second = rocforge.launch(code, "two", 1, 1, [whole[:3], whole[1:]], device="hip")
    assert (first.tolist(), second.tolist()) == ([7, 0, 9], [0, 9, 0])


def test_a_cluster_size_reaches_hip(compile_opencl, stand_in, machine):
    machine(GFX1250)
    code = compile_opencl(
        "kernel void mark(global int *out) { out[__builtin_amdgcn_cluster_workgroup_id_y()] = 7; }"
    )
    (out,) = rocforge.launch(code, "mark", (1, 2), 1, [np.zeros(3, np.int32)], cluster=(1, 2))
    assert out.tolist() == [7, 7, 0]
    assert "hipDrvLaunchKernelEx" in stand_in()
