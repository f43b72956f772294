"""WMMA against numpy, on small integers that every format holds exactly."""

import re

import numpy as np
import pytest

from rocforge.emulator.isa import matrix
from rocforge.gpu.faults import Fault

# The codes of 0, 1, 2 and 3.
MINIFLOATS = {"fp8": [0, 0x38, 0x40, 0x44], "bf8": [0, 0x3C, 0x40, 0x42]}
SIX_BITS = {"fp6": [0, 0x08, 0x10, 0x14], "bf6": [0, 0x0C, 0x10, 0x12]}
LANE = np.arange(32)[:, None]


def to_registers(values, t):
    """`values` has a row of elements for each lane."""
    if t == "fp4":
        codes = np.take([0, 2, 4, 5], abs(values)) | 8 * (values < 0)
        elements = (codes[:, ::2] | codes[:, 1::2] << 4).astype(np.uint8)
    elif t in SIX_BITS:
        codes = np.take(SIX_BITS[t], abs(values)) | 32 * (values < 0)
        bits = (codes[..., None] >> np.arange(6) & 1).reshape(32, -1)
        elements = np.packbits(bits.astype(np.uint8), axis=1, bitorder="little")
    elif t in MINIFLOATS:
        elements = (np.take(MINIFLOATS[t], abs(values)) | 0x80 * (values < 0)).astype(np.uint8)
    elif t == "bf16":
        elements = values.astype(np.float32, order="C").view(np.uint16)[:, 1::2]
    else:
        elements = values.astype({"f16": "f2", "f32": "f4", "i32": "i4", "iu8": "i1"}[t])
    return np.ascontiguousarray(elements).view(np.uint32).T


def factor(tile, t, run=8):
    """Runs along K go to the two halves of the wave in turn."""
    j = np.arange(tile.shape[1] // 2)
    run = min(len(j), run)
    return to_registers(tile[LANE % 16, 2 * run * (j // run) + run * (LANE // 16) + j % run], t)


def accumulator(tile, t):
    return to_registers(tile[8 * (LANE // 16) + np.arange(8), LANE % 16], t)


def check(bench, mnemonic, modifiers, expect, constant=None):
    result, depth, *types = re.fullmatch(r"v_wmma_(\w+?)_16x16x(\d+)_(\w+)", mnemonic).groups()
    d_type, c_type = ("bf16", "f32") if result == "bf16f32" else (result, result)
    a_type, b_type = (types[0].split("_") * 2)[:2]
    rng = np.random.default_rng(0)
    a, b = rng.integers(-3, 4, (2, 16, int(depth)))
    c = rng.integers(-9, 10, (16, 16))
    d = accumulator(expect(a, b.T, c), d_type)
    operands = [f"v[0:{len(d) - 1}]"]
    for n, rows in enumerate([factor(a, a_type), factor(b, b_type), accumulator(c, c_type)], 1):
        bench.wave.vgpr[20 * n : 20 * n + len(rows)] = rows
        operands.append(f"v[{20 * n}:{20 * n + len(rows) - 1}]")
    bench.run(f"{mnemonic} {', '.join(operands[:3])}, {constant or operands[3]} {modifiers}")
    np.testing.assert_array_equal(bench.wave.vgpr[: len(d)], d)


@pytest.mark.parametrize("mnemonic", [name for name in matrix.TABLE if "_iu8" not in name])
def test_product(bench, mnemonic):
    check(bench, mnemonic, "matrix_a_reuse", lambda a, b, c: a @ b + c)


@pytest.mark.parametrize(
    ("modifiers", "expect"),
    [
        ("neg_lo:[0,0,1]", lambda a, b, c: a @ b - c),
        ("neg_hi:[0,0,1]", lambda a, b, c: a @ b + abs(c)),
        ("neg_lo:[0,0,1] neg_hi:[0,0,1]", lambda a, b, c: a @ b - abs(c)),
    ],
)
def test_signs(bench, modifiers, expect):
    check(bench, "v_wmma_f32_16x16x32_f16", modifiers, expect)


@pytest.mark.parametrize("modifiers", ["neg_lo:[1,0,0]", "neg_lo:[1,1,0]", "neg_hi:[0,1,0]"])
def test_a_float_product_cannot_negate_its_factors(bench, modifiers):
    with pytest.raises(Fault, match=r"erratum: .*cannot negate"):
        check(bench, "v_wmma_f32_16x16x32_f16", modifiers, lambda a, b, c: c)


def test_every_lane_is_written_whatever_exec_is(bench):
    bench["exec_lo"] = 1
    check(bench, "v_wmma_f32_16x16x32_f16", "", lambda a, b, c: a @ b + c)
    assert "inactive lanes" in str(*bench.warnings)


@pytest.mark.parametrize("mnemonic", matrix.SPARSE)
def test_sparse_product(bench, mnemonic):
    result, depth, types = re.fullmatch(r"v_swmmac_(\w+?)_16x16x(\d+)_(\w+)", mnemonic).groups()
    d_type, c_type = ("bf16", "f32") if result == "bf16f32" else (result, result)
    (a_type, b_type), depth = (types.split("_") * 2)[:2], int(depth)
    rng = np.random.default_rng(0)
    stored, b = rng.integers(-3, 4, (16, depth // 2)), rng.integers(-3, 4, (16, depth))
    places = np.sort(rng.random((16, depth // 4, 4)).argsort()[..., :2]).reshape(16, -1)
    a, c = np.zeros_like(b), rng.integers(-9, 10, (16, 16))
    np.put_along_axis(a, np.arange(depth // 2) // 2 * 4 + places, stored, axis=1)
    indices = (places.reshape(16, -1, 16) << 2 * np.arange(16)).sum(axis=2).T.reshape(-1, 32)
    sources = [factor(stored, a_type, depth // 8), factor(b, b_type, 16), indices]
    operands = []
    for n, rows in enumerate([accumulator(c, c_type), *sources]):
        bench.wave.vgpr[20 * n : 20 * n + len(rows)] = rows
        operands.append(f"v[{20 * n}:{20 * n + len(rows) - 1}]")
    bench.run(f"{mnemonic} {', '.join(operands)}" + " neg_lo:[1,1,0]" * (types == "iu8"))
    d = accumulator(a @ b.T + c, d_type)
    np.testing.assert_array_equal(bench.wave.vgpr[: len(d)], d)


@pytest.mark.parametrize("result", ["f16", "f32"])
def test_a_constant_addend(bench, result):
    check(bench, f"v_wmma_{result}_16x16x32_f16", "", lambda a, b, c: a @ b + 1, constant="1.0")


@pytest.mark.parametrize(
    ("modifiers", "expect"),
    [
        ("neg_lo:[1,1,0]", lambda a, b, c: a @ b + c),
        ("neg_lo:[1,0,0]", lambda a, b, c: a @ (b % 256) + c),
        ("", lambda a, b, c: (a % 256) @ (b % 256) + c),
    ],
)
def test_integers(bench, modifiers, expect):
    check(bench, "v_wmma_i32_16x16x64_iu8", modifiers, expect)
