"""One instruction at a time, against results that were worked out from its definition."""

import math
import re
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

from rocforge.core import process
from rocforge.emulator.isa import arithmetic, lanes, matrix, scaled
from rocforge.emulator.isa.gfx950 import OLD_NAMES
from rocforge.emulator.isa.table import base_name
from rocforge.emulator.options import Options
from rocforge.gpu.faults import Fault, FaultKind

from .alu_cases import CASES, encode, width_of

CHIPS = ("gfx1250", "gfx950")
BY_MNEMONIC = defaultdict(list)
for case in CASES:
    BY_MNEMONIC[base_name(case.text.split()[0])].append(case)


@pytest.fixture(autouse=True)
def silent_floats():
    with np.errstate(all="ignore"):
        yield


def with_one_nan(bits, t):
    """Gives every NaN among some packed floats the same sign and payload."""
    width, infinity = width_of(t), encode("inf", t)
    elements = [bits >> shift & (1 << width) - 1 for shift in range(0, 64, width)]
    return ["nan" if element % 2 ** (width - 1) > infinity else element for element in elements]


@pytest.mark.parametrize("mnemonic", BY_MNEMONIC)
def test_result(bench, bench64, mnemonic):
    for case in BY_MNEMONIC[mnemonic]:
        wave = bench64 if case.chip == "gfx950" else bench
        for name, value in {"exec": -1, **case.before}.items():
            wave[name] = value
        wave.options = Options(allow=["erratum"] * ("v_dual_add_f64" in case.text))
        wave.run(case.text)
        for name, value in case.after.items():
            wanted = value % (2**64 if ":" in name else 2**32)
            (got,) = set(wave[name]) if re.match(r"[va][\d\[]", name) else [wave[name]]
            if case.float_type:
                got, wanted = (with_one_nan(bits, case.float_type) for bits in (got, wanted))
            assert got == wanted, case


def test_every_instruction_has_a_case():
    tested_elsewhere = {*lanes.TABLE, *matrix.TABLE, *matrix.SPARSE, *scaled.TABLE}
    assert {*arithmetic.DEFINITIONS} - {*BY_MNEMONIC} - tested_elsewhere == set()


