"""`rocforge.tdm`, on kernels that the emulator runs."""

import numpy as np
import pytest

from rocforge import Buffer, Fault, tdm
from rocforge.core.errors import BuildError, UsageError

pytestmark = pytest.mark.usefixtures("with_bindings")

MATRIX = "memref<?x?xi32>"
ROWS, TILE_K, WIDTH = 4, 16, 64
GATHERED = [5, 0, 5, 2]


def random(*shape, dtype=np.int32):
    return np.random.default_rng(0).integers(1, 100, shape).astype(dtype)


def launch(kernel, args, grid=1, block=32):
    return kernel.launch(grid, block, args, device="emulator")


def by_lo(update):
    return lambda desc, lo, hi, delta: update(desc, tdm.arith.addi(lo, tdm.i32(delta)))


def by_lo_hi(update):
    return lambda desc, lo, hi, delta: update(desc, *tdm.add_addr_with_carry(lo, hi, delta))


LOSING_THE_CARRY = {
    "2d_addr_lo": by_lo(tdm.update_tensor_descriptor_2d_addr_lo),
    "gather_addr_lo": by_lo(tdm.update_tensor_gather_descriptor_addr_lo),
}
CARRYING = {
    "2d_addr_lo_hi": by_lo_hi(tdm.update_tensor_descriptor_2d_addr_lo_hi),
    "2d_addr64": tdm.update_tensor_descriptor_2d_addr64,
    "gather_addr_lo_hi": by_lo_hi(tdm.update_tensor_gather_descriptor_addr_lo_hi),
    "gather_addr64": tdm.update_tensor_gather_descriptor_addr64,
}
UPDATES = LOSING_THE_CARRY | CARRYING


def walk_along_k(name, straddle_4gib=None):
    """Copies four rows a tile at a time, with the update of this name. Also gives numpy's rows."""
    gathers = name.startswith("gather")

    @tdm.kernel(MATRIX, f"memref<{ROWS}xi32>", MATRIX, lds=[f"memref<{ROWS}x{TILE_K}xi32>"])
    def walk(source, rows, target, tile):
        if gathers:
            indices = tdm.vector.load(tdm.ir.Type.parse("vector<4xi32>"), rows, [tdm.index(0)])
            first = tdm.make_gather_descriptor(source, indices, 0, tile)
        else:
            first = tdm.make_descriptor(source, (0, 0), tile)
        lo, hi = tdm.get_addr(first)
        for k in tdm.scf.for_(0, tdm.memref.dim(source, tdm.index(1)), TILE_K):
            tdm.load(UPDATES[name](first, lo, hi, tdm.arith.muli(k, tdm.index(4))))
            tdm.wait()
            tdm.store(tdm.make_descriptor(target, (0, k), tile))
            tdm.wait()
            tdm.scf.yield_([])

    source = random(6, WIDTH)
    placed = Buffer("source", source, straddle_4gib=straddle_4gib)
    *_, target = launch(walk, [placed, np.int32(GATHERED), np.zeros((ROWS, WIDTH), np.int32)])
    return target, source[GATHERED] if gathers else source[:ROWS]


@pytest.mark.parametrize("name", UPDATES)
def test_each_update_walks_along_k(name):
    np.testing.assert_array_equal(*walk_along_k(name))


@pytest.mark.parametrize("name", CARRYING)
def test_an_update_of_both_dwords_crosses_4_gib(name):
    np.testing.assert_array_equal(*walk_along_k(name, straddle_4gib=100))


@pytest.mark.parametrize("name", LOSING_THE_CARRY)
def test_an_update_of_the_low_dword_does_not(name):
    with pytest.raises(Fault) as raised:
        walk_along_k(name, straddle_4gib=100)
    assert raised.value.kind.value == "address-carry"


def test_the_carry_reaches_the_address_and_never_the_type_bits():
    @tdm.kernel(MATRIX, MATRIX)
    def add(operands, sums):
        lane = tdm.gpu.thread_id(tdm.gpu.Dimension.x)
        loaded = [tdm.memref.load(operands, [lane, tdm.index(n)]) for n in range(3)]
        constants = [0xFFFFFF00, 0x80007F12, 0x200]
        results = [*tdm.add_addr_with_carry(*loaded), *tdm.add_addr_with_carry(*constants)]
        for n, result in enumerate(results):
            tdm.memref.store(result, sums, [lane, tdm.index(n)])

    operands = np.random.default_rng(0).integers(0, 2**32, (32, 3), np.uint32)
    operands[0] = 0xFFFFFFFF, 0xBFFFFFFF, 1
    lo, hi, delta = operands.astype(np.int64).T
    address = (hi << 32 & (2**62 - 1) | lo) + delta
    expected = np.stack([address % 2**32, hi & 0xC0000000 | (address >> 32) % 2**30], axis=1)
    _, sums = launch(add, [operands, np.zeros((32, 4), np.uint32)])
    np.testing.assert_array_equal(sums[:, :2], expected)
    assert sums[0, 2:].tolist() == [0x100, 0x80007F13]


