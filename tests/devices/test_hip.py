"""The HIP device, against the drop-in libamdhip64. No GPU takes part."""

import json
import shlex
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

import rocforge
from rocforge.core.errors import BuildError, UsageError
from rocforge.core.settings import Settings
from rocforge.devices.choice import Request, hip_problem
from rocforge.devices.interface import Skipped, UnusableDeviceError
from rocforge.inputs import recipes
from rocforge.kernels.compile import KernelTools
from rocforge.store.forge import Forge
from rocforge.workflows import emulate, launch_file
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


@pytest.fixture(scope="module")
def gpu(forge):
    with emulate.emulated_gpu(forge, recipes.load(), emulate.Request()) as started:
        yield started


@pytest.fixture
def drop_in(gpu, monkeypatch):
    """Makes the drop-in the user's HIP. Its GPU is on bus 3."""
    monkeypatch.setenv("ROCM_PATH", str(gpu.folder))


@pytest.fixture
def fill(compile_opencl, drop_in, machine):
    machine(GFX1250)

    def fill(out=None, **options):
        out = np.ones(6, np.int64) if out is None else out
        args = [out, np.zeros(1, np.uint64), np.int32([5, 10]).tobytes()]
        return rocforge.launch(compile_opencl(KERNEL), "fill", (1, 2), 3, args, **options)

    return fill


@pytest.fixture
def smoke(drop_in, toolchain, dialect):
    tools = KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)
    return lambda kernels, request: run_smoke(Forge(Settings.load()), kernels, tools, request)


def test_a_launch_goes_to_the_gpu_of_its_chip(fill, machine):
    machine(GFX1250, GFX942)
    assert fill()[0].tolist() == [6, 16, 26, 36, 46, 56]
    machine(GFX942, GFX1250)
    with pytest.raises(UnusableDeviceError, match="does not see the GPU at 0000:04:"):
        fill()


def test_a_buffer_can_straddle_4_gib_where_there_is_room(fill):
    out = rocforge.Buffer("out", np.zeros(6, np.int64), straddle_4gib=16)
    result, address = fill(out)
    assert (result.tolist(), (int(address[0]) + 16) % 2**32) == ([5, 15, 25, 35, 45, 55], 0)
    small = ["prlimit", f"--as={4 << 30}", sys.executable, "-m", "rocforge", "emulate", "--"]
    with pytest.raises(Skipped, match="no 4 GiB to spare"):
        fill(out, launcher=shlex.join(small))


def test_a_kernel_that_fails_on_the_gpu_gives_hips_error(fill):
    with pytest.raises(BuildError, match="gave hipErrorIllegalAddress"):
        fill(np.zeros(2, np.int64))


def test_a_crash_is_a_failure(fill):
    with pytest.raises(BuildError, match="killed by signal 6"):
        fill(launcher="sh -c 'kill -ABRT $$'")


def test_a_hip_that_does_not_load_is_no_reason_to_emulate(fill, write, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(write("rocm/lib/libamdhip64.so", "").parent.parent))
    with pytest.raises(UnusableDeviceError, match=r"libamdhip64\.so"):
        fill()


def test_a_gpu_that_hip_cannot_use_ends_a_smoke_run(smoke, machine, gpu, tmp_path, monkeypatch):
    machine(GFX1250)
    shutil.copytree(gpu.folder / "lib", tmp_path / "alone/lib", symlinks=True)
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "alone"))
    with pytest.raises(UnusableDeviceError, match="hipInit gave hipErrorNoDevice"):
        smoke(select([]), Request())


def test_a_hang_that_ignores_sigterm_is_killed_and_the_rest_go_on(smoke, machine):
    machine(GFX1250)
    hung, other = select(["block-grid-dims", "tdm-copy-2d"])
    hang = 'grep -q "$0" "$4/request.json" && trap "" TERM && sleep 600; exec "$@"'
    launcher = shlex.join(["sh", "-c", hang, hung.launch.kernel])
    first, second = smoke([hung, other], Request("hip", launcher, timeout=10)).results
    assert (first.status, first.detail[:5]) == ("fail", "hang:")
    assert (second.status, second.device) == ("pass", "hip")


