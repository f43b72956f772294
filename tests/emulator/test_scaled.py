"""Minifloats with shared scales, and the mode that makes a conversion saturate."""

import numpy as np
import pytest

from rocforge.gpu.faults import Fault

from .test_matrix import LANE, accumulator, to_registers

NARROW, WIDE = ("fp8", "bf8", "fp4"), ("f16", "bf16", "f32")
FORMATS = {"fp8": "", "bf8": "MATRIX_FMT_BF8", "fp4": "MATRIX_FMT_FP4"}
VALUES = np.random.default_rng(0).integers(-3, 4, (32, 8))


def place(bench, first, rows):
    """Fills registers, and names them."""
    bench.wave.vgpr[first : first + len(rows)] = rows
    return f"v[{first}:{first + len(rows) - 1}]"


def check(bench, mnemonic, sources, expected):
    bench.run(f"{mnemonic} {place(bench, 0, 0 * expected)}, {sources}")
    np.testing.assert_array_equal(bench.wave.vgpr[: len(expected)], expected)


@pytest.mark.parametrize("narrow", NARROW)
@pytest.mark.parametrize("wide", WIDE)
def test_conversions(bench, narrow, wide):
    small, large = to_registers(VALUES, narrow), to_registers(4 * VALUES, wide)
    check(bench, f"v_cvt_scale_pk8_{wide}_{narrow}", f"{place(bench, 20, small)}, 0x8181", large)
    five = "0x40a00000"  # scales by 4, as only its exponent counts
    check(bench, f"v_cvt_scalef32_pk8_{narrow}_{wide}", f"{place(bench, 20, large)}, {five}", small)


@pytest.mark.parametrize(
    ("narrow", "selector", "second_half"),
    [("fp8", "", 1), ("fp8", "scale_sel:8", 2), ("fp4", "", 2)],
)
def test_which_scale_a_lane_takes(bench, narrow, selector, second_half):
    bench["v30"] = 0x807F + 0x101 * np.arange(32)  # 2^lane in byte 0, and twice that in byte 1
    scales = 2.0 ** (LANE % 16) * np.where(LANE < 16, 1, second_half)
    sources = f"{place(bench, 20, to_registers(VALUES, narrow))}, v30 {selector}"
    check(bench, f"v_cvt_scale_pk8_f32_{narrow}", sources, to_registers(VALUES * scales, "f32"))


def factor(tile, t):
    run, j = 32 if t == "fp4" else 16, np.arange(64)
    return to_registers(tile[LANE % 16, 2 * run * (j // run) + run * (LANE // 16) + j % run], t)


@pytest.mark.parametrize(("a_type", "b_type"), [("fp8", "bf8"), ("fp4", "fp8"), ("fp4", "fp4")])
@pytest.mark.parametrize(("kind", "blocks"), [("", 0), ("_scale", 4), ("_scale16", 8)])
def test_wmma(bench, a_type, b_type, kind, blocks):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-3, 4, (2, 16, 128))
    sources = f"{place(bench, 20, factor(a, a_type))}, {place(bench, 40, factor(b, b_type))}, 1.0"
    if blocks:
        exponents = rng.integers(-2, 3, (32, blocks))
        scales = place(bench, 60, (127 + exponents).astype(np.uint8).view(np.uint32).T)
        sources += f", {scales}, {scales} matrix_b_scale:MATRIX_SCALE_ROW1"
        a, b = [a, b] * 2.0 ** exponents.reshape(2, 16, blocks).repeat(128 // blocks, axis=2)
    for matrix, t in {"a": a_type, "b": b_type}.items():
        sources += f" matrix_{matrix}_fmt:{FORMATS[t]}" * (t != "fp8")
    check(bench, f"v_wmma{kind}_f32_16x16x128_f8f6f4", sources, accumulator(a @ b.T + 1, "f32"))


@pytest.mark.parametrize(
    ("rest", "named"), [("v8, v9 matrix_a_fmt:MATRIX_FMT_FP6", "FP6"), ("s8, v9", "s8")]
)
def test_what_is_not_known_is_refused(bench, rest, named):
    with pytest.raises(Fault, match=named):
        bench.run(f"v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[20:35], v[40:55], 0, {rest}")


@pytest.mark.parametrize(
    ("text", "overflowed", "saturated"),
    [
        ("v_cvt_pk_fp8_f32 v0.l, v1, -v1", 0xFF7F, 0xFE7E),
        ("v_cvt_pk_bf8_f32 v0.l, v1, 0x7f800000", 0x7C7C, 0x7C7B),
        ("v_cvt_f16_f32_e32 v0.l, v1", 0x7C00, 0x7BFF),
        ("v_mul_f16_e32 v0.l, 4.0, v2.l", 0x7C00, 0x7BFF),
    ],
)
def test_the_mode_decides_what_overflow_does(bench, text, overflowed, saturated):
    bench["v0"], bench["v1"], bench["v2"] = 0, 0x49800000, 0x7800  # 2^20 and 2^15
    with np.errstate(all="ignore"):
        bench.run(text)
        assert bench["v0"] == [overflowed] * 32
        bench.run("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 23, 1), 1", text)
        assert bench["v0"] == [saturated] * 32