@pytest.mark.parametrize("delta", [0x200, -0x200, 2**32 + 0x200, -(2**33)])
def test_a_delta_that_is_an_index_counts_in_full(delta):
    @tdm.kernel("index", "memref<2xi32>")
    def add(delta, dwords):
        for n, dword in enumerate(tdm.add_addr_with_carry(0xFFFFFF00, 0x80007F12, delta)):
            tdm.memref.store(dword, dwords, [tdm.index(n)])

    (dwords,) = launch(add, [delta, np.zeros(2, np.uint32)])
    assert dwords.view(np.uint64).item() == 0x80007F12_FFFFFF00 + delta


def test_a_negative_constant_delta_is_refused():
    kernel = tdm.Kernel(lambda: tdm.add_addr_with_carry(0, 0, -256), [])
    with pytest.raises(UsageError, match=r"pass tdm.index\(-256\)"):
        kernel.compile()


def dump(source, target, count):
    """Copies memory as it lies, by ordinary loads."""
    tdm.gpu.barrier()
    for n in tdm.scf.for_(0, count, 1):
        tdm.memref.store(tdm.memref.load(source, [n]), target, [n])
        tdm.scf.yield_([])


@pytest.mark.parametrize("options", [{}, {"internal_type": "i32", "cache_modifier": 1}])
def test_an_atom_pads_and_zero_fills_a_tile_that_four_waves_share(options):
    @tdm.kernel("memref<?x?xi16>", "index", "memref<192xi16>", lds=["memref<192xi16>"])
    def load_tile(matrix, top, out, lds):
        dump(out, lds, 192)  # so that the padding has a value
        tdm.gpu.barrier()
        padded = tdm.make_layout((8, 16), (24, 1))
        atom, coords = tdm.make_tiled_tdm_atom("load", matrix, padded, (8, 16), 4, **options)
        tile = tdm.tile_at(coords, (top, 8), (8, 16))
        wave = tdm.gpu.subgroup_id()
        tdm.copy(atom, *tdm.tdm_partition(atom, wave, tdm.make_layout(4, 1), lds, tile))
        tdm.wait()
        dump(lds, out, 192)

    matrix = random(10, 20, dtype=np.int16)
    _, out = launch(load_tile, [matrix, 5, np.full(192, -1, np.int16)], block=128)
    np.testing.assert_array_equal(out.reshape(8, 24)[:, 16:], -1)
    np.testing.assert_array_equal(
        out.reshape(8, 24)[:, :16], np.pad(matrix[5:, 8:], [(0, 3), (0, 4)])
    )


@pytest.mark.parametrize(
    ("coordinate", "layout", "piece"),
    [(2, (4, 1), 2), ((1, 0), ((2, 2), (2, 1)), 2), (1, (4, 1), 1)],
)
def test_a_partition_is_one_waves_rows(coordinate, layout, piece):
    @tdm.kernel(MATRIX, MATRIX, lds=["memref<8x16xi32>"])
    def store_a_quarter(source, target, lds):
        tdm.load(tdm.make_descriptor(source, (0, 0), lds))
        tdm.wait()
        dense = tdm.make_layout((8, 16), (16, 1))
        atom, coords = tdm.make_tiled_tdm_atom("store", target, dense, (8, 16), num_warps=4)
        tile = tdm.tile_at(coords, (0, 0), (8, 16))
        tdm.copy(atom, *tdm.tdm_partition(atom, coordinate, tdm.make_layout(*layout), lds, tile))
        tdm.wait()

    source, expected = random(8, 16), np.zeros((8, 16), np.int32)
    expected[2 * piece : 2 * piece + 2] = source[2 * piece : 2 * piece + 2]
    _, target = launch(store_a_quarter, [source, np.zeros_like(source)])
    np.testing.assert_array_equal(target, expected)


def test_a_diagnostic_names_the_line_of_python():
    @tdm.kernel()
    def impatient():
        tdm.wait(64)

    line = impatient._body.__code__.co_firstlineno + 2
    with pytest.raises(BuildError, match=rf'(?s)test_tdm.py":{line}\b.*TENSORcnt'):
        impatient.compile()


def test_an_atom_that_cannot_be_is_refused_with_the_reason():
    @tdm.kernel(MATRIX)
    def padded_store(matrix):
        tdm.make_tiled_tdm_atom("store", matrix, tdm.make_layout((8, 16), (24, 1)), (8, 16))

    with pytest.raises(BuildError, match="a store cannot skip padding"):
        padded_store.compile()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([random(4, 8)], "takes 2 arguments"),
        ([random(5, 8), 1], r"argument 0 .* given int32 \(5, 8\)"),
        ([random(4), 1], "argument 0"),
        ([random(4, 8, dtype=np.float32), 1], "given float32"),
        ([random(4, 8), 1.5], "argument 1 .* is i32, but was given float"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(args, message):
    with pytest.raises(UsageError, match=message):
        launch(tdm.Kernel(lambda matrix, number: None, ["memref<4x?xi32>", "i32"]), args)
