"""Whole kernels from clang, on the emulator, against numpy. Each test is named for its file."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rocforge


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def run(request, compile_opencl):
    name = request.node.originalname.removeprefix("test_")
    code = compile_opencl(Path(__file__).with_name("clang") / f"{name}.cl")
    return lambda grid, block, *args: rocforge.launch(
        code, name, grid, block, args, device="emulator"
    )


def test_wave_reduce(run, rng):
    data = rng.integers(-1000, 1000, (3, 333), np.int32)
    assert_array_equal(run(3, 128, data, np.zeros(3, np.int32), 333)[1], data.sum(axis=1))


def test_softmax(run, rng):
    data = rng.normal(0, 9, (3, 77)).astype(np.float32)
    exp = np.exp(data - data.max(axis=1, keepdims=True).astype(np.float64))
    result = run(3, 32, data, np.zeros_like(data), 77)[1]
    assert_allclose(result, exp / exp.sum(axis=1, keepdims=True), rtol=1e-5)


def test_scan(run, rng):
    data = rng.integers(-(2**50), 2**50, (2, 200))
    assert_array_equal(run(2, 200, data, np.zeros_like(data))[1], data.cumsum(axis=1))


def test_bitonic_sort(run, rng):
    data = rng.normal(size=(2, 128)).astype(np.float32)
    assert_array_equal(run(2, 128, data)[0], np.sort(data))


def test_histogram(run, rng):
    data = rng.integers(0, 256, 1000, np.uint8)
    counts = run(3, 64, data, np.zeros(64, np.uint32), 1000)[1]
    assert_array_equal(counts, np.bincount(data // 4, minlength=64))


def test_collatz(run, rng):
    def path(value):
        return [1] if value == 1 else [value, *path(3 * value + 1 if value % 2 else value // 2)]

    starts = rng.integers(1, 2**34, 50, np.uint64)
    _, peaks, lengths = run(1, 50, starts, np.zeros_like(starts), np.zeros(50, np.uint16))
    paths = [path(start) for start in starts.tolist()]
    assert peaks.tolist() == list(map(max, paths))
    assert lengths.tolist() == [len(steps) - 1 for steps in paths]


def test_half_axpy(run, rng):
    x, y = rng.normal(size=(2, 64, 4)).astype(np.float16)
    _, result, dots = run(2, 32, x, y, np.zeros(64, np.float32), np.float16(1.5))
    expected = (1.5 * x.astype(np.float64) + y).astype(np.float16)
    expected[:, 3] /= np.float16(-4)
    assert_array_equal(result, expected)
    wide = expected.astype(np.float64)
    assert_array_equal(dots, (wide[:, 0] * wide[:, 1] + wide[:, 2]).astype(np.float32))


def test_spills(run, rng):
    data = rng.integers(0, 2**32, (80, 64), np.uint32)
    hashes = np.zeros(64, np.uint32)
    for row in data[::-1]:
        hashes = hashes * np.uint32(31) + row
    expected = hashes + hashes % np.uint32(300) * np.arange(64, dtype=np.uint32)
    assert_array_equal(run(1, 64, data, np.zeros(64, np.uint32))[1], expected)


def test_tdm_rank5(run, rng):
    tensor = rng.integers(1, 1000, (3, 3, 2, 5, 10), np.int32)
    tile = run(1, 64, tensor, np.full((2, 3, 2, 4, 8), -1, np.int32))[1]
    assert_array_equal(tile, np.pad(tensor, (0, 8))[1:3, 1:4, 0:2, 2:6, 4:12])


def test_tdm_gather(run, rng):
    table = rng.integers(1, 1000, (40, 16), np.int32)
    rows = np.array([5, 39, 0, 5, 17, 2, 30, 8, 1, 3, 9, 20, 38, 39, 40, 99], np.int32)
    result = run(2, 32, table, rows, np.full((16, 16), -1, np.int32))[2]
    assert_array_equal(result, np.pad(table, ((0, 60), (0, 0)))[rows])


def test_layer_norm(run, rng):
    data = rng.normal(3, 2, (40, 13))
    centred = data - data.mean(axis=1, keepdims=True)
    expected = centred / np.sqrt(data.var(axis=1, keepdims=True) + 1e-5)
    assert_allclose(run(2, 20, data, np.zeros_like(data), 13)[1], expected, rtol=0, atol=1e-13)


def test_atomics(run, rng):
    data = rng.integers(-9999, 9999, 96, np.int32)
    starts = np.array([0, 0, 0, 1], np.int32), np.zeros(2, np.int64), np.zeros(1, np.float32)
    _, words, wide, total = run(2, 48, data, *starts)
    product = (data | 1).prod(dtype=np.int32)
    assert words.tolist() == [data.min(), data.max(), np.bitwise_xor.reduce(data), product]
    assert wide.tolist() == [int(data[data % 2 == odd].sum()) << 20 for odd in (0, 1)]
    assert total[0] == data.sum()


def test_calls(run, rng):
    def weigh(values):
        return (values * np.array([3, -1, 4, -1, 5, -9, 2, 6])[values & 7]).sum()

    data = rng.integers(-99, 99, 64, np.int32)
    expected = [
        weigh(data[:n]) + weigh(data[::-1][: 64 - n]) + weigh(data[n] + np.arange(n % 5))
        for n in range(64)
    ]
    assert_array_equal(run(1, 64, data, np.zeros_like(data))[1], expected)


def test_radix_sort(run, rng):
    keys, payloads = (
        rng.integers(-128, 128, (2, 32), np.int8),
        rng.integers(-9999, 9999, (2, 32), np.int16),
    )
    order = np.argsort(keys, kind="stable")
    sorted_keys, moved = run(2, 32, keys, payloads)
    assert_array_equal(sorted_keys, np.sort(keys))
    assert_array_equal(moved, np.take_along_axis(payloads, order, axis=1))


def test_tdm_pipeline(run, rng):
    slabs = rng.integers(-99, 99, (5, 2, 2, 4, 6)).astype(np.float32)
    assert_array_equal(run(1, 128, slabs, np.zeros_like(slabs[0]), 5)[1], slabs.sum(axis=0))
