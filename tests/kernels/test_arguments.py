"""What `rocforge.launch` makes of arrays and numbers."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rocforge
from rocforge.core import process
from rocforge.kernels import placing

KERNELS = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef int Count;
kernel void two(global int *a, global int *b) { a[1] = 7; b[0] = a[2] + 100; }
kernel void numbers(global double *out, float f, double d, half h, int i, uint u, Count c) {
  out[0] = f, out[1] = d, out[2] = h, out[3] = i, out[4] = u, out[5] = c;
}
kernel void pair(global float2 *out, float2 value) { *out = value; }
"""
HIP = """
template <class A, class B> struct Pair { A a; B b; };
template <class T> __attribute__((global))
void put(float *out, Pair<int, int> unused, T value, _Float16 half, __bf16 brain) {
  out[0] = value, out[1] = half, out[2] = brain;
}
template __attribute__((global)) void put(float *, Pair<int, int>, float, _Float16, __bf16);
"""


@pytest.fixture
def launch(compile_opencl):
    code = compile_opencl(KERNELS)
    return lambda name, *args: rocforge.launch(code, name, 1, 1, args, device="emulator")


def test_arrays_that_overlap_stay_overlapped(launch):
    whole = np.arange(8, dtype=np.int32)
    first, second = launch("two", whole[:4], whole[3:].reshape(1, 5))
    assert (first.tolist(), second.tolist()) == ([0, 7, 2, 102], [[102, 4, 5, 6, 7]])
    assert whole.tolist() == list(range(8))
    placed = rocforge.Buffer("b", whole[1:], straddle_4gib=4)
    assert launch("two", whole, placed)[0][:3].tolist() == [0, 102, 2]


def test_neighbours_keep_their_own_bounds(launch):
    whole = np.zeros(8, np.int32)
    with pytest.raises(rocforge.Fault, match="argument 0"):
        launch("two", whole[:2], whole[2:])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.slices(12), min_size=1, max_size=4))
def test_a_store_through_one_view_shows_in_the_others_as_on_the_host(slices):
    host = np.arange(12, dtype=np.int16)
    placed = placing.place({n: placing.Strided(f"{n}", host[s]) for n, s in enumerate(slices)})
    device = {each.memory: each.memory.initial.copy() for each in placed.values()}
    views = [each.within(device[each.memory]) for each in placed.values()]
    for view, part in zip(views, slices, strict=True):
        view += 100
        host[part] += 100
    assert [view.tolist() for view in views] == [host[part].tolist() for part in slices]


@pytest.mark.parametrize("view", [lambda m: m.T, lambda m: m[:, 1:], lambda m: m[::-1]])
def test_a_view_whose_strides_a_pointer_would_lose_is_refused(launch, view):
    strided, other = view(np.zeros((4, 4), np.int32)), np.zeros(1, np.int32)
    for arg in (strided, rocforge.Buffer("a", strided)):
        with pytest.raises(rocforge.RocforgeError, match="argument 0 is not contiguous"):
            launch("two", arg, other)


def test_a_number_takes_the_recorded_type(launch):
    (out,) = launch("numbers", np.zeros(6), 2, -3, 4, -5.0, 2**32 - 1, 6)
    assert out.tolist() == [2, -3, 4, -5, 2**32 - 1, 6]


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (0, 1.0, r"is double\*, but was given the number"),
        (1, 1e39, "is float, and cannot hold"),
        (2, np.zeros(1), "is double, but was given an array"),
        (3, 70000, "is half, and cannot hold"),
        (4, 2.5, "is int, and cannot hold"),
        (4, float("nan"), "is int, and cannot hold"),
        (4, 2**31, "is int, and cannot hold"),
        (5, -1, "is uint, and cannot hold"),
    ],
)
def test_a_value_that_the_type_cannot_hold_is_refused(launch, position, value, message):
    args = [np.zeros(6), 1, 1, 1, 1, 1, 1]
    args[position] = value
    with pytest.raises(rocforge.RocforgeError, match=message):
        launch("numbers", *args)


def test_a_number_is_no_vector(launch):
    with pytest.raises(rocforge.RocforgeError, match="is float2"):
        launch("pair", np.zeros(2, np.float32), 1.0)


def test_the_name_of_a_hip_kernel_records_its_types(toolchain, write, tmp_path):
    device = ["--offload-arch=gfx1250", "--offload-device-only", "--no-gpu-bundle-output"]
    bare = ["-nogpulib", "-nogpuinc", "-O2", write("put.hip", HIP), "-o", tmp_path / "put.hsaco"]
    process.run([toolchain.tool("clang"), *device, *bare])
    name, args = "_Z3putIfEvPf4PairIiiET_DF16_DF16b", [np.zeros(3, np.float32), bytes(8), 2, 3, 1.5]
    (out,) = rocforge.launch(tmp_path / "put.hsaco", name, 1, 1, args, device="emulator")
    assert out.tolist() == [2, 3, 1.5]


def test_a_buffers_expectation_is_checked(launch):
    zeros = np.zeros(4, np.int32)
    launch("two", zeros, rocforge.Buffer("b", np.int32([0]), np.int32([100])))
    with pytest.raises(rocforge.RocforgeError, match=r"b: 1 of 1 .* is 100 and not 5"):
        launch("two", zeros, rocforge.Buffer("b", np.int32([0]), np.int32([5])))


def test_narrow_floats_come_back_in_their_type(launch):
    data = np.ones(8, ml_dtypes.bfloat16)
    result = launch("two", data, np.zeros(1, np.int32))[0]
    assert (result.dtype, float(result[0])) == (data.dtype, 1)


def test_a_lack_of_memory_is_an_error_of_ours(launch):
    vast = np.lib.stride_tricks.as_strided(np.zeros(1, np.int32), (2**58,), (4,))
    with pytest.raises(rocforge.RocforgeError, match="memory ran out"):
        launch("two", vast, vast)
