"""Kernels whose waves and workgroups work together, each with a twin that lacks one step."""

import os
import signal
import threading

import numpy as np
import pytest

from rocforge.gpu.faults import Fault

PRELUDE = """
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define WAVE (__builtin_amdgcn_readfirstlane(THREAD) / 32)
#define LANE (THREAD % 32)
#define DEVICE __MEMORY_SCOPE_DEVICE
#define NEAR __MEMORY_SCOPE_WRKGRP
#define ACQUIRE (WRONG ? __ATOMIC_RELAXED : __ATOMIC_ACQUIRE)
#define RELEASE (WRONG ? __ATOMIC_RELAXED : __ATOMIC_RELEASE)
#define BOTH (WRONG ? __ATOMIC_RELAXED : __ATOMIC_ACQ_REL)
#define LOAD __scoped_atomic_load_n
#define STORE __scoped_atomic_store_n
#define UNLESS_WRONG(step) if (!WRONG) { step; }
#define TEST KERNEL test(GLOBAL int *out, GLOBAL int *work, GLOBAL int *flags)
"""
THREADS = np.arange(64)

# Each has 4 workgroups of 64 threads. Its source, its first 64 results, and its twin's fault.
KERNELS = {
    "stream-K, whose owner waits for later workgroups": (
        """TEST {
          if (GROUP) {
            work[64 * GROUP + THREAD] = GROUP * THREAD;
            UNLESS_WRONG(BARRIER);
            if (!THREAD) STORE(flags + GROUP, 1, __ATOMIC_RELEASE, DEVICE);
            return;
          }
          int sum = 0;
          for (int peer = 1; peer < 4; ++peer) {
            while (!LOAD(flags + peer, __ATOMIC_ACQUIRE, DEVICE));
            sum += work[64 * peer + THREAD];
          }
          out[THREAD] = sum;
        }""",
        6 * THREADS,
        "race",
    ),
    "every wave loads what only the first uses and replaces": (
        """TEST {
          if (GROUP) return;
          int old = work[LANE];
          __asm__ volatile("" :: "v"(old));
          if (!WAVE) work[LANE] = old + 1;
          out[THREAD] = THREAD + (WAVE && !WRONG ? 0 : old);
        }""",
        THREADS * np.repeat([2, 1], 32),
        "race",
    ),
    "the same with a scalar": (
        """TEST {
          if (GROUP) return;
          int old;
          __asm__ volatile("s_load_b32 %0, %1, 4\\n s_wait_kmcnt 0" : "=s"(old) : "s"(work));
          if (!THREAD) work[1] = old + 1;
          out[THREAD] = WAVE && !WRONG ? 1 : old;
        }""",
        np.ones(64),
        "race",
    ),
    "the last workgroup finishes": (
        """TEST {
          IN_LDS int is_last;
          work[64 * GROUP + THREAD] = GROUP * THREAD;
          BARRIER;
          if (!THREAD) is_last = __scoped_atomic_fetch_add(flags, 1, BOTH, DEVICE) == 3;
          BARRIER;
          if (!is_last) return;
          out[THREAD] = work[THREAD] + work[64 + THREAD] + work[128 + THREAD] + work[192 + THREAD];
          *flags = 0;
        }""",
        6 * THREADS,
        "race",
    ),
    "a look-back scan, with status and value in one word": (
        """TEST {
          int before = 0, own = GROUP + 1, word = 0;
          if (THREAD) return;
          STORE(flags + GROUP, own << 2 | 1, __ATOMIC_RELAXED, DEVICE);
          for (int peer = GROUP - 1; peer >= 0 && !(word & 2); --peer, before += word >> 2)
            do word = LOAD(flags + peer, __ATOMIC_RELAXED, WRONG ? NEAR : DEVICE); while (!word);
          STORE(flags + GROUP, before + own << 2 | 2, __ATOMIC_RELAXED, DEVICE);
          out[GROUP] = before + own;
        }""",
        [1, 3, 6, 10] + [0] * 60,
        "race",
    ),
    "a spin lock": (
        """TEST {
          for (int free = 0; !THREAD && !__scoped_atomic_compare_exchange_n(
                   flags, &free, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED, DEVICE);) free = 0;
          BARRIER;
          out[THREAD] += THREAD + 1;
          UNLESS_WRONG(BARRIER);
          if (!THREAD) STORE(flags, 0, __ATOMIC_RELEASE, DEVICE);
        }""",
        4 * THREADS + 4,
        "race",
    ),
    "a producer and a consumer, by flags in LDS": (
        """TEST {
          IN_LDS int slot[32], full, empty;
          if (!THREAD) full = empty = 0;
          BARRIER;
          int sum = 0;
          _Pragma("nounroll") for (int turn = 1; turn <= 5; ++turn) {
            if (WAVE) {
              while (LOAD(&full, __ATOMIC_ACQUIRE, NEAR) < turn) __builtin_amdgcn_s_sleep(1);
              sum += slot[LANE];
              STORE(&empty, turn, __ATOMIC_RELEASE, NEAR);
            } else {
              UNLESS_WRONG(while (LOAD(&empty, __ATOMIC_ACQUIRE, NEAR) < turn - 1));
              slot[LANE] = turn * LANE;
              STORE(&full, turn, __ATOMIC_RELEASE, NEAR);
            }
          }
          if (!GROUP) out[THREAD] = sum;
        }""",
        15 * np.maximum(THREADS - 32, 0),
        "race",
    ),
    "specialised waves, by TDM and LDS barriers": (
        """typedef int Four __attribute__((ext_vector_type(4)));
        typedef int Eight __attribute__((ext_vector_type(8)));
        #define PASSED(barrier, n) while ((*(volatile SHARED int *)&barrier >> 29 & 1) != (n & 1))
        TEST {
          IN_LDS int slot[32];
          IN_LDS long full, empty;
          if (!THREAD) full = 0, empty = 31 * 0x100000001;
          BARRIER;
          int sum = 0;
          _Pragma("nounroll") for (int turn = 0; turn < 4; ++turn) {
            if (WAVE) {
              PASSED(full, turn + 1) __builtin_amdgcn_s_sleep(1);
              __asm__ volatile("" ::: "memory");
              sum += slot[LANE];
              __asm__ volatile("" ::: "memory");
              __builtin_amdgcn_ds_atomic_barrier_arrive_rtn_b64(&empty, 1);
            } else {
              if (!WRONG || turn != 2) PASSED(empty, turn) __builtin_amdgcn_s_sleep(1);
              unsigned long from = (unsigned long)(work + 32 * turn);
              Four g0 = {1, (int)(unsigned long)slot, from, from >> 32 | 1u << 31};
              int barrier = (int)(unsigned long)&full >> 3;
              Eight g1 = {2 << 16 | 1 << 18, 32 << 16 | barrier, 0, 32 << 16};
              __builtin_amdgcn_tensor_load_to_lds_d2(g0, g1, 0);
            }
          }
          if (!GROUP) out[THREAD] = sum;
        }""",
        (192 + 4 * (THREADS - 32)) * (THREADS >= 32),
        "missing-wait",
    ),
    "a cluster that trades through global memory": (
        """TEST {
          work[64 * GROUP + THREAD] = -GROUP * THREAD;
          UNLESS_WRONG(__builtin_amdgcn_fence(__ATOMIC_RELEASE, "cluster"));
          __builtin_amdgcn_s_cluster_barrier();
          __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "cluster");
          if (GROUP == 2) out[THREAD] = work[64 * 3 + 63 - THREAD];
        }""",
        -3 * THREADS[::-1],
        "race",
    ),
}


