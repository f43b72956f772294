"""Whole launches: the entry state, the scheduling of waves, and the launches that are refused."""

import numpy as np
import pytest

from rocforge.core.errors import UsageError
from rocforge.gpu.code_object import CodeObject
from rocforge.gpu.faults import Fault, FaultKind
from rocforge.gpu.geometry import Geometry, check_launch

STORE_ONE = "KERNEL test(GLOBAL int *out) { out[THREAD] = 1; }"


@pytest.mark.parametrize("flags", [(), ("-mllvm", "-amdgpu-kernarg-preload-count=3")])
def test_arguments(compile_c, run_kernel, flags):
    source = "KERNEL test(int a, GLOBAL long *out, long b) { out[0] = a; out[1] = b; }"
    out = np.zeros(2, np.int64)
    run_kernel(compile_c(source, *flags), np.int32(-3), out, np.int64(2**40))
    assert out.tolist() == [-3, 2**40]


def test_every_thread_runs_once_and_knows_where_it_is(compile_c, run_kernel):
    source = """
    #define GROUP(axis) __builtin_amdgcn_workgroup_id_##axis()
    #define ITEM(axis) __builtin_amdgcn_workitem_id_##axis()
    KERNEL test(GLOBAL int (*runs)[3][4][3][2][7]) {
      ++runs[GROUP(z)][GROUP(y)][GROUP(x)][ITEM(z)][ITEM(y)][ITEM(x)];
    }"""
    runs = np.zeros((2, 3, 4, 3, 2, 7), np.int32)
    run_kernel(compile_c(source), runs, grid=(4, 3, 2), block=(7, 2, 3))
    assert (runs == 1).all()


def test_hidden_arguments_dispatch_packet_and_wave_number(compile_c, run_kernel):
    source = """
    unsigned wave_id(void) __asm__("llvm.amdgcn.wave.id");
    KERNEL test(GLOBAL unsigned *out) {
      out[0] = __builtin_amdgcn_workgroup_size_y();
      out[1] = __builtin_amdgcn_grid_size_x();
      out[2] = __builtin_amdgcn_grid_size_y();
      out[3 + wave_id()] = 10 + wave_id();
    }"""
    out = np.zeros(6, np.uint32)
    run_kernel(compile_c(source), out, grid=(3, 2, 1), block=(16, 5, 1))
    assert out.tolist() == [5, 48, 10, 10, 11, 12]


def test_a_wave_that_polls_lets_the_others_run(compile_c, run_kernel):
    source = """KERNEL test(volatile GLOBAL int *flags) {
      if (__builtin_amdgcn_readfirstlane(THREAD) == 0) {
        while (!flags[0]);
        flags[1] = 2;
      } else {
        __asm__ volatile("s_nop 0");
        flags[0] = 1;
      }
    }"""
    flags = np.zeros(2, np.int32)
    run_kernel(compile_c(source), flags, block=(64, 1, 1))
    assert flags.tolist() == [1, 2]


def in_second_wave(assembly):
    """A kernel in which only wave 1 of workgroup 2 runs some assembly."""
    return f"""KERNEL test(void) {{
      if (__builtin_amdgcn_readfirstlane(THREAD) == 32 && __builtin_amdgcn_workgroup_id_x() == 2)
        __asm__ volatile("{assembly}");
    }}"""


@pytest.mark.parametrize(
    ("assembly", "kind", "instruction"),
    [
        ("s_sethalt 1", "unsupported-instruction", "s_sethalt 1"),
        ("s_barrier_wait -1", "deadlock", "s_barrier_wait 0xffff"),
        ("s_branch -1", "step-limit", "s_branch 65535"),
        ("ds_load_b32 v0, v0", "lds-out-of-bounds", "ds_load_b32 v0, v0"),
        ("s_branch 30000", "out-of-bounds", "(no instruction)"),
    ],
)
def test_a_fault_says_who_ran_what(compile_c, run_kernel, assembly, kind, instruction):
    code_object = compile_c(in_second_wave(assembly))
    assert run_kernel(code_object, grid=(2, 1, 1), block=(64, 1, 1)) > 0  # never reached
    with pytest.raises(Fault) as caught:
        run_kernel(code_object, grid=(3, 1, 1), block=(64, 1, 1), step_limit=5000)
    site = caught.value.site
    assert caught.value.kind is FaultKind(kind)
    assert (site.workgroup, site.wave, site.instruction) == ((2, 0, 0), 1, instruction)


def test_a_barrier_does_not_wait_for_a_wave_that_has_ended(compile_c, run_kernel):
    code_object = compile_c(in_second_wave(r"s_barrier_signal -1\n s_barrier_wait -1"))
    assert run_kernel(code_object, grid=(3, 1, 1), block=(96, 1, 1)) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "tset"}, "no kernel named tset"),
        ({"grid": (0, 1, 1)}, "cannot launch grid"),
        ({"block": (32, 1)}, "cannot launch grid"),
        ({"grid": (1, 65536, 1)}, "too large"),
        ({"grid": (2**27, 1, 1)}, "too large"),
        ({"block": (32, 33, 1)}, "too large for test"),
        ({"lds": 320 * 1024 + 1}, "bytes of LDS"),
    ],
)
def test_a_bad_launch_is_refused(compile_c, run_kernel, options, message):
    with pytest.raises(UsageError, match=message):
        run_kernel(compile_c(STORE_ONE), np.zeros(32, np.int32), **options)


def test_wrong_arguments_are_refused(compile_c, run_kernel):
    code_object = compile_c(STORE_ONE)
    with pytest.raises(UsageError, match="takes 1 arguments, not 0"):
        run_kernel(code_object)
    with pytest.raises(UsageError, match="argument 0 of test has 8 bytes, not 4"):
        run_kernel(code_object, np.int32(0))


def test_a_wrong_file_is_refused(compile_c, run_kernel, tmp_path):
    whole = compile_c(STORE_ONE)
    unlinked = (tmp_path / "kernel.o").read_bytes()
    for code_object, message in [
        (b"gpu.module @kernels {}", "not ELF"),
        (whole[: len(whole) // 2], "damaged"),
        (unlinked, "not a linked AMDGPU code object"),
        (compile_c(STORE_ONE, chip="gfx942"), "is for .*gfx942"),
    ]:
        with pytest.raises(UsageError, match=message):
            run_kernel(code_object, np.zeros(32, np.int32))


@pytest.mark.parametrize(
    ("target", "lds"), [("gfx942:xnack-", 64), ("gfx11-generic", 64), ("gfx950", 160)]
)
def test_a_launch_is_checked_for_any_chip(compile_c, target, lds):
    kernel = CodeObject(compile_c(STORE_ONE, chip=target)).kernel("test")
    assert kernel.chip == target.partition(":")[0]
    check_launch(kernel, Geometry((1, 1, 1), (64, 1, 1), lds * 1024), [8])
    with pytest.raises(UsageError, match="bytes of LDS"):
        check_launch(kernel, Geometry((1, 1, 1), (64, 1, 1), lds * 1024 + 1), [8])


def test_a_damaged_file_never_gives_a_traceback(compile_c, run_kernel):
    whole, random, refusals = compile_c(STORE_ONE), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(len(whole), size=3)] = random.integers(256, size=3)
        try:
            run_kernel(damaged.tobytes(), np.zeros(32, np.int32), step_limit=1000)
        except (UsageError, Fault):
            refusals += 1
    assert refusals > 10
