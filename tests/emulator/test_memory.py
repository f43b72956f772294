import numpy as np
import pytest

from rocforge.emulator.faults import Fault, FaultKind

LANE = np.arange(32)
# The suffix of a load, that of the matching store, the registers, and the bytes.
WIDTHS = [
    ("u8", "b8", "v4", 1),
    ("i8", "b8", "v4", 1),
    ("u16", "b16", "v4", 2),
    ("i16", "b16", "v4", 2),
    ("b32", "b32", "v4", 4),
    ("b64", "b64", "v[4:5]", 8),
    ("b96", "b96", "v[4:6]", 12),
    ("b128", "b128", "v[4:7]", 16),
]


def random_bytes(*shape):
    return np.random.default_rng(0).integers(1, 256, shape, np.uint8)


def as_loaded(data, suffix):
    value = int.from_bytes(data.tobytes(), "little", signed=suffix[0] == "i")
    return value % 2**32 if value < 0 else value


@pytest.mark.parametrize(("load", "store", "data", "size"), WIDTHS)
def test_every_width_goes_through_global_memory_and_lds(bench, load, store, data, size):
    source, target = random_bytes(32, size), np.zeros((32, size), np.uint8)
    bench["s[0:1]"], bench["v[2:3]"] = bench.allocate(source), bench.allocate(target) + size * LANE
    bench["v0"], bench["v1"] = LANE, size * LANE
    expected = [as_loaded(row, load) for row in source]

    bench.run(f"global_load_{load} {data}, v0, s[0:1] scale_offset")
    assert bench[data] == expected
    bench.run(f"ds_store_{store} v1, {data} offset:16")
    bench[data], bench["v1"] = 0, size * LANE + 16
    bench.run(f"ds_load_{load} {data}, v1")
    assert bench[data] == expected
    bench.run(f"global_store_{store} v[2:3], {data}, off")
    assert (target == source).all()


@pytest.mark.parametrize(
    ("suffix", "data", "size"),
    [(load, data.replace("v", "s"), size) for load, _, data, size in WIDTHS]
    + [("b256", "s[4:11]", 32), ("b512", "s[4:19]", 64)],
)
def test_scalar_load(bench, suffix, data, size):
    source = random_bytes(4 + size) | 0x80
    bench["s[0:1]"] = bench.allocate(source) + 8
    bench.run(f"s_load_{suffix} {data}, s[0:1], -0x4")
    assert bench[data] == as_loaded(source[4:], suffix)


def test_only_the_register_offset_is_scaled(bench):
    bench["s[0:1]"] = bench.allocate(np.arange(64, dtype=np.uint32)) + 40
    bench["s2"], bench["v0"] = 3, LANE - 5
    bench.run("s_load_b32 s3, s[0:1], s2 offset:0x8 scale_offset")
    bench.run("global_load_b32 v1, v0, s[0:1] offset:-8 scale_offset")
    assert bench["s3"] == 15
    assert bench["v1"] == (LANE + 3).tolist()


@pytest.mark.parametrize(
    ("form", "first", "second", "both", "step"),
    [
        ("2addr_b32", "v2", "v3", "v[0:1]", 4),
        ("2addr_b64", "v[2:3]", "v[4:5]", "v[0:3]", 8),
        ("2addr_stride64_b32", "v2", "v3", "v[0:1]", 256),
        ("2addr_stride64_b64", "v[2:3]", "v[4:5]", "v[0:3]", 512),
    ],
)
def test_two_addresses(bench, form, first, second, both, step):
    bench["exec_lo"], bench["v0"], bench[first], bench[second] = 1, 16, 111, 222
    bench.run(f"ds_store_{form} v0, {first}, {second} offset1:1")
    assert bench.lds.load(np.array([16, 16 + step]), 1).tolist() == [[111], [222]]
    bench.run(f"ds_load_{form} {both}, v0 offset0:1")
    assert bench[both][0] == 222 | 111 << int(form[-2:])


def test_lanes_may_point_to_different_buffers(bench):
    even, odd = (bench.allocate(np.array([value], np.uint32)) for value in (1, 2))
    bench["v[0:1]"] = np.where(LANE % 2, odd, even)
    bench.run("global_load_b32 v2, v[0:1], off")
    assert bench["v2"] == [1, 2] * 16


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("global_load_b32 v1, v0, s[0:1] offset:900", "out-of-bounds", "1027 of the buffer"),
        ("global_store_b32 v0, v1, s[0:1] offset:900", "out-of-bounds", "which has 1024"),
        ("ds_load_b32 v1, v0 offset:900", "lds-out-of-bounds", "byte 1027 of LDS"),
        ("ds_store_b32 v0, v1 offset:900", "lds-out-of-bounds", "which has 1024"),
    ],
)
def test_only_an_active_lane_can_be_out_of_bounds(bench, text, kind, message):
    bench["s[0:1]"], bench["v0"] = bench.allocate(np.zeros(1024, np.uint8)), 4 * LANE
    for without_the_last_lane in (0x7FFFFFFF, 0):
        bench["exec_lo"] = without_the_last_lane
        bench.run(text)
    bench["exec_lo"] = -1
    with pytest.raises(Fault, match=message) as caught:
        bench.run(text)
    assert caught.value.kind is FaultKind(kind)


def test_before_a_buffer_and_far_from_any(bench):
    bench["s[0:1]"], bench["s[2:3]"] = bench.allocate(np.zeros(8, np.uint8)), 0
    with pytest.raises(Fault, match="bytes -4 to -1"):
        bench.run("s_load_b32 s4, s[0:1], -0x4")
    with pytest.raises(Fault, match="address 0x0 is in no buffer"):
        bench.run("s_load_b32 s4, s[2:3], 0x0")
