"""For each kind of fault, a compiled kernel that raises it and a near twin that does not."""

import json

import numpy as np
import pytest

from rocforge.gpu.faults import Fault, FaultKind

# The default kernel copies four rows of eight ints to LDS, and doubles them on the way back.
SOURCE = """
typedef int Four __attribute__((ext_vector_type(4)));
typedef int Eight __attribute__((ext_vector_type(8)));
KERNEL test(GLOBAL int *data) {
  IN_LDS int tile[64] __attribute__((aligned(8)));
  unsigned long address = (unsigned long)data;
  Four g0 = {1, (int)(unsigned long)tile, address, address >> 32 | 1u << 31}, g2 = {}, g3 = {};
  Eight g1 = {2 << 16, 8 << 16, 4 << 16, 8 << 16, 4, 8};
  SETUP;
  if (__builtin_amdgcn_readfirstlane(THREAD) == 0) {
    __builtin_amdgcn_tensor_load_to_lds(g0, g1, g2, g3, 0);
    WAIT;
  }
  SYNC;
  if (THREAD >= 32) FINISH;
}"""
DEFAULTS = {
    "SETUP": "",
    "WAIT": "__builtin_amdgcn_s_wait_tensorcnt(0)",
    "SYNC": "BARRIER",
    "FINISH": "data[THREAD - 32] = 2 * tile[THREAD - 32]",
}
ITERATE = "g1[0] |= 1 << 19, g1[4] = 1, g2 = (Four){{0, 8, 8, {} - 1 << 16}}"
LDS_BARRIER = """volatile SHARED long *word = (SHARED long *)(tile + 62);
  *word = ({} - 1) * 0x100000001; BARRIER;
  g1[0] |= 1 << 18, g1[1] |= (int)(unsigned long)word >> 3"""
POLL = "while (!(*word >> 29 & 1)) __builtin_amdgcn_s_sleep(1)"
ASYNC = """if (THREAD < 32) {
    __builtin_amdgcn_global_load_async_to_lds_b32(data + THREAD, tile + THREAD, 0, 0);
    __asm__ volatile("s_wait_xcnt 0" ::: "memory");
  }
  g0[0] = 0"""
# The buffer's second row lies beyond a 4 GiB boundary.
SECOND_ROW_ON = "tile[THREAD % 8] = THREAD % 8, g0[1] += 32, g1[4] = 3, g0[2] += 32, g0[3] += {}"
KEEP = "data[THREAD - 32] = 2 * tile[THREAD - 32 + (tile[40] > 1)]"
ROOT = r'__asm__ volatile("v_sqrt_f32 v9, v0\n{}v_mov_b32 v9, v9" ::: "v9")'
SLEEP = '__asm__ volatile("s_monitor_sleep {}")'
ATOMIC = "__sync_fetch_and_add((SHARED int *)((SHARED char *)(tile + 40) + {}), 1)"
MOVE = '__asm__ volatile("v_mov_b32 v{}, 0" ::: "v9")'
LOOP = "for (volatile unsigned i = 0; i != {}; i += {})"