@pytest.fixture
def run(compile_c, run_kernel):
    def run(source, *flags, wrong=False, groups=4, **options):
        out, work = np.zeros(64 * groups, np.int32), np.arange(64 * groups, dtype=np.int32)
        code_object = compile_c(PRELUDE + source, f"-DWRONG={wrong:d}", "-w", *flags)
        shape = {"grid": (groups, 1, 1), "block": (64, 1, 1)}
        cluster = (2, 1, 1) if "cluster" in source else None
        flags = np.zeros(groups, np.int32)
        run_kernel(code_object, out, work, flags, cluster=cluster, **shape, **options)
        return out

    return run


@pytest.mark.parametrize("name", KERNELS)
def test_twins(run, name):
    source, expected, kind = KERNELS[name]
    assert run(source)[:64].tolist() == list(expected)
    with pytest.raises(Fault) as caught:
        run(source, wrong=True)
    assert caught.value.kind.value == kind
    assert caught.value.other.instruction


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("out[64 * GROUP] = *work", "*work = -1"),
        ("__scoped_atomic_fetch_add(work, 1, __ATOMIC_RELAXED, DEVICE)", "out[1] = *work"),
    ],
    ids=["loads, then a store", "atomics, then a load"],
)
def test_one_straggler_among_many_workgroups_is_named(run, early, late):
    source = f"""TEST {{
      if (THREAD) return;
      if (GROUP == 99) {{
        for (int peer = 0; peer < 99; ++peer)
          while ((!WRONG || peer != 3) && !LOAD(flags + peer, __ATOMIC_ACQUIRE, DEVICE));
        {late};
      }} else {{
        {early};
        STORE(flags + GROUP, 1, __ATOMIC_RELEASE, DEVICE);
      }}
    }}"""
    assert run(source, groups=100)[1] == (99 if "atomic" in early else 0)
    with pytest.raises(Fault, match=r"^race") as caught:
        run(source, groups=100, wrong=True)
    assert caught.value.other.workgroup == (3, 0, 0)


