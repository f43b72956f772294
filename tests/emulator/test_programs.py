"""Compiled kernels that call, spill, use the code object's data, and wait for one another."""

import re

import numpy as np
import pytest

from rocforge.core.errors import UsageError
from rocforge.gpu.faults import Fault, FaultKind

from .machine_code import with_descriptor

both_chips = pytest.mark.parametrize("chip", ["gfx1250", "gfx950"])
THREADS = np.arange(64)


@pytest.fixture
def run(compile_c, run_kernel):
    def run(source, *flags, chip="gfx1250", size=64, block=64, grid=(1, 1, 1), races=False):
        out = np.zeros(size, np.int32)
        options = {"allow": ["race"], "on_warning": lambda _: None} if races else {}
        code_object = compile_c(source, *flags, chip=chip)
        run_kernel(code_object, out, grid=grid, block=(block, 1, 1), **options)
        return out.tolist()

    return run


@both_chips
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_recursion_and_function_pointers(run, chip, level):
    source = """
    static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    int negate(int n) { return -n; }
    int (*functions[])(int) = {fibonacci, negate};
    KERNEL test(GLOBAL int *out) { out[THREAD] = functions[THREAD % 2](THREAD % 8); }"""
    assert run(source, level, chip=chip) == [0, -1, 1, -3, 3, -5, 8, -7] * 8


@both_chips
def test_tables_and_globals(run, chip):
    source = """
    static const short primes[] = {2, 3, 5, 7};
    __attribute__((visibility("default"))) int zeros[4], ten = 10, *pointer = &ten;
    KERNEL test(GLOBAL int *out) {
      out[THREAD] = primes[THREAD % 4] + zeros[THREAD % 4] + *pointer;
    }"""
    assert run(source, chip=chip) == [12, 13, 15, 17] * 16


def test_an_undefined_symbol_is_refused(run):
    source = """__attribute__((visibility("default"))) int elsewhere(void);
    KERNEL test(GLOBAL int *out) { *out = elsewhere(); }"""
    with pytest.raises(UsageError, match="uses elsewhere, but does not define it"):
        run(source)


@both_chips
def test_one_flat_access_reaches_all_three_memories(run, chip):
    source = """
    __attribute__((noinline)) static void bump(int *p) {
      *p += 100 + __builtin_amdgcn_is_private((__attribute__((address_space(0))) int *)p);
    }
    KERNEL test(GLOBAL int *out) {
      IN_LDS int shared[64];
      int own[5], t = THREAD;
      for (int i = 0; i < 5; ++i) own[i] = t + i;
      shared[t] = 0;
      bump(t % 3 == 0 ? (int *)out + t : t % 3 == 1 ? (int *)shared + t : own + t % 5);
      out[t] += 2 * shared[t] + 3 * own[t % 5];
    }"""
    expected = np.array([100, 200, 303])[THREADS % 3] + 3 * (THREADS + THREADS % 5)
    assert run(source, chip=chip) == expected.tolist()


@pytest.mark.parametrize(("threads", "uses"), [(64, b"s_set_vgpr_msb"), (1024, b"scratch_store")])
def test_more_values_than_256_registers_hold(run, tmp_path, threads, uses):
    source = f"""__attribute__((amdgpu_flat_work_group_size(1, {threads})))
    KERNEL test(volatile GLOBAL int *out) {{
      int values[300], sum = 0;
      #pragma unroll
      for (int i = 0; i < 300; ++i) out[THREAD] = THREAD + i, values[i] = out[THREAD];
      #pragma unroll
      for (int i = 299; i >= 0; --i) out[THREAD] = sum, sum = out[THREAD] + i * values[i];
      out[THREAD] = sum;
    }}"""
    assert run(source, "-save-temps") == [sum(i * (t + i) for i in range(300)) for t in range(64)]
    assert uses in (tmp_path / "kernel.s").read_bytes()


@both_chips
def test_long_branches(run, tmp_path, chip):
    source = """KERNEL test(volatile GLOBAL int *out) {
      while (out[THREAD] < THREAD % 4) ++out[THREAD];
    }"""
    flags = ("-mllvm", "-amdgpu-s-branch-bits=4", "-save-temps")
    assert run(source, *flags, chip=chip) == [0, 1, 2, 3] * 16
    assert re.search("s_add_pc|s_set_?pc", (tmp_path / "kernel.s").read_text())