# The kind, the part that differs, its wrong and its right form, and what both have in common.
TWINS = {
    "no carry": ("address-carry", "SETUP", SECOND_ROW_ON.format(0), SECOND_ROW_ON.format(1), {}),
    "a pass too many": ("iterate-overrun", "SETUP", ITERATE.format(5), ITERATE.format(4), {}),
    "a row too many": ("out-of-bounds", "SETUP", "g1[4] = 5, g1[2] = 5 << 16", "g1[4] = 5", {}),
    "a store past the end": (
        "out-of-bounds",
        "SETUP",
        "data[32] = 31",
        "data[31] = 31; BARRIER",
        {},
    ),
    "a tile past LDS": ("lds-out-of-bounds", "SETUP", "g1[4] = 9", "g1[4] = 8", {}),
    "no type": ("bad-descriptor", "SETUP", "g0[3] = address >> 32", "", {}),
    "no wait": ("missing-wait", "WAIT", "", DEFAULTS["WAIT"], {}),
    "no barrier": ("missing-wait", "SYNC", "", "BARRIER", {}),
    "no asynchronous wait": (
        *("missing-wait", "WAIT", DEFAULTS["WAIT"], "__builtin_amdgcn_s_wait_asynccnt(0)"),
        {"SETUP": ASYNC},
    ),
    "no poll": (
        "missing-wait",
        "SYNC",
        "BARRIER",
        POLL,
        {"SETUP": LDS_BARRIER.format(1), "WAIT": ""},
    ),
    "an arrival too few": (
        *("deadlock", "SETUP", LDS_BARRIER.format(2), LDS_BARRIER.format(1)),
        {"WAIT": "", "SYNC": POLL},
    ),
    "no signal": ("deadlock", "SETUP", "__builtin_amdgcn_s_barrier_wait(-1)", "BARRIER", {}),
    "a skipped end": ("step-limit", "SETUP", LOOP.format(9, 2), LOOP.format(8, 2), {}),
    "a flag never set": (
        "step-limit",
        "SETUP",
        "while (!*(volatile GLOBAL int *)data)",
        "while (*(volatile GLOBAL int *)data)",
        {},
    ),
    "a shared word": ("race", "SETUP", "tile[40] = THREAD / 32", "tile[40] = 1", {"FINISH": KEEP}),
    "an early use": ("hazard", "SETUP", ROOT.format(""), ROOT.format(r"v_nop\n"), {}),
    "an endless sleep": ("erratum", "SETUP", SLEEP.format(0x8000), SLEEP.format(1), {}),
    "a row too few": ("undefined-value", "SETUP", "g1[4] = 3", "g1[4] = 4", {}),
    "an odd address": ("misaligned", "SETUP", ATOMIC.format(2), ATOMIC.format(4), {}),
    "a register too many": ("bad-kernel-descriptor", "SETUP", MOVE.format(200), MOVE.format(9), {}),
    "a trap": ("trap", "SETUP", "if (!*data) __builtin_trap()", "if (*data) __builtin_trap()", {}),
    "an unknown word": (
        *("unsupported-instruction", "SETUP"),
        *(f'if ({test}*data) __asm__ volatile(".long -1")' for test in ("!", "")),
        {},
    ),
}


@pytest.fixture
def run(compile_c, run_kernel):
    def run(iterate_bounds="blind", **parts):
        macros = [f"-D{name}={' '.join(text.split())}" for name, text in (DEFAULTS | parts).items()]
        data = np.arange(32, dtype=np.int32)
        run_kernel(
            compile_c(SOURCE, *macros),
            data,
            block=(64, 1, 1),
            straddle_4gib=16,
            step_limit=30_000,
            iterate_bounds=iterate_bounds,
        )
        return data.tolist()

    return run


def test_every_kind_has_twins():
    assert {kind for kind, *_ in TWINS.values()} == {kind.value for kind in FaultKind}


@pytest.mark.parametrize("name", TWINS)
def test_twins(run, name):
    kind, part, wrong, right, common = TWINS[name]
    assert run(**common, **{part: right}) == list(range(0, 64, 2))
    with pytest.raises(Fault) as caught:
        run(**common, **{part: wrong})
    assert caught.value.kind is FaultKind(kind)
    assert caught.value.hint


def test_a_fault_has_all_its_facts(run):
    with pytest.raises(Fault) as caught:
        run(SETUP=ITERATE.format(5))
    facts = json.loads(json.dumps(caught.value.as_dict()))
    assert facts["instruction"].startswith("tensor_load_to_lds")
    assert (facts["workgroup"], facts["wave"]) == ([0, 0, 0], 0)
    assert (facts["buffer"], facts["offset"]) == ("the buffer", 128)
    assert facts["descriptor"]["iteration"]["passes"] == 5
    assert "iterate_count" in facts["hint"]
    for words in ("in pass 5 of 5", "bytes 128 to 159 of the buffer", "wave 0", "tile (1, 8)"):
        assert words in str(caught.value)


def test_waves_that_load_the_same_tile_need_only_their_own_wait(run):
    load = "__builtin_amdgcn_tensor_load_to_lds(g0, g1, g2, g3, 0)"
    setup = f"{load}; {DEFAULTS['WAIT']}; int value = tile[THREAD % 32]; g0[0] = 0"
    assert run(SETUP=setup, FINISH="data[THREAD - 32] = value + 1") == list(range(1, 33))


def test_bounds_that_see_the_advance_stop_the_overrun(run):
    assert run("advance", SETUP=ITERATE.format(5)) == list(range(0, 64, 2))