def test_a_race_names_both_lines_and_the_wait(run):
    source = """TEST {
      IN_LDS int shared[64];
      shared[THREAD] = THREAD;
      __builtin_amdgcn_s_barrier();
      out[64 * GROUP + THREAD] = shared[63 - THREAD];
    }"""
    with pytest.raises(Fault, match="race: LDS byte 252 is read") as caught:
        run(source, "-g")
    fault = caught.value
    lines = [int(site.source.partition("kernel.c:")[2]) for site in (fault.site, fault.other)]
    assert (lines[0] - lines[1], fault.site.wave, fault.other.wave) == (2, 0, 1)
    assert "s_wait_dscnt" in fault.hint


def test_a_wave_that_can_miss_a_round_of_the_clusters_barrier_is_a_warning(run):
    source = """TEST {
      for (int round = 0; round < 2; ++round) {
        UNLESS_WRONG(BARRIER);
        if (!WAVE) __builtin_amdgcn_s_barrier_signal(-3);  // the cluster's
        for (volatile int i = 0; i < 9999 * WAVE; ++i);
        __builtin_amdgcn_s_barrier_wait(-3);
      }
      out[64 * GROUP + THREAD] = 1;
    }"""
    for wrong in (False, True):
        told = []
        assert run(source, wrong=wrong, on_warning=told.append).all()
        assert ["completes again" in str(warning) for warning in told] == [True] * wrong


SLOW = "for (volatile int i = 0; i < 300; ++i);"


@pytest.mark.parametrize(
    "body",
    [
        "out[64 * GROUP + THREAD] += work[THREAD] + GROUP",
        "work[64 * GROUP + THREAD] += GROUP, out[64 * GROUP + THREAD] = 1 + GROUP",
        "out[64 * GROUP + THREAD] = __sync_fetch_and_add(flags, 1)",
        "out[64 * GROUP + THREAD] += 1 + GROUP, work[GROUP < 90 ? 64 * GROUP + THREAD : 7] = GROUP",
        "out[64 * GROUP + THREAD] += 1 + work[GROUP % 50 < 49 ? 0 : 9999]",
    ],
    ids=["apart", "in place", "shared", "racing", "out of bounds"],
)
def test_nothing_depends_on_the_number_of_threads(compile_c, run_kernel, body):
    code_object, seen = compile_c(f"{PRELUDE} TEST {{ {SLOW} {body}; }}"), []
    for threads in (1, 2, 5):
        for allow in ([], ["race", "out-of-bounds"]):
            arrays, told = [np.arange(6400, dtype=np.int32) for _ in range(3)], []
            options = {"threads": threads, "allow": allow, "on_warning": told.append}
            try:
                told.append(
                    run_kernel(code_object, *arrays, grid=(100, 1, 1), block=(64, 1, 1), **options)
                )
            except Fault as fault:
                told.append(fault)
            seen.append((list(map(str, told)), np.concatenate(arrays).tobytes()))
    assert seen[:2] == seen[2:4] == seen[4:]


def test_a_long_kernel_that_keeps_writing_results_passes_the_step_limit(run):
    source = f"TEST {{ for (int n = 0; n < 40; ++n) {{ {SLOW} if (!THREAD) out[n] = n; }} }}"
    assert run(source, groups=1, step_limit=20_000)[:40].tolist() == list(range(40))
    with pytest.raises(Fault, match="step-limit"):
        run(source.replace("out[n]", "*(volatile GLOBAL int *)out"), groups=1, step_limit=20_000)


def test_ctrl_c_stops_every_thread(run):
    source, before = "TEST { for (volatile long i = 0; i >= 0; ++i); }", threading.active_count()
    timer = threading.Timer(3, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        run(source, step_limit=2**60, threads=2)
    timer.join()
    assert threading.active_count() == before