def test_gfx950_finds_its_workgroup_and_preloaded_arguments(run):
    source = """KERNEL test(GLOBAL int *out) {
      out[3 * __builtin_amdgcn_workgroup_id_z() + __builtin_amdgcn_workgroup_id_x()] = THREAD;
    }"""
    flags = ("-mllvm", "-amdgpu-kernarg-preload-count=1")
    shape = {"size": 6, "block": 70, "grid": (3, 1, 2)}
    assert run(source, *flags, chip="gfx950", races=True, **shape) == [69] * 6


MEETING = """KERNEL test(GLOBAL int *out) {
  __atomic_fetch_add(out, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(out, __ATOMIC_SEQ_CST) < 3);
  out[1 + __builtin_amdgcn_workgroup_id_x()] = *out;
}"""


def test_a_workgroup_may_wait_for_a_later_one(run):
    assert run(MEETING, size=4, block=1, grid=(3, 1, 1)) == [3, 3, 3, 3]
    with pytest.raises(Fault, match="keeps polling global memory") as caught:
        run(MEETING, size=4, block=1, grid=(2, 1, 1))
    assert caught.value.kind is FaultKind.STEP_LIMIT


def test_the_step_limit_is_for_each_workgroup(compile_c, run_kernel):
    code_object = compile_c("KERNEL test(GLOBAL int *out) { __sync_fetch_and_add(out, 1); }")
    out = np.zeros(1, np.int32)
    assert run_kernel(code_object, out, grid=(100, 1, 1), block=(1, 1, 1), step_limit=50) > 500
    assert out[0] == 100


def test_a_loop_that_only_watches_the_clock_ends(run):
    source = """KERNEL test(GLOBAL int *out) {
      for (long end = __builtin_readcyclecounter() + 100000; __builtin_readcyclecounter() < end;)
        __builtin_amdgcn_s_sleep(1);
      *out = 1;
    }"""
    assert run(source, size=1) == [1]


def test_a_named_barrier_holds_only_its_members(compile_c, run_kernel):
    source = r"""KERNEL test(volatile GLOBAL int *out) {
      int wave = __builtin_amdgcn_readfirstlane(THREAD) / 32;
      if (wave == 0) __asm__ volatile("s_mov_b32 m0, 0x20001\n s_barrier_init m0");
      BARRIER;
      if (wave == 1) { while (!out[0]); return; }
      if (wave == 2) __builtin_amdgcn_s_sleep(1), __builtin_amdgcn_s_sleep(1), out[1] = 7;
      __asm__ volatile("s_barrier_join 1\n s_barrier_signal 1\n s_barrier_wait 1" ::: "memory");
      if (wave == 0) out[0] = out[1];
    }"""
    code_object, out = compile_c(source), np.zeros(2, np.int32)
    with pytest.raises(Fault, match="bad-kernel-descriptor: named barrier 1 does nothing"):
        run_kernel(code_object, out, block=(96, 1, 1))
    run_kernel(with_descriptor(code_object, 44, 1 << 14), out, block=(96, 1, 1))
    assert out.tolist() == [7, 7]


CLUSTERED = """
define amdgpu_kernel void @test(ptr addrspace(1) %out) "amdgpu-cluster-dims"="2,1,1" {
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  %inner = call i32 @llvm.amdgcn.cluster.workgroup.flat.id()
  %own = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %id
  %tens = mul i32 %id, 10
  %value = add i32 %tens, %inner
  store volatile i32 %value, ptr addrspace(1) %own
  call void @llvm.amdgcn.s.cluster.barrier()
  %peer.id = xor i32 %id, 1
  %peer = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %peer.id
  %seen = load volatile i32, ptr addrspace(1) %peer
  %copy = getelementptr i32, ptr addrspace(1) %own, i32 1
  store i32 %seen, ptr addrspace(1) %copy
  ret void
}"""


def test_the_workgroups_of_a_cluster_run_together(compile_c, run_kernel):
    code_object, out = compile_c(CLUSTERED, language="ir"), np.zeros((4, 2), np.int32)
    run_kernel(code_object, out, grid=(4, 1, 1))
    assert out.tolist() == [[0, 11], [11, 0], [20, 31], [31, 20]]
    with pytest.raises(UsageError, match="whole number of clusters"):
        run_kernel(code_object, out, grid=(3, 1, 1))


def test_halves_of_registers_are_decoded(run):
    source = """KERNEL test(GLOBAL int *out) {
      int value = THREAD;
      __asm__("v_mov_b16 %0.h, %0.l" : "+v"(value));
      out[THREAD] = value;
    }"""
    true16 = ("-Xclang", "-target-feature", "-Xclang", "+real-true16")
    assert run(source, *true16) == (THREADS * 0x10001).tolist()
