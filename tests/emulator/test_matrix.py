"""WMMA against numpy, on small integers that every format holds exactly."""

import re

import numpy as np
import pytest

from rocforge.emulator.isa import matrix

# The codes of 0, 1, 2 and 3.
MINIFLOATS = {"fp8": [0, 0x38, 0x40, 0x44], "bf8": [0, 0x3C, 0x40, 0x42]}
LANE = np.arange(32)[:, None]


def to_registers(values, t):
    """`values` has a row of elements for each lane."""
    if t == "fp4":
        codes = np.take([0, 2, 4, 5], abs(values)) | 8 * (values < 0)
        elements = (codes[:, ::2] | codes[:, 1::2] << 4).astype(np.uint8)
    elif t in MINIFLOATS:
        elements = (np.take(MINIFLOATS[t], abs(values)) | 0x80 * (values < 0)).astype(np.uint8)
    elif t == "bf16":
        elements = values.astype(np.float32, order="C").view(np.uint16)[:, 1::2]
    else:
        elements = values.astype({"f16": "f2", "f32": "f4", "i32": "i4", "iu8": "i1"}[t])
    return np.ascontiguousarray(elements).view(np.uint32).T


def factor(tile, t):
    """Runs of up to 8 along K go to the two halves of the wave in turn."""
    j = np.arange(tile.shape[1] // 2)
    run = min(len(j), 8)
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
        ("neg_lo:[1,0,0]", lambda a, b, c: c - a @ b),
        ("neg_lo:[1,1,0]", lambda a, b, c: a @ b + c),
    ],
)
def test_signs(bench, modifiers, expect):
    check(bench, "v_wmma_f32_16x16x32_f16", modifiers, expect)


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
