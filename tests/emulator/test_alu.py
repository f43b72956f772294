"""One instruction at a time, against results that were worked out from its definition."""

import re
from pathlib import Path

import numpy as np
import pytest

from rocforge import process
from rocforge.emulator.faults import Fault, FaultKind
from rocforge.emulator.isa import INSTRUCTIONS, scalar_alu, vector_alu

# What each gives for 0b1100 and 0b1010, and whether it sets the bits that are 0 in both.
BITWISE = {"and": 8, "or": 14, "xor": 6, "and_not1": 4}
BITWISE |= {"nand": ~8, "nor": ~14, "xnor": ~6, "or_not1": ~2}
# Whether each holds for a first source that is less than, equal to and greater than the second.
COMPARES = {"lt": "100", "le": "110", "eq": "010", "ge": "011", "gt": "001", "ne": "101"}


def bitwise_cases():
    for name, result in BITWISE.items():
        yield f"s_{name}_b32 s0, 12, 10 | | s0={result} scc=1"
        yield f"s_{name}_b64 s[0:1], 12, 10 | | s[0:1]={result} scc=1"
        yield f"s_{name}_saveexec_b32 s0, 12 | exec_lo=10 | s0=10 exec_lo={result} scc=1"


def compare_cases():
    for name, outcomes in COMPARES.items():
        # -1 is the least of the three if signed, and the greatest if not.
        for sign, firsts in {"i": (-1, 1, 2), "u": (0, 1, -1)}.items():
            for first, holds in zip(firsts, map(int, outcomes), strict=True):
                scalar = name.replace("ne", "lg")
                yield f"s_cmp_{scalar}_{sign}32 {first}, 1 | scc={1 - holds} | scc={holds}"
                for t in (f"{sign}32", f"{sign}64"):
                    yield f"v_cmp_{name}_{t}_e64 s0, {first}, 1 | exec_lo=6 | s0={6 * holds}"
                    yield f"v_cmpx_{name}_{t}_e64 {first}, 1 | exec_lo=6 | exec_lo={6 * holds}"


LISTED = Path(__file__).with_name("alu_cases.txt").read_text().splitlines()
CASES = [line for line in LISTED if line[:1].isalpha()] + [*bitwise_cases(), *compare_cases()]
TEXTS = [case.split(" |")[0] for case in CASES]


def assignments(text):
    return [(name, int(value, 0)) for name, value in re.findall(r"(\S+)=(\S+)", text)]


@pytest.mark.parametrize("case", CASES)
def test_result(bench, case):
    text, before, after = case.split("|")
    for name, value in assignments(before):
        bench[name] = value
    bench.run(text.strip())
    for name, value in assignments(after):
        value %= 2**64 if ":" in name else 2**32
        assert bench[name] == ([value] * 32 if re.match(r"v[\d\[]", name) else value), name


def test_every_alu_instruction_has_a_case():
    tested = {re.sub(r"_e(32|64)$", "", text.split()[0]) for text in TEXTS}
    tested |= {"v_readfirstlane_b32", "v_readlane_b32"}  # below
    assert {*scalar_alu.TABLE, *vector_alu.TABLE} - tested == set()


def assemble(toolchain, lines):
    argv = [toolchain.tool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250"]
    return process.run(argv, stdin=["\n".join(lines).encode()], check=False)


def test_cases_are_spelled_as_llvm_prints_them(toolchain):
    result = assemble(toolchain, TEXTS)
    assert result.stderr == ""
    assert re.findall(r"^\t(\w.*)", result.stdout, re.MULTILINE) == TEXTS


def test_every_mnemonic_exists_on_the_chip(toolchain):
    errors = re.findall(r"error: (.*)", assemble(toolchain, INSTRUCTIONS).stderr)
    assert set(errors) == {"too few operands for instruction"}


def test_inactive_lanes_keep_their_values(bench):
    bench["v[0:1]"], bench["exec_lo"] = 7, 0b101
    bench.run("v_mov_b64_e32 v[0:1], -1")
    assert bench["v[0:1]"] == [2**64 - 1, 7, 2**64 - 1] + [7] * 29


def test_lanes_are_independent(bench):
    bench.run(
        "v_mbcnt_lo_u32_b32 v0, -1, 0",
        "v_cmp_gt_u32_e32 vcc_lo, 3, v0",
        "v_cndmask_b32_e32 v1, 9, v0, vcc_lo",
    )
    assert bench["vcc_lo"] == 0b111
    assert bench["v1"] == [0, 1, 2] + [9] * 29


@pytest.mark.parametrize(("exec_mask", "first"), [(0b11000, 103), (0, 100)])
def test_reading_one_lane(bench, exec_mask, first):
    bench["v0"], bench["exec_lo"] = 100 + np.arange(32), exec_mask
    bench.run("v_readfirstlane_b32 s0, v0", "v_readlane_b32 s1, v0, 20")
    assert (bench["s0"], bench["s1"]) == (first, 120)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("v_sin_f32_e32 v0, v1", "v_sin_f32"),
        ("v_add_nc_u32_e64 v0, v1, v2 clamp", "clamp"),
        ("v_add_f32_e64 v0, -v1, v2", "-v1"),
        ("v_mov_b32_dpp v0, v1 row_shl:1 row_mask:0xf bank_mask:0xf", "v_mov_b32_dpp"),
        ("v_dual_mov_b32 v0, 0 :: v_dual_max_num_f32 v1, v2, v3", "v_max_num_f32"),
        ("s_mov_b64 s[0:1], src_shared_base", "src_shared_base"),
        ("s_ashr_i64 s[0:1], 0x80000000, 1", "0x80000000"),
        ("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 2), 1", "HW_REG_WAVE_MODE"),
        ("s_getreg_b32 s0, hwreg(HW_REG_WAVE_STATUS)", "HW_REG_WAVE_STATUS"),
        ("s_barrier_signal -3", "barrier -3"),
        ("s_sendmsg sendmsg(MSG_INTERRUPT)", "MSG_INTERRUPT"),
        (".long 0xffffffff", ".long"),
    ],
)
def test_the_unknown_is_named_and_never_guessed(bench, text, named):
    with pytest.raises(Fault, match=re.escape(named)) as caught:
        bench.run(text)
    assert caught.value.kind is FaultKind.UNSUPPORTED_INSTRUCTION
