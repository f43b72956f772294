"""Moving data between lanes. v1 holds 100 plus the lane's number, and v0 starts as 7."""

import numpy as np
import pytest

from rocforge.emulator.isa import lanes

KEPT, ZERO = 7 - 100, -100  # in place of a lane's number: v0 stays as it was, or becomes 0
ALL = "row_mask:0xf bank_mask:0xf"


def rows(first, count=2):
    """What the first 16 lanes read, repeated for the other rows."""
    return [n + 16 * row * (n >= 0) for row in range(count) for n in first]


def span(start, stop):
    return list(range(start, stop))


def origins(bench, text):
    count = bench.wave.lanes
    bench["v0"], bench["v1"], bench["v2"] = 7, 100 + np.arange(count), 4 * np.arange(count)[::-1]
    bench["s0"], bench["s1"] = 0x89ABCDEF, 0x01234567
    bench.run(text)
    return [value - 100 for value in bench["v0"]]


BACKWARD = span(0, 16)[::-1]
PAIRS = [n ^ 1 for n in range(32)]
WAVE32 = {
    f"v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] {ALL}": PAIRS,
    f"v_mov_b32_dpp v0, v1 row_shl:3 {ALL}": rows(span(3, 16) + [KEPT] * 3),
    f"v_mov_b32_dpp v0, v1 row_shr:3 {ALL} bound_ctrl:1": rows([ZERO] * 3 + span(0, 13)),
    f"v_mov_b32_dpp v0, v1 row_ror:3 {ALL}": rows(span(13, 16) + span(0, 13)),
    f"v_mov_b32_dpp v0, v1 row_share:5 {ALL}": rows([5] * 16),
    f"v_mov_b32_dpp v0, v1 row_xmask:1 {ALL}": PAIRS,
    f"v_mov_b32_dpp v0, v1 row_mirror {ALL}": rows(BACKWARD),
    f"v_mov_b32_dpp v0, v1 row_half_mirror {ALL}": rows(BACKWARD[8:] + BACKWARD[:8]),
    "v_mov_b32_dpp v0, v1 row_share:0 row_mask:0x2 bank_mask:0x6": (
        [KEPT] * 20 + [16] * 8 + [KEPT] * 4
    ),
    "v_mov_b32_dpp v0, v1 dpp8:[7,7,7,7,0,0,0,0]": rows([7] * 4 + [0] * 4 + [15] * 4 + [8] * 4),
    f"v_max3_u32_e64_dpp v0, v1, v1, 0 row_xmask:1 {ALL}": [n | 1 for n in range(32)],
    "v_permlane16_b32 v0, v1, s0, s1": rows(BACKWARD),
    "v_permlanex16_b32 v0, v1, s0, s1": span(0, 32)[::-1],
    "v_permlane16_var_b32 v0, v1, v2": rows([12, 8, 4, 0] * 4),
    "v_permlanex16_var_b32 v0, v1, v2": [28, 24, 20, 16] * 4 + [12, 8, 4, 0] * 4,
    "v_permlane_bcast_b32 v0, v1, 3, 16": rows([3] * 16),
    "v_permlane_up_b32 v0, v1, 2, 16": rows([0, 1, *range(14)]),
    "v_permlane_down_b32 v0, v1, 2, 32": [*range(2, 32), 30, 31],
    "v_permlane_xor_b32 v0, v1, 1, 32": PAIRS,
    "v_permlane16_swap_b32_e32 v0, v1": [KEPT] * 16 + span(0, 16),
    "v_permlane16_swap_b32_e32 v1, v0": span(16, 32) + [KEPT] * 16,
    "v_writelane_b32 v0, 0x66, 33": [KEPT, 2] + [KEPT] * 30,
    "ds_bpermute_b32 v0, v2, v1 offset:4": [0, *range(31, 0, -1)],
    "ds_bpermute_fi_b32 v0, v2, v1": span(0, 32)[::-1],
    "ds_permute_b32 v0, v2, v1 offset:8": [1, 0, *range(31, 1, -1)],
    "ds_swizzle_b32 v0, v1": [0] * 32,
    "ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,1,0,3,2)": PAIRS,
    "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)": span(16, 32) + span(0, 16),
    "ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE,16)": rows(BACKWARD),
    "ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,16,3)": rows([3] * 16),
    "ds_swizzle_b32 v0, v1 offset:swizzle(ROTATE,0,1)": [*range(1, 32), 0],
    'ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM,"p010i")': rows([5, 4] * 8),
}
WAVE64 = {
    f"v_mov_b32_dpp v0, v1 wave_shl:1 {ALL}": [*range(1, 64), KEPT],
    f"v_mov_b32_dpp v0, v1 wave_shr:1 {ALL}": [KEPT, *range(63)],
    f"v_mov_b32_dpp v0, v1 wave_rol:1 {ALL}": [*range(1, 64), 0],
    f"v_mov_b32_dpp v0, v1 wave_ror:1 {ALL}": [63, *range(63)],
    f"v_mov_b32_dpp v0, v1 row_newbcast:2 {ALL}": rows([2] * 16, 4),
    "v_mov_b32_dpp v0, v1 row_bcast:15 row_mask:0xa bank_mask:0xf": (
        [KEPT] * 16 + [15] * 16 + [KEPT] * 16 + [47] * 16
    ),
    "v_mov_b32_dpp v0, v1 row_bcast:31 row_mask:0xc bank_mask:0xf": [KEPT] * 32 + [31] * 32,
    "v_permlane32_swap_b32_e32 v0, v1": [KEPT] * 32 + span(0, 32),
    "ds_bpermute_b32 v0, v2, v1": span(0, 64)[::-1],
    "ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,32,3)": [3] * 32 + [35] * 32,
}