def test_a_run_in_which_every_kernel_is_skipped_fails(smoke, machine):
    machine(GFX1250)
    (kernel,) = select(["tdm-copy-2d"])
    faulting = replace(kernel, launch=replace(kernel.launch, expect_fault="deadlock"))
    report = smoke([faulting], Request("hip"))
    assert (report.results[0].status, report.ok) == ("skip", False)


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


def test_a_gpus_results_are_not_marked_as_emulated(smoke, machine):
    machine(GFX1250)
    (result,) = smoke(select(["tdm-copy-2d"]), Request()).results
    assert (result.status, result.device, result.emulated) == ("pass", "hip", False)


def test_a_probe_tells_whether_hip_can_use_a_gpu(drop_in):
    assert hip_problem(Settings.load(), "0000:03:00.0") == ""
    assert "does not see the GPU" in hip_problem(Settings.load(), "nowhere")


def test_arrays_that_overlap_share_one_allocation(compile_opencl, drop_in, machine):
    machine(GFX1250)
    code = compile_opencl("kernel void two(global int *a, global int *b) { *a = 7; b[1] = 9; }")
    whole = np.zeros(4, np.int32)
    first, second = rocforge.launch(code, "two", 1, 1, [whole[:3], whole[1:]], device="hip")
    assert (first.tolist(), second.tolist()) == ([7, 0, 9], [0, 9, 0])


def test_a_cluster_size_reaches_hip(compile_opencl, drop_in, machine):
    machine(GFX1250)
    code = compile_opencl(
        "kernel void mark(global int *out) { out[__builtin_amdgcn_cluster_workgroup_id_y()] = 7; }"
    )
    (out,) = rocforge.launch(code, "mark", (1, 2), 1, [np.zeros(3, np.int32)], cluster=(1, 2))
    assert out.tolist() == [7, 7, 0]


POINTERS = """
typedef struct { int n; global int *global *table; } Rows;
global int added;
kernel void add(Rows rows, global int *last) { rows.table[rows.n][1] += added++; *last = 9; }
"""
POINTERS_FILE = """
code_object: add.hsaco
kernel: add
grid: [1]
block: [1]
cooperative: true
args:
  - {bytes: 01000000 00000000 0000000000000000, pointers: {8: table}}
  - {pointer: data, offset: 12}
buffers:
  table: {buffer: table.npy, expect: table.npy, pointers: {0: data, 8: data}}
  data: {buffer: data.npy, expect: sums.npy}
globals:
  added: {buffer: five.npy, expect: six.npy}
"""


@pytest.mark.parametrize("device", ["hip", "emulator"])
def test_a_launch_file_has_pointers_in_structs_and_buffers(
    device, compile_opencl, drop_in, machine, write, tmp_path
):
    machine(GFX1250)
    write("add.hsaco", compile_opencl(POINTERS))
    arrays = {"data": [1, 2, 3, 4], "sums": [1, 2, 8, 9], "five": [5], "six": [6]}
    for name, values in {**arrays, "table": [0, 0, 4, 0]}.items():
        np.save(tmp_path / name, np.int32(values))
    file, out = write("launch.yaml", POINTERS_FILE), str(tmp_path / "out")
    report = launch_file.launch(Forge(Settings.load()), recipes.load(), file, Request(device), out)
    assert (report.ok, report.results[0].compared) == (True, 3), report.as_text()
    assert np.load(tmp_path / "out/added.npy").tolist() == [6]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("{8: table}", "{9: table}", "at byte 9 overlaps another, or is not within 16 bytes"),
        ("{0: data, 8:", "{4: data, 8:", "at byte 8 overlaps another"),
        ("pointer: data", "pointer: date", "no buffer named date"),
        ("pointer: data", "i64: 0", "offset goes with pointer"),
        ("  added:", "  adder:", "the code has no global adder"),
        ("five.npy, expect: six.npy", "data.npy", "added has 4 bytes, not 16"),
    ],
)
def test_a_wrong_pointer_or_global_is_refused(
    right, wrong, message, compile_opencl, write, tmp_path
):
    write("add.hsaco", compile_opencl(POINTERS))
    for name, size in {"data": 4, "sums": 4, "table": 4, "five": 1, "six": 1}.items():
        np.save(tmp_path / name, np.zeros(size, np.int32))
    file = write("launch.yaml", POINTERS_FILE.replace(right, wrong))
    with pytest.raises(UsageError, match=message):
        launch_file.needs(recipes.load(), file, Request(), "", "")
