"""Asynchronous copies, LDS barriers and transposing loads."""

import numpy as np
import pytest

from rocforge.gpu.faults import Fault, FaultKind

LANE = np.arange(32)
WAIT = "s_wait_asynccnt 0x0"


def random_bytes(*shape):
    return np.random.default_rng(0).integers(1, 200, shape, np.uint8)


@pytest.mark.parametrize("verb", ["global_load", "cluster_load"])
@pytest.mark.parametrize("size", [1, 4, 8, 16])
def test_there_and_back(bench, verb, size):
    source, target = random_bytes(32, size), np.zeros((32, size), np.uint8)
    bench["s[0:1]"], bench["s[2:3]"] = bench.allocate(source) - 16, bench.allocate(target)
    bench["v0"], bench["v1"], bench["v2"] = LANE, size * LANE[::-1], size * LANE + 16
    bench.run(f"{verb}_async_to_lds_b{8 * size} v1, v0, s[0:1] offset:16 scale_offset", WAIT)
    bench.run(f"global_store_async_from_lds_b{8 * size} v0, v2, s[2:3] scale_offset")
    with pytest.raises(Fault, match=r"missing-wait.*asynchronous store"):
        bench.run("global_load_u8 v4, v0, s[2:3]")
    bench.run(WAIT)
    assert (target == source[::-1]).all()


def test_a_masked_lane_touches_neither_memory(bench):
    bench["v[2:3]"] = np.where(LANE == 1, bench.allocate(np.array([7], np.uint32)), 0)
    bench["v0"], bench["v1"] = np.where(LANE == 1, 4, 0x7FFFFFFF), 0
    bench.run("global_load_async_to_lds_b32 v0, v[2:3], off", "ds_store_b32 v1, v1", WAIT)
    assert bench.lds.data[:8].view(np.uint32).tolist() == [0, 7]


def test_a_wait_covers_only_the_older_copies(bench):
    bench["s[0:1]"], bench["v0"] = bench.allocate(np.arange(64, dtype=np.uint32)), 4 * LANE
    load = "global_load_async_to_lds_b32 v0, v0, s[0:1]"
    bench.run(load, f"{load} offset:128", "s_wait_asynccnt 0x1", "ds_load_b32 v1, v0")
    assert bench["v1"] == LANE.tolist()
    with pytest.raises(Fault, match="asynchronous load to LDS bytes 128 to 255") as caught:
        bench.run("ds_load_b32 v1, v0 offset:128")
    assert caught.value.kind is FaultKind.MISSING_WAIT


def test_each_lane_arrives_at_a_barrier_word(bench):
    bench.lds.data.view(np.uint64)[0] = 0x1_00000001
    bench["exec_lo"], bench["v0"], bench["v[2:3]"] = 7, 0, 1
    bench.run("ds_atomic_barrier_arrive_rtn_b64 v[4:5], v0, v[2:3]")
    assert bench["v[4:5]"][:3] == [0x1_00000001, 0x1_00000000, 0x1_E0000001]


def test_a_barrier_word_announces_earlier_copies(bench):
    bench.lds.data.view(np.uint64)[64] = 31 << 32 | 31
    bench["s[0:1]"], bench["v0"] = bench.allocate(np.arange(32, dtype=np.uint32)), 4 * LANE
    bench["v1"] = 512
    bench.run(
        "global_load_async_to_lds_b32 v0, v0, s[0:1]", "ds_atomic_async_barrier_arrive_b64 v1"
    )
    bench.run("ds_load_b32 v2, v1", "ds_load_b32 v3, v0")
    assert (bench["v2"][0], bench["v3"]) == (0xE000001F, LANE.tolist())


@pytest.mark.parametrize(
    "load",
    ["global_load_lds_{} v0, s[0:1]", "buffer_load_{} v0, s[4:7], 0 offen lds"],
)
@pytest.mark.parametrize(
    ("width", "size", "written"), [("ushort", 2, 4), ("dwordx3", 12, 12), ("dwordx4", 16, 16)]
)
def test_gfx950_loads_into_lds_from_m0_on(bench64, load, width, size, written):
    bench, source, step = bench64, random_bytes(32, size), 4 if size <= 4 else 16
    bench["s[0:1]"] = address = bench.allocate(source)
    bench["s[4:7]"], bench["m0"] = address | source.size << 64, 32
    bench["exec"], bench["v0"] = 2**32 - 1, size * np.arange(64)
    expected = bench.lds.data[32 : 32 + 32 * step].reshape(32, step).copy()
    expected[:, :written] = np.pad(source, ((0, 0), (0, written - size)))

    # The ordinary load is counted too, and so may be the one that is left.
    bench.run(load.format(width), "global_load_ubyte v1, v0, s[0:1]", "s_waitcnt vmcnt(2)")
    with pytest.raises(Fault, match="missing-wait"):
        bench.run("ds_read_u8 v1, v0")
    bench.run("s_waitcnt vmcnt(1) lgkmcnt(0)")
    assert (bench.lds.data[32 : 32 + 32 * step] == expected.ravel()).all()


def pack(elements, bits):
    return sum(int(element) << bits * n for n, element in enumerate(elements))


@pytest.mark.parametrize(
    ("mnemonic", "bits", "lane", "sources", "element"),
    [
        ("ds_load_tr16_b128", 16, 11, range(8, 16), 3),
        ("global_load_tr16_b128", 16, 30, range(24, 32), 6),
        ("global_load_tr8_b64", 8, 11, range(8, 16), 3),
        ("ds_load_tr8_b64", 8, 27, [20, 21, 22, 23, 28, 29, 30, 31], 3),
        ("ds_load_tr4_b64", 4, 21, [*range(8, 16), *range(24, 32)], 5),
        ("ds_load_tr6_b96", 6, 21, [4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31], 5),
        ("ds_read_b64_tr_b16", 16, 54, [49, 53, 57, 61], 2),
        ("ds_read_b64_tr_b8", 8, 43, range(33, 48, 2), 3),
        ("ds_read_b64_tr_b4", 4, 43, range(32, 48), 11),
        ("ds_read_b96_tr_b6", 6, 43, range(32, 48), 11),
    ],
)
def test_a_transposing_load(request, mnemonic, bits, lane, sources, element):
    bench = request.getfixturevalue("bench64" if "read" in mnemonic else "bench")
    elements = np.random.default_rng(0).integers(0, 2**bits, (64, len(sources)))
    rows = b"".join(pack(row, bits).to_bytes(16, "little") for row in elements)
    bench.lds.data[:] = np.frombuffer(rows, np.uint8)
    bench["s[0:1]"], bench["v0"] = bench.allocate(bench.lds.data), 16 * np.arange(bench.wave.lanes)
    result = f"v[2:{1 + bits * len(sources) // 32}]"
    text = f"{mnemonic} {result}, v0" + (", s[0:1]" if "global" in mnemonic else "")
    bench.run(text)
    assert bench[result][lane] == pack(elements[list(sources), element], bits)
    bench["exec_lo"] = 1
    if mnemonic.startswith("ds_load"):  # every lane loads, whatever EXEC is
        bench[result] = 0
        bench.run(text)
        assert bench[result][lane] == pack(elements[list(sources), element], bits)
        assert "inactive lanes" in str(*bench.warnings)
    else:
        with pytest.raises(Fault, match="only some lanes active"):
            bench.run(text)