@pytest.mark.parametrize("text", WAVE32)
def test_which_lane_is_read(bench, text):
    assert origins(bench, text) == WAVE32[text]


@pytest.mark.parametrize("text", WAVE64)
def test_which_of_64_lanes_is_read(bench64, text):
    assert origins(bench64, text) == WAVE64[text]


def test_every_instruction_has_a_case():
    tested = {text.split()[0].removesuffix("_e32") for text in WAVE32 | WAVE64}
    assert {*lanes.TABLE} - tested == {"v_readfirstlane_b32", "v_readlane_b32"}  # below


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        (f"v_mov_b32_dpp v0, v1 row_mirror {ALL}", KEPT),
        (f"v_mov_b32_dpp v0, v1 row_mirror {ALL} bound_ctrl:1", ZERO),
        (f"v_mov_b32_dpp v0, v1 row_mirror {ALL} fi:1", 15),
        ("v_mov_b32_dpp v0, v1 dpp8:[7,7,7,7,0,0,0,0]", ZERO),
        ("v_permlane16_b32 v0, v1, s0, s1", KEPT),
        ("v_permlane16_b32 v0, v1, s0, s1 op_sel:[0,1]", ZERO),
        ("v_permlane16_b32 v0, v1, s0, s1 op_sel:[1,0]", 15),
        ("ds_bpermute_b32 v0, v2, v1", ZERO),
        ("ds_bpermute_fi_b32 v0, v2, v1", 31),
        ("ds_permute_b32 v0, v2, v1", ZERO),
    ],
)
def test_reading_an_inactive_lane(bench, text, origin):
    bench["exec_lo"] = 1
    assert origins(bench, text) == [origin] + [KEPT] * 31
    assert bench["exec_lo"] == 1


@pytest.mark.parametrize(("exec_mask", "first"), [(0b11000, 103), (0, 100)])
def test_reading_one_lane(bench, exec_mask, first):
    bench["v0"], bench["exec_lo"] = 100 + np.arange(32), exec_mask
    bench.run("v_readfirstlane_b32 s0, v0", "v_readlane_b32 s1, v0, 20")
    assert (bench["s0"], bench["s1"]) == (first, 120)


def test_a_mask_has_a_bit_for_each_lane(bench64):
    bench64.run(
        "v_mbcnt_lo_u32_b32 v0, -1, 0",
        "v_mbcnt_hi_u32_b32 v0, -1, v0",
        "v_cmp_lt_u32_e32 vcc, 60, v0",
        "v_cndmask_b32_e32 v1, 9, v0, vcc",
    )
    assert bench64["vcc"] == 0b111 << 61
    assert bench64["v1"] == [9] * 61 + [61, 62, 63]
