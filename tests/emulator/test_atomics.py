import numpy as np
import pytest

LANE = np.arange(32)

# The operation, the old value, the operand and the new value.
CASES = [
    ("add_u32", 0xFFFFFFFF, 3, 2),
    ("add_u64", 0xFFFFFFFF, 3, 0x100000002),
    ("sub_u32", 1, 3, 0xFFFFFFFE),
    ("min_i32", 1, 0xFFFFFFFF, 0xFFFFFFFF),
    ("min_u32", 1, 0xFFFFFFFF, 1),
    ("max_i64", 1 << 63, 5, 5),
    ("max_u64", 1 << 63, 5, 1 << 63),
    ("and_b32", 12, 10, 8),
    ("or_b64", 12, 10 << 32, 10 << 32 | 12),
    ("xor_b32", 12, 10, 6),
    ("inc_u32", 4, 5, 5),
    ("inc_u32", 5, 5, 0),
    ("dec_u32", 0, 5, 5),
    ("dec_u64", 6, 5, 5),
    ("dec_u32", 5, 5, 4),
    ("cond_sub_u32", 4, 5, 4),
    ("cond_sub_u32", 7, 5, 2),
    ("sub_clamp_u32", 4, 5, 0),
    ("add_f32", 0x3F800000, 0x40000000, 0x40400000),
    ("add_f64", 0x3FF0 << 48, 0x4000 << 48, 0x4008 << 48),
    ("min_num_f32", 0x7FC00000, 0xBF800000, 0xBF800000),
    ("max_num_f64", 0xBFF0 << 48, 0xC000 << 48, 0xBFF0 << 48),
    ("pk_add_f16", 0x3C004000, 0x3C003C00, 0x40004200),
    ("pk_add_bf16", 0x43804381, 0x3F803F80, 0x43804382),  # 256 + 1 and 258 + 1 tie to even
]


@pytest.mark.parametrize(("name", "old", "operand", "new"), CASES)
def test_an_operation_in_every_space(bench, name, old, operand, new):
    is_wide = name.endswith("64")
    data, result = ("v[2:3]", "v[4:5]") if is_wide else ("v2", "v4")
    cells = np.full(3, old, np.uint64)
    address = bench.allocate(cells)
    bench.lds.data[:8].view(np.uint64)[0] = old
    bench["exec_lo"], bench["v0"], bench["v[6:7]"] = 2, 0, address + 8
    bench["s[0:1]"], bench["s[4:7]"] = address, address | 24 << 57
    returning = "th:TH_ATOMIC_RETURN"
    for text, destination in [
        (f"global_atomic_{name} {result}, v0, {data}, s[0:1] {returning}", result),
        (f"flat_atomic_{name} {result}, v[6:7], {data} {returning}", result),
        (f"buffer_atomic_{name} {data}, off, s[4:7], null offset:16 {returning}", data),
        (f"ds_{'_rtn_'.join(name.rsplit('_', 1))} {result}, v0, {data}", result),
    ]:
        bench[data], bench[result] = operand, 77
        bench.run(text)
        assert bench[destination][1] == old
    assert cells.tolist() == [new] * 3
    assert bench.lds.data[:8].view(np.uint64)[0] == new


def test_lanes_that_share_an_address_all_count(bench):
    cells = np.zeros(3, np.uint32)
    bench["s[0:1]"], bench["v0"], bench["v1"] = bench.allocate(cells), 4 * (LANE % 3), 1
    bench.run("global_atomic_add_u32 v2, v0, v1, s[0:1] th:TH_ATOMIC_RETURN")
    bench.run("global_atomic_add_u32 v0, v1, s[0:1]")
    assert bench["v2"] == (LANE // 3).tolist()
    assert cells.tolist() == [22, 22, 20]


def test_lds_exchanges_and_counters(bench):
    words = bench.lds.data.view(np.uint32)
    words[:3] = 0xFF, 5, 6
    bench["exec_lo"], bench["m0"], bench["v0"], bench["v1"], bench["v2"] = 1, 0, 0, 0x0F, 0x100
    bench.run("ds_mskor_b32 v0, v1, v2")
    bench.run("ds_storexchg_2addr_rtn_b32 v[4:5], v0, v1, v2 offset0:1 offset1:2")
    assert (bench["v4"][0], bench["v5"][0]) == (5, 6)
    bench["exec_lo"] = 0b1101
    bench.run("ds_append v3 offset:4", "ds_consume v6 offset:8")
    assert bench["v3"][2] == 0x0F
    assert words[:3].tolist() == [0x1F0, 0x12, 0xFD]


@pytest.mark.parametrize("chip", ["gfx1250", "gfx950"])
def test_compiled_atomics(compile_c, run_kernel, chip):
    source = """
    #define TRIPLE(p) for (int x = *(p); !__atomic_compare_exchange_n(p, &x, x * 3, 0, 0, 0);)
    KERNEL test(GLOBAL int *out) {
      IN_LDS int shared[2];
      shared[0] = 1, shared[1] = 0;
      BARRIER;
      if (THREAD % 16 == 0) { TRIPLE(out); TRIPLE(shared); }
      __atomic_fetch_add(shared + 1, THREAD, __ATOMIC_SEQ_CST);
      __atomic_fetch_min(out + 3 + THREAD % 2, -(int)THREAD, __ATOMIC_SEQ_CST);
      BARRIER;
      out[1] = shared[0], out[2] = shared[1];
    }"""
    out = np.ones(5, np.int32)
    run_kernel(compile_c(source, chip=chip), out, block=(128, 1, 1))
    assert out.tolist() == [3**8, 3**8, sum(range(128)), -126, -127]