def assemble(toolchain, chip, lines):
    argv = [toolchain.tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    argv += ["-mattr=+real-true16"] * (chip == "gfx1250")
    return process.run(argv, stdin=["\n".join(lines).encode()], check=False)


@pytest.mark.parametrize("chip", CHIPS)
def test_cases_are_instructions_of_their_chip(toolchain, chip):
    result = assemble(toolchain, chip, [case.text for case in CASES if case.chip == chip])
    assert result.stderr == ""


def test_every_mnemonic_exists_on_a_chip(toolchain):
    unknown = set(arithmetic.TABLE)
    for chip in CHIPS:
        errors = assemble(toolchain, chip, unknown).stderr
        unknown = set(re.findall(r"error: (?!too few operands).*\n(\w+)", errors))
    assert unknown == set()


def test_old_names_mean_what_the_assembler_takes_them_for(toolchain):
    """For gfx1250 it accepts many of gfx950's names, and prints its own."""
    texts = {
        old: old + BY_MNEMONIC[new][0].text.removeprefix(new) for old, new in OLD_NAMES.items()
    }
    result = assemble(toolchain, "gfx1250", texts.values())
    accepted = [old for old, text in texts.items() if f"\n{text}\n" not in result.stderr]
    printed = map(base_name, re.findall(r"^\t(\w+)", result.stdout, re.MULTILINE))
    assert len(accepted) > 40
    assert list(printed) == [OLD_NAMES[old] for old in accepted]


def test_inactive_lanes_keep_their_values(bench):
    bench["v[0:1]"], bench["v2"], bench["exec_lo"] = 7, 7, 0b101
    bench.run("v_mov_b64_e32 v[0:1], -1", "v_mov_b16_e32 v2.h, 1")
    assert bench["v[0:1]"] == [2**64 - 1, 7, 2**64 - 1] + [7] * 29
    assert bench["v2"] == [0x10007, 7, 0x10007] + [7] * 29


def test_every_truth_table(bench):
    bench["v1"], bench["v2"], bench["v3"] = 0xF0, 0xCC, 0xAA
    for table in range(256):
        bench.run(f"v_bitop3_b32 v0, v1, v2, v3 bitop3:{table}")
        assert bench["v0"][0] & 0xFF == table


def nearest(exact, dtype):
    """Rounds a fraction, with ties to even."""
    info = np.finfo(dtype)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(exact / unit) * unit
    return float(rounded) if abs(rounded) < 2**info.maxexp else np.inf * (1 if exact > 0 else -1)


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_fma_rounds_once(bench, bits):
    """Short significands make ties, which an addend of any size then has to break."""
    rng, dtype = np.random.default_rng(bits), np.dtype(f"f{bits // 8}")
    info, short = np.finfo(dtype), np.finfo(dtype).nmant // 2 + 2
    names = [f"v[{n}:{n + 1}]" if bits == 64 else f"v{n}" for n in (0, 2, 4, 6)]
    for _ in range(60):
        spread = rng.choice([4, info.nmant, info.maxexp])
        exponents = rng.integers(-spread, spread, (3, 32)) - short
        sources = np.ldexp(rng.integers(-(2**short), 2**short, (3, 32)) / 1, exponents).astype(
            dtype
        )
        for name, values in zip(names, [np.zeros(32, dtype), *sources], strict=True):
            bench[name] = values.view(f"u{bits // 8}").astype(np.uint64)
        bench.run(f"v_fma_f{bits} {', '.join(names)}")
        got = np.array(bench[names[0]], f"u{bits // 8}").view(dtype)
        exact = [Fraction(a) * Fraction(b) + Fraction(c) for a, b, c in sources.T.tolist()]
        assert got.tolist() == [nearest(value, dtype) for value in exact]


@pytest.mark.parametrize("angle", [3.0, 1e18, 1.2345e150, 7e305])
def test_trig_preop_reduces_any_angle(bench, angle):
    bench["v[2:3]"], quarter_turns = encode(angle, "f64"), 0
    for segment in range(3):
        bench.run(f"v_trig_preop_f64 v[0:1], v[2:3], {segment}")
        part = np.uint64(bench["v[0:1]"][0]).view(np.float64)
        # The largest angles are scaled down by their callers, and their segments up.
        quarter_turns += Fraction(part) * Fraction(angle) / (2**128 if angle >= 2**945 else 1)
    assert math.sin(quarter_turns % 4 * math.pi / 2) == pytest.approx(math.sin(angle), abs=1e-14)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("v_cubeid_f32 v0, v1, v2, v3", "v_cubeid_f32"),
        ("v_mad_u32 v0, v1, v2, v3 clamp", "clamp"),
        ("v_cvt_f16_fp8_e64 v0.l, v1 clamp", "clamp"),
        ("v_add_f32_e64 v0, v1, v2 op_sel:[1,0,0]", "op_sel"),
        ("v_pk_add_u16 v0, v1, v2 neg_hi:[1,0]", "neg_hi"),
        ("v_and_b32_e64 v0, -v1, v2", "-v1"),
        ("v_dual_mov_b32 v0, 0 :: v_dual_dot2acc_f32_f16 v1, v2, v3", "v_dot2acc_f32_f16"),
        ("s_mov_b32 s0, src_pops_exiting_wave_id", "src_pops_exiting_wave_id"),
        ("s_ashr_i64 s[0:1], 0x80000000, 1", "0x80000000"),
        ("s_movrels_b32 s0, s1", "past the last register"),
        ("ds_swizzle_b32 v0, v1 offset:swizzle(FFT,5)", "FFT"),
        ("v_permlane_xor_b32 v0, v1, 1, 12", "groups of 12"),
    ],
)
def test_the_unknown_is_named_and_never_guessed(bench, text, named):
    with pytest.raises(Fault, match=re.escape(named)) as caught:
        bench.run(text)
    assert caught.value.kind is FaultKind.UNSUPPORTED_INSTRUCTION
