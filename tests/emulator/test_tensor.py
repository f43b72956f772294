import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest

from rocforge.emulator.options import Options
from rocforge.gpu import descriptor_bits
from rocforge.gpu.descriptor import Descriptor, Iteration, Padding
from rocforge.gpu.descriptor_bits import decode_descriptor
from rocforge.gpu.faults import Fault, FaultKind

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


# The fields that were given to LLVM's amdgpu.make_dma_descriptor, and the dwords that it made.
FROM_LLVM = Path(__file__).with_name("descriptors_from_llvm.jsonl").read_text().splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, FROM_LLVM)], ids=lambda case: case["name"])
def test_decodes_what_llvm_encodes(case):
    pad, iterate = case.get("pad"), case.get("iterate")
    rows = tuple(case["gather"]["indices"]) if "gather" in case else None
    assert decode_descriptor([*map(join, case["groups"])], True, in_cluster=True) == Descriptor(
        global_address=int(case["global_addr"], 16),
        lds_address=case["lds_addr"],
        element_bytes=case["elem_bytes"],
        tile=(len(rows), *case["tile_dim"]) if rows else tuple(case["tile_dim"][::-1]),
        remaining=tuple(case["tensor_dim"][::-1]),
        strides=(*case["tensor_stride"][::-1], 1),
        padding=pad and Padding(4 * pad["interval_dwords"], 4 * pad["amount_dwords"]),
        iteration=iterate
        and Iteration(iterate["count"], iterate["global_increment"], iterate["lds_increment"]),
        rows=rows,
        barrier=case.get("barrier_addr"),
        workgroup_mask=case.get("workgroup_mask", 0),
    )


def test_decodes_short_indices():
    groups = ["80000001 0 0 80000000", "0 0 0 10000 9", "20001 40003 60005 80007", "ffff0009"]
    assert decode_descriptor([*map(join, groups)], True).rows == tuple(range(1, 10))


