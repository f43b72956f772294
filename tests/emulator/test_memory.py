import numpy as np
import pytest

from rocforge.gpu.faults import Fault, FaultKind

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
    assert bench.lds.data[[16, 16 + step]].tolist() == [111, 222]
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


@pytest.mark.parametrize(
    ("suffix", "lds_suffix", "expected"),
    [
        ("d16_u8", "u8_d16", 0x11110080),
        ("d16_i8", "i8_d16", 0x1111FF80),
        ("d16_b16", "u16_d16", 0x11117F80),
        ("d16_hi_u8", "u8_d16_hi", 0x00802222),
        ("d16_hi_i8", "i8_d16_hi", 0xFF802222),
        ("d16_hi_b16", "u16_d16_hi", 0x7F802222),
    ],
)
def test_a_load_into_half_a_register(bench, suffix, lds_suffix, expected):
    bench["s[0:1]"], bench["v0"] = bench.allocate(np.zeros(2, np.uint8)), 0
    bench["v1"], bench["v2"], bench["v3"] = 0x7F80ABCD, 0x11112222, 0x11112222
    bench.run("global_store_d16_hi_b16 v0, v1, s[0:1]", f"global_load_{suffix} v2, v0, s[0:1]")
    bench.run("ds_store_b16_d16_hi v0, v1", f"ds_load_{lds_suffix} v3, v0")
    assert bench["v3"] == [expected] * 32
    # With ECC, a load from memory clears the other half.
    assert bench["v2"] == [expected & (0xFFFF0000 if "hi" in suffix else 0xFFFF)] * 32


def test_a_masked_lds_lane_is_dropped(bench):
    bench["v0"], bench["v1"] = np.where(LANE % 2, 0x7FFFFFFF, 4 * LANE), LANE + 1
    bench.run("ds_store_b32 v0, v1 offset:8", "ds_load_b32 v2, v0 offset:8")
    assert bench["v2"] == np.where(LANE % 2, 0, LANE + 1).tolist()
    bench["v0"] = -4
    bench.run("ds_load_b32 v2, v0 offset:12")
    assert bench["v2"] == [1] * 32
    with pytest.raises(Fault, match="byte -4 of LDS"):
        bench.run("ds_load_b32 v2, v0")


@pytest.mark.parametrize(
    ("chip", "records_bit", "width"), [("bench", 57, "b64"), ("bench64", 64, "dwordx2")]
)
def test_a_buffer_is_range_checked_dword_by_dword(request, chip, records_bit, width):
    bench = request.getfixturevalue(chip)
    data = np.arange(1, 9, dtype=np.uint32)
    bench["s[0:3]"], bench["s4"], bench["v1"] = bench.allocate(data) | 20 << records_bit, 4, 0
    bench["v0"] = np.resize([0, 8, 16, 0x80000000], bench.wave.lanes)
    bench.run(f"buffer_load_{width} v[2:3], v0, s[0:3], s4 offen offset:4")
    assert (bench["v2"][:4], bench["v3"][:4]) == ([3, 5, 0, 0], [4, 0, 0, 0])
    bench["v[2:3]"] = 0
    bench.run(f"buffer_store_{width} v[2:3], v0, s[0:3], s4 offen offset:4")
    assert data.tolist() == [1, 2, 0, 0, 0, 6, 7, 8]


def test_a_buffer_with_a_stride(bench):
    bench["s[0:3]"] = bench.allocate(np.arange(1, 7, dtype=np.uint32)) | 24 << 57 | 8 << 108
    bench["v0"], bench["v1"] = LANE, 4
    bench.run("buffer_load_b32 v2, v[0:1], s[0:3], null idxen offen")
    assert bench["v2"][:5] == [2, 4, 6, 0, 0]


def test_a_scalar_load_from_a_buffer(bench):
    bench["s[0:3]"] = bench.allocate(np.array([5, 6, 7], np.uint32)) | 8 << 57
    bench.run("s_buffer_load_b64 s[4:5], s[0:3], 0x4")
    assert (bench["s4"], bench["s5"]) == (6, 0)


def test_only_an_aligned_scalar_load_may_overhang_its_buffer(bench):
    bench["s[0:1]"] = bench.allocate(np.array([5, 6, 7], np.uint32))
    bench.run("s_load_b128 s[4:7], s[0:1], 0x0")
    assert bench["s6"] == 7
    with pytest.raises(Fault, match="bytes 4 to 19"):
        bench.run("s_load_b128 s[4:7], s[0:1], 0x4")


def test_each_lane_has_its_own_scratch(bench):
    bench["v0"], bench["v1"], bench["s0"] = 3, LANE, 8
    bench.run("scratch_store_b32 v0, v1, s0 offset:4 scale_offset")
    bench.run("scratch_load_b32 v2, off, off offset:24")
    assert bench["v2"] == LANE.tolist()
    for offset, byte in ((61, 64), (-4, -4)):
        with pytest.raises(Fault, match=f"byte {byte} of a lane's scratch"):
            bench.run(f"scratch_load_b32 v2, off, off offset:{offset}")


def test_buffers_at_given_addresses_may_adjoin(bench):
    for address, value in ((0x5004, 2), (0x5000, 1)):
        assert bench.memory.allocate("x", np.full(4, value, np.uint8), address=address) == address
    bench["v[0:1]"] = 0x5003 + LANE % 2
    bench.run("global_load_u8 v2, v[0:1], off")
    assert bench["v2"] == [1, 2] * 16
    with pytest.raises(Fault, match="bytes 3 to 4"):
        bench.run("global_load_u16 v2, v[0:1], off")


@pytest.mark.parametrize(
    ("straddle", "byte", "error", "kind"),
    [(8, 12, -1, "address-carry"), (8, 4, 1, "address-carry"), (None, 4, 1, "out-of-bounds")],
)
def test_an_address_that_is_off_by_4_gib(bench, straddle, byte, error, kind):
    address = bench.memory.allocate("x", np.zeros(16, np.uint8), straddle_4gib=straddle)
    assert straddle is None or (address + straddle) % 2**32 == 0
    bench["v[0:1]"] = address + byte + error * 2**32
    with pytest.raises(Fault, match="exactly 4 GiB") as caught:
        bench.run("global_load_b32 v2, v[0:1], off")
    assert (caught.value.kind.value, caught.value.offset) == (kind, byte)
