"""Whole kernels from Triton, on the emulator, against numpy. Each test is named for its kernel."""

import functools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rocforge


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def run(request, run_triton):
    return functools.partial(run_triton, request.node.originalname.removeprefix("test_"))


def normal(rng, shape, dtype=np.float32):
    return rng.normal(0, 2, shape).astype(dtype)


def whole(rng, shape, dtype):
    """Small whole numbers, whose sums are exact in any order."""
    return rng.integers(-4, 5, shape).astype(dtype)


def to_bfloat16(array):
    bits = array.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def test_row_statistics(run, rng):
    data = whole(rng, (3, 300), np.float32) * np.float32([[1], [2], [3]])
    _, sums, largest = run(3, data, np.zeros(3, np.float32), np.zeros(3, np.float32), 300)
    assert_array_equal(sums, data.sum(axis=1))
    assert_array_equal(largest, abs(data).max(axis=1))


def test_softmax(run, rng):
    data = normal(rng, (3, 201))
    exp = np.exp(data.astype(np.float64))
    result = run(3, data, np.zeros_like(data), 201)[1]
    assert_allclose(result, exp / exp.sum(axis=1, keepdims=True), rtol=1e-5)


def test_layer_norm(run, rng):
    data, weights = normal(rng, (3, 190), np.float16), normal(rng, 190, np.float16)
    centred = data - data.mean(axis=1, keepdims=True, dtype=np.float64)
    expected = centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-5) * weights
    result = run(3, data, weights, np.zeros_like(data), 190)[2]
    assert_allclose(result, expected, rtol=1e-3, atol=1e-6)


def test_cumulative_sum(run, rng):
    data = rng.integers(-9999, 9999, (4, 256), np.int32)
    assert_array_equal(run(1, data, np.zeros_like(data))[1], data.cumsum(axis=1))


def test_sort(run, rng):
    data = normal(rng, (2, 256))
    assert_array_equal(run(2, data)[0], -np.sort(-data))


def test_scatter_add(run, rng):
    keys, values = rng.integers(0, 50, 300, np.int32), whole(rng, 300, np.float32)
    sums, largest = np.zeros(50, np.float32), np.full(50, -9, np.float32)
    results = run(3, keys, values, sums, largest, 300)
    np.add.at(sums, keys, values)
    np.maximum.at(largest, keys, values)
    assert_array_equal(results[2:], [sums, largest])


def test_matmul(run, rng):
    a, b = whole(rng, (50, 70), np.float16), whole(rng, (70, 40), np.float16)
    result = run((2, 2), a, b, np.zeros((50, 40), np.float32), 50, 40, 70)[2]
    assert_array_equal(result, a.astype(np.float32) @ b)


def test_hash64(run, rng):
    data = rng.integers(0, 2**64, 256, np.uint64)
    mixed = [(value ^ value >> 31) * 0x2545F4914F6CDD1D % 2**64 for value in data.tolist()]
    pairs = zip(mixed, data.tolist(), strict=True)
    expected = [(m // (value % 1000 + 1) + (m << value % 32)) % 2**64 for m, value in pairs]
    assert run(1, data, np.zeros_like(data))[1].tolist() == expected


def test_tdm_rank3(run, rng):
    data = rng.integers(-9999, 9999, (3, 11, 24), np.int32)
    assert_array_equal(run((2, 2, 2), data, np.zeros_like(data), 3, 11, 24)[1], data * 2 + 1)


def test_gcd(run, rng):
    left, right = rng.integers(1, 5000, (2, 128), np.int32) * np.int32(6)
    assert_array_equal(run(1, left, right, np.zeros_like(left))[2], np.gcd(left, right))


def test_attention(run, rng):
    queries, keys, values = rng.normal(size=(3, 64, 32)).astype(np.float16)
    shares = np.tril(np.exp2(queries.astype(np.float64) @ keys.T / 4))
    result = run(2, queries, keys, values, np.zeros((64, 32), np.float32), 64)[3]
    assert_allclose(result, shares @ values / shares.sum(axis=1, keepdims=True), atol=3e-3)


def test_tdm_pipelined_matmul(run, rng):
    a, b = whole(rng, (40, 296), np.float32), whole(rng, (296, 72), np.float32)
    out = np.zeros((40, 72), np.uint16)
    result = run((2, 2), to_bfloat16(a), to_bfloat16(b), out, 40, 72, 296)[2]
    assert_array_equal(result, to_bfloat16(a @ b + 0))


def test_argmax(run, rng):
    data = rng.integers(-128, 128, (16, 64), np.int8)
    _, places, counts = run(1, data, np.zeros(16, np.int32), np.zeros(32, np.int32))
    assert_array_equal(places, data.argmax(axis=1))
    assert_array_equal(counts, np.bincount(data.ravel() & 31, minlength=32))


def test_activations(run, rng):
    data = normal(rng, 700, np.float16)
    x = data.astype(np.float64)
    gelu = x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))
    expected = gelu + 1 / (1 + np.exp(-x)) + np.log1p(abs(x)) + np.sin(x) + np.maximum(x, 0)
    assert_allclose(run(2, data, np.zeros_like(data), 700)[1], expected, rtol=2e-3, atol=1e-5)


def test_tdm_rank4_permute(run, rng):
    data = rng.integers(-9999, 9999, (2, 3, 5, 24), np.int16)
    padded = np.pad(data, ((0, 0), (0, 1), (0, 3), (0, 8)))
    expected = [padded[:, :, start : start + 4].transpose(3, 1, 2, 0) for start in (0, 4)]
    assert_array_equal(run(2, data, np.zeros((2, 32, 4, 4, 2), np.int16), 24)[1], expected)


PLACES = np.arange(128)


def zeros(*sizes):
    return [np.zeros(size, np.int32) for size in sizes]


def assert_twins(run, grid, args, expected, kind="race", **options):
    assert_array_equal(run(grid, *args, 1, **options)[-1], expected)
    with pytest.raises(rocforge.Fault, match=rf"^{kind}: (.*\n)+after .*_kernels.py:\d+"):
        run(grid, *args, 0, **options)


def test_spin_lock(run):
    assert_twins(run, 4, zeros(1, 128), 4 * PLACES + 6)


def test_stream_k(run):
    assert_twins(run, 4, zeros(4, 512, 128), 6 * PLACES + 3)


def test_look_back(run):
    assert_twins(run, 4, zeros(4, 4), [1, 2, 4, 7])


def test_producer_and_consumer(run):
    assert_twins(run, 1, [*zeros(128), 5], 10 * PLACES)


def test_specialised_warps(run, rng):
    data = whole(rng, (5, 128), np.int32)
    assert_twins(run, 1, [data, *zeros(128), 5], data.sum(axis=0), "missing-wait")


def test_trade_in_cluster(run):
    assert_twins(run, 2, zeros(256, 256), 3 * np.arange(256)[::-1] + 1, num_ctas=2)


def test_chatter(run, capsys):
    run(1, np.arange(128, dtype=np.int32), debug=True)
    lines = capsys.readouterr().out.splitlines()
    assert sorted(int(line.rpartition(" ")[2]) for line in lines) == list(range(128))
    with pytest.raises(rocforge.Fault, match=r"^trap: .*too large"):
        run(1, np.arange(400, 528, dtype=np.int32), debug=True)