def transfer(bench, descriptor, is_load):
    """Encodes a descriptor, and runs it."""
    groups, fields = [0] * 4, descriptor_bits.FIELDS
    padding, iteration, rows = descriptor.padding, descriptor.iteration, descriptor.rows
    values = [
        *zip(fields["TILE_DIMS"], descriptor.tile[::-1], strict=False),
        *zip(fields["TENSOR_DIMS"], descriptor.remaining[::-1], strict=False),
        *zip(fields["STRIDES"], descriptor.strides[-2::-1], strict=False),
        *(((2, 16 * n, 16), row) for n, row in enumerate(rows or ())),
    ]
    named = {"COUNT": 1, "TYPE": 2, "GATHER": bool(rows), "LDS_ADDR": descriptor.lds_address}
    named |= {"GLOBAL_ADDR": descriptor.global_address}
    named |= {"DATA_SIZE": descriptor.element_bytes.bit_length() - 1}
    if padding:
        named |= {"PAD_ENABLE": 1, "PAD_INTERVAL": padding.interval.bit_length() - 4}
        named |= {"PAD_AMOUNT": padding.amount // 4 - 1}
    if iteration:
        named |= {"ITERATE_ENABLE": 1, "ITERATE_COUNT": iteration.passes - 1}
        named |= {"GLOBAL_INCREMENT": iteration.global_increment}
        named |= {"LDS_INCREMENT": iteration.lds_increment}
    for (group, low_bit, _), value in [*values, *((fields[n], v) for n, v in named.items())]:
        groups[group] |= value << low_bit
    names = ("s[0:3]", "s[4:11]", "s[12:15]", "s[16:19]")
    for name, group in zip(names, groups, strict=True):
        bench[name] = group
    bench.run(f"{LOAD if is_load else STORE}, {names[2]}, {names[3]}", WAIT)


def walk(descriptor):
    """For each element: its byte in LDS, and its number in the tensor or None if out of bounds."""
    size, padding = descriptor.element_bytes, descriptor.padding
    iteration = descriptor.iteration or Iteration(1, 0, 0)
    for number in range(iteration.passes):
        for visit, position in enumerate(itertools.product(*map(range, descriptor.tile))):
            if descriptor.rows:
                position = descriptor.rows[position[0]], position[1]
            byte = size * (visit + number * iteration.lds_increment)
            byte += byte // padding.interval * padding.amount if padding else 0
            element = np.dot(position, descriptor.strides) + number * iteration.global_increment
            inside = (np.array(position) < descriptor.remaining).all()
            yield descriptor.lds_address + byte, element if inside else None


@pytest.mark.parametrize("mode", ["load", "store", "pad", "iterate", "gather", "padded gather"])
@pytest.mark.parametrize("seed", range(20))
def test_a_transfer_equals_a_walk_over_its_elements(bench, mode, seed):
    random = np.random.default_rng(seed)
    rank = 2 if "gather" in mode else seed % (3 if mode == "iterate" else 5) + 1
    is_load = seed % 2 == 0 if mode in ("iterate", "gather") else mode != "store"
    size = 2 ** int(random.integers(4))
    tile = tuple(random.integers(1, 3 if rank > 2 else 5, rank).tolist())
    if "pad" in mode:  # a padded row is whole dwords
        tile = (*tile[:-1], -(-tile[-1] * size // 4) * 4 // size if size < 4 else tile[-1])
    tensor = random.integers(1, 256, (3 * 5**rank, size), np.uint8)
    lds = bench.lds.data
    lds[:] = random.integers(1, 256, lds.shape)
    descriptor = Descriptor(
        *(bench.allocate(tensor), 24, size, tile),
        remaining=tuple(random.integers(1, 5, rank).tolist()),
        strides=tuple(5**axis for axis in reversed(range(rank))),
        padding=Padding(8 << seed % 2, 4 + 8 * (seed % 3)) if "pad" in mode else None,
        iteration=Iteration(3, 5**rank, math.prod(tile) + seed // 10)
        if mode == "iterate"
        else None,
        rows=tuple(random.integers(0, 5, tile[0]).tolist()) if "gather" in mode else None,
    )

    expected_tensor, expected_lds = tensor.copy(), lds.copy()
    for byte, element in walk(descriptor):
        if is_load:
            expected_lds[byte : byte + size] = 0 if element is None else tensor[element]
        elif element is not None:
            expected_tensor[element] = lds[byte : byte + size]
    transfer(bench, descriptor, is_load)
    assert (tensor == expected_tensor).all()
    assert (lds == expected_lds).all()


@pytest.mark.parametrize(("bounds", "last_row"), [("blind", [7, 8]), ("advance", [0, 0])])
def test_whether_the_bounds_see_the_passes_advance(bench, bounds, last_row):
    address = bench.allocate(np.arange(1, 9, dtype=np.uint8))
    descriptor = Descriptor(address, 0, 1, (2, 2), (3, 2), (2, 1), iteration=Iteration(2, 4, 4))
    bench.options = Options(iterate_bounds=bounds)
    transfer(bench, descriptor, True)
    assert bench.lds.data[:8].tolist() == [1, 2, 3, 4, 5, 6, *last_row]


def test_the_gaps_of_a_pending_load_are_free(bench, matrix):
    bench["s4"] |= 1 << 20 | 1 << 22  # a dword after every 16 bytes
    bench["v0"] = 80
    bench.run(LOAD, WRITE_LDS)
    with pytest.raises(Fault, match="LDS byte 84 "):
        bench.run(f"{READ_LDS} offset:4")


def test_the_masked_columns_of_a_store_may_lie_past_the_end_of_lds(bench, matrix):
    bench["s1"], bench["v0"], bench["v1"] = 1012, 1020, 99
    bench["s4"] |= 1 << 20  # padding, which a store ignores
    bench.run(WRITE_LDS, STORE, WAIT)
    assert matrix[2, 4] == 99


@pytest.mark.parametrize(
    ("register", "value", "arrives"), [("s0", 1, True), ("s7", 0, True), ("s0", 0, False)]
)
def test_a_transfer_arrives_at_its_barrier_when_that_is_polled(
    bench, matrix, register, value, arrives
):
    bench[register], bench["v2"], bench["v[4:5]"] = value, 8, 0
    bench["s4"] |= 1 << 18
    bench["s5"] |= 1
    bench.run("ds_store_b64 v2, v[4:5]", LOAD, "ds_load_b64 v[4:5], v2", READ_LDS)
    assert bench["v[4:5]"][0] == (0xE0000000 if arrives else 0)
    assert (bench["v1"][0] == 13) == (register == "s0" and arrives)


def test_each_transfer_is_traced(bench, matrix):
    lines = []
    bench.options = Options(on_transfer=lines.append)
    bench.run(LOAD, WAIT, "s_mov_b32 s0, 0", STORE)
    assert "wave 0, at 0x0: load tile (2, 4) of 4-byte elements, (1, 3) remaining" in lines[0]
    assert lines[1].endswith("store nothing (null descriptor)")


def test_a_load_ignores_exec_and_later_changes_to_its_registers(bench, matrix):
    bench["exec_lo"] = 0
    bench.run(LOAD)
    bench["exec_lo"], bench["s[0:11]"] = -1, 0
    bench.run(WAIT, READ_LDS)
    assert bench["v1"][:8] == [13, 14, 15, 0, 0, 0, 0, 0]


@pytest.mark.parametrize("finish", [WAIT, "s_endpgm"])
def test_a_store_is_not_done_before_its_wait(bench, matrix, finish):
    bench["v1"] = 99
    bench.run(WRITE_LDS, STORE, READ_LDS)
    bench["v[2:3]"] = bench["s[2:3]"] % 2**57
    with pytest.raises(Fault, match=r"missing-wait: byte 48 of the buffer.*tensor store"):
        bench.run("global_load_b32 v4, v[2:3], off")
    bench.run(finish, "global_load_b32 v4, v[2:3], off")
    assert matrix[2].tolist() == [11, 12, 99, 99, 99]


@pytest.mark.parametrize("order", [(LOAD, STORE), (STORE, LOAD)])
def test_one_waves_transfers_are_in_order(bench, matrix, order):
    bench.lds.data[:] = 0
    bench.run(*order, WAIT, READ_LDS)
    assert (
        bench["v1"][:3] == matrix[2, 2:].tolist() == ([13, 14, 15] if order[0] == LOAD else [0] * 3)
    )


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
    [(LOAD, READ_LDS), (LOAD, WRITE_LDS), (STORE, WRITE_LDS)],
)
def test_missing_wait(bench, matrix, first, second):
    bench.run(first, WAIT, second, WAIT)
    bench["v1"] = 77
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
        ("s4", 0x1A0000, "bad-descriptor", "padding is combined with iteration"),
        ("s5", 0x40000, "out-of-bounds", r"bytes 48 to 63 of the buffer.*\n.*\n.*tile \(2, 4\)"),
        ("s1", 996, "lds-out-of-bounds", "byte 1027"),
    ],
)
def test_faults(bench, matrix, register, value, kind, message):
    bench[register] = value
    with pytest.raises(Fault, match=message) as caught:
        bench.run(LOAD)
    assert caught.value.kind is FaultKind(kind)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["c0000001 0 0 80000000", "0 0 0 10000 9", "0", "0"], "9 indices, but only 8 fit"),
        (["1 0 0 80000000", "80000 0 0 10000 1", "0 0 0 1000000", "0"], "257 passes"),
        (["1 0 0 80000000", "100000 0 0 60000 1", "0", "0"], "a padded row has 6 bytes"),
    ],
)
def test_the_limits_of_the_modes(groups, message):
    with pytest.raises(Fault, match=message):
        decode_descriptor([*map(join, groups)], is_load=True)
