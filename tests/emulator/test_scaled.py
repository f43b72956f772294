"""Minifloats with shared scales, and the mode that makes a conversion saturate."""

import numpy as np
import pytest

from rocforge.gpu.faults import Fault

from .test_matrix import LANE, accumulator, to_registers

NARROW, WIDE = ("fp8", "bf8", "fp4"), ("f16", "bf16", "f32")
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
    run, j = 16 if t[-1] == "8" else 32, np.arange(64)
    return to_registers(tile[LANE % 16, 2 * run * (j // run) + run * (LANE // 16) + j % run], t)


@pytest.mark.parametrize(
    ("a_type", "b_type"),
    [("fp8", "bf8"), ("fp4", "fp8"), ("fp4", "fp4"), ("fp6", "bf6"), ("bf6", "fp8")],
)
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
        sources += f" matrix_{matrix}_fmt:MATRIX_FMT_{t.upper()}" * (t != "fp8")
    check(bench, f"v_wmma{kind}_f32_16x16x128_f8f6f4", sources, accumulator(a @ b.T + 1, "f32"))


def test_what_is_not_known_is_refused(bench):
    with pytest.raises(Fault, match="scale_sel:12"):
        bench.run("v_cvt_scale_pk8_f32_fp8 v[0:7], v[20:21], v30 scale_sel:12")


@pytest.mark.parametrize(("kind", "blocks"), [("", 0), ("_scale", 4), ("_scale16", 8)])
def test_wmma_of_32_rows(bench, kind, blocks):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-3, 4, (32, 128)), rng.integers(-3, 4, (16, 128))
    halves = np.concatenate([factor(a[:16], "fp4"), factor(a[16:], "fp4")])
    sources = f"{place(bench, 20, halves)}, {place(bench, 40, factor(b, 'fp4'))}, 0"
    if blocks:
        exponents = rng.integers(-2, 3, (32, blocks))
        scales = place(bench, 60, (127 + exponents).astype(np.uint8).view(np.uint32).T)
        sources += f", {scales}, {scales}"
        powers = 2.0 ** exponents.repeat(128 // blocks, axis=1)
        a, b = a * powers, b * powers[:16]
    expected = np.concatenate([accumulator(half @ b.T, "f32") for half in (a[:16], a[16:])])
    check(bench, f"v_wmma{kind}_f32_32x16x128_f4", sources, expected)


@pytest.mark.parametrize(
    ("scales", "product"),
    [("s8, 0", 4), ("0, 0", 1), ("s8, s9 matrix_b_scale_fmt:MATRIX_SCALE_FMT_E5M3", 6)],
)
def test_a_scale_that_is_not_in_a_vgpr(bench, scales, product):
    bench["s8"], bench["s9"] = 0x01020381, 0x7C  # only the low byte counts: 4, and 1.5
    a = np.random.default_rng(0).integers(-3, 4, (16, 128))
    tile = place(bench, 20, factor(a, "fp8"))
    expected = accumulator(product * a @ a.T, "f32")
    check(bench, "v_wmma_scale_f32_16x16x128_f8f6f4", f"{tile}, {tile}, 0, {scales}", expected)


@pytest.mark.parametrize("narrow", [*NARROW, "fp6", "bf6"])
@pytest.mark.parametrize("wide", WIDE)
def test_values_that_need_no_rounding_in_every_packed_form(bench, narrow, wide):
    count = 16 if narrow[-1] == "6" else 8
    values = np.random.default_rng(0).integers(-3, 4, (32, count))
    small, large = to_registers(values, narrow), to_registers(4 * values, wide)
    check(
        bench, f"v_cvt_scale_pk{count}_{wide}_{narrow}", f"{place(bench, 20, small)}, 0x8181", large
    )
    source = place(bench, 20, large)
    check(bench, f"v_cvt_scalef32_pk{count}_{narrow}_{wide}", f"{source}, 4.0", small)
    check(bench, f"v_cvt_scalef32_sr_pk{count}_{narrow}_{wide}", f"{source}, -1, 4.0", small)


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("v_cvt_sr_fp8_f32 v0, 0x3f840000, v1 byte_sel:1", 0x3800, 0x3900),
        ("v_cvt_sr_bf8_f32 v0, 0xbf880000, v1", 0xBC, 0xBD),
        ("v_cvt_sr_fp8_f16 v0, 0x3c20, v1", 0x38, 0x39),
        ("v_cvt_sr_fp8_f32 v0, 0x3f840000, v1 clamp", 0x78, 0x79),
        ("v_cvt_sr_pk_f16_f32 v0, 0, 0x3f800800, v1", 0x3C000000, 0x3C010000),
        ("v_cvt_sr_pk_bf16_f32 v0, 0, 0x3f804000, v1", 0x3F800000, 0x3F810000),
    ],
)
def test_a_value_a_quarter_of_the_way_up_is_rounded_up_a_quarter_of_the_time(
    bench, text, low, high
):
    bench["v0"], bench["v1"] = 0, np.arange(32) << 27
    bench.run(text)
    assert bench["v0"] == [low] * 24 + [high] * 8


@pytest.mark.parametrize(
    ("narrow", "selector", "half", "first", "second"),
    [
        ("fp4", 1, 1, 0, 1),
        ("fp4", 2, 0, 2, 3),
        ("fp4", 7, 1, 1, 3),
        ("fp8", 3, 1, 2, 2),
        ("fp8", 4, 0, 1, 1),
    ],
)
def test_every_part_of_the_scales_can_be_chosen(bench, narrow, selector, half, first, second):
    exponents = np.arange(128).reshape(32, 4) % 61 - 30
    bench["v30"] = (127 + exponents).astype(np.uint8).view(np.uint32)[:, 0]
    scales = 2.0 ** exponents[16 * half + LANE % 16, np.where(LANE < 16, first, second)]
    sources = f"{place(bench, 20, to_registers(VALUES, narrow))}, v30 scale_sel:{selector}"
    check(bench, f"v_cvt_scale_pk8_f32_{narrow}", sources, to_registers(VALUES * scales, "f32"))


@pytest.mark.parametrize(
    ("text", "overflowed", "saturated"),
    [
        ("v_cvt_pk_fp8_f32 v0.l, v1, -v1", 0xFF7F, 0xFE7E),
        ("v_cvt_pk_bf8_f32 v0.l, v1, 0x7f800000", 0x7C7C, 0x7B7B),
        ("v_cvt_pk_bf16_f32 v0, 0x7f7fffff, 0x7f800000", 0x7F807F80, 0x7F807F7F),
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
