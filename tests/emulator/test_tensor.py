import itertools

import numpy as np
import pytest

from rocforge.emulator.descriptor import Descriptor, decode_descriptor
from rocforge.emulator.faults import Fault, FaultKind
from rocforge.emulator.transfer import Transfer

LOAD, STORE = "tensor_load_to_lds s[0:3], s[4:11]", "tensor_store_from_lds s[0:3], s[4:11]"
WAIT = "s_wait_tensorcnt 0x0"
READ_LDS, WRITE_LDS = "ds_load_b32 v1, v0", "ds_store_b32 v0, v1"


def join(dwords):
    return sum(int(dword, 16) << 32 * index for index, dword in enumerate(dwords.split()))


@pytest.fixture
def matrix(bench):
    """A 3x5 matrix of i32, and in s[0:11] a 2x4 tile of which 1x3 remain, at LDS byte 64."""
    matrix = np.arange(1, 16, dtype=np.int32).reshape(3, 5)
    bench["s[0:1]"] = join("1 40")
    bench["s[2:3]"] = 1 << 63 | bench.allocate(matrix) + 4 * 12
    bench["s[4:11]"] = join("20000 30000 10000 40000 2 5 0 0")
    bench["v0"] = 64 + 4 * (np.arange(32) % 8)
    return matrix


def test_decodes_what_llvm_encodes():
    """The dwords come from LLVM's amdgpu.make_dma_descriptor."""
    groups = [
        "00000001 00002000 34567800 80007f12",
        "00010000 00280000 000c0000 00100000 00020004 00000030 02400000 00000000",
        "00000007 00000006 00000fc0 00020000",
        "00005e80 00090000 00030000 00000000",
    ]
    assert decode_descriptor(list(map(join, groups)), is_load=True) == Descriptor(
        global_address=0x7F1234567800,
        lds_address=8192,
        element_bytes=2,
        tile=(3, 2, 2, 4, 16),
        remaining=(9, 6, 7, 12, 40),
        strides=(24192, 4032, 576, 48, 1),
    )


@pytest.mark.parametrize("seed", range(40))
def test_a_transfer_equals_a_walk_over_its_elements(bench, seed):
    random = np.random.default_rng(seed)
    rank, size, is_load = seed % 5 + 1, 2 ** int(random.integers(4)), seed % 2 == 0
    tile, remaining = random.integers(1, 3, rank).tolist(), random.integers(1, 4, rank).tolist()
    strides = [5**axis for axis in reversed(range(rank))]
    tensor = random.integers(1, 256, (5**rank, size), np.uint8)
    lds = bench.lds.data.reshape(-1, size)
    lds[:] = random.integers(1, 256, lds.shape)

    expected_tensor, expected_lds = tensor.copy(), lds.copy()
    for slot, position in enumerate(itertools.product(*map(range, tile)), start=8):
        inside, element = (np.array(position) < remaining).all(), np.dot(position, strides)
        if is_load:
            expected_lds[slot] = tensor[element] if inside else 0
        elif inside:
            expected_tensor[element] = lds[slot]

    descriptor = Descriptor(bench.allocate(tensor), 8 * size, size, tile, remaining, strides)
    Transfer(descriptor, is_load, bench.memory, bench.lds).move()
    assert (tensor == expected_tensor).all()
    assert (lds == expected_lds).all()


def test_a_load_ignores_exec_and_later_changes_to_its_registers(bench, matrix):
    bench["exec_lo"] = 0
    bench.run(LOAD)
    bench["exec_lo"], bench["s[0:11]"] = -1, 0
    bench.run(WAIT, READ_LDS)
    assert bench["v1"][:8] == [13, 14, 15, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("finish", [WAIT, "s_endpgm"])
def test_a_store_moves_its_data_as_late_as_it_may(bench, matrix, finish):
    bench["v1"] = 99
    bench.run(WRITE_LDS, STORE, READ_LDS)
    assert matrix[2].tolist() == [11, 12, 13, 14, 15]
    bench.run(finish)
    assert matrix[2].tolist() == [11, 12, 99, 99, 99]


def test_an_empty_extent_never_touches_global_memory(bench, matrix):
    bench["s6"], bench["s[2:3]"] = 0, 1 << 63
    bench.run(STORE, WAIT, LOAD, WAIT, READ_LDS)
    assert bench["v1"] == [0] * 32


def test_a_null_descriptor_moves_nothing_but_is_counted(bench, matrix):
    bench.run(LOAD)
    bench["s[0:1]"] = join("0 40")
    bench.run(LOAD, "s_wait_tensorcnt 0x1", READ_LDS)
    assert bench["v1"][0] == 13


@pytest.mark.parametrize(
    ("first", "second"),
    [(LOAD, READ_LDS), (LOAD, WRITE_LDS), (LOAD, STORE), (STORE, WRITE_LDS), (STORE, LOAD)],
)
def test_missing_wait(bench, matrix, first, second):
    bench.run(first, WAIT, second, WAIT)
    with pytest.raises(Fault, match="LDS bytes 64 to") as caught:
        bench.run(first, "s_wait_tensorcnt 0x1", second)
    assert caught.value.kind is FaultKind.MISSING_WAIT


@pytest.mark.parametrize(
    ("register", "value", "kind", "message"),
    [
        ("s0", 2, "bad-descriptor", "count is 2"),
        ("s0", 5, "bad-descriptor", "restore state"),
        ("s3", 0x7F12, "bad-descriptor", "type is 0"),
        ("s3", 0x82000000, "bad-descriptor", "address above bit 56"),
        ("s4", 0x20003, "bad-descriptor", "workgroup_mask"),
        ("s8", 0x20000, "bad-descriptor", "tile_dim1 is 0, but tile_dim2 is not"),
        ("s5", 0x40000, "out-of-bounds", r"bytes 48 to 63 of the buffer.*tile \(2, 4\)"),
        ("s1", 996, "lds-out-of-bounds", "byte 1027"),
    ],
)
def test_faults(bench, matrix, register, value, kind, message):
    bench[register] = value
    with pytest.raises(Fault, match=message) as caught:
        bench.run(LOAD)
    assert caught.value.kind is FaultKind(kind)
