"""A transfer that would move the wrong elements is refused at launch, or traps.

Each kernel is also run with the nearest values that are right, and must give the right tile.
"""

import numpy as np
import pytest

import rocforge as api
from rocforge.core.errors import UsageError
from rocforge.kernels.compile import KernelTools, compile_kernel

# The body fills %lds from %matrix, as %a and %b say. LDS starts as zeros, and ends in %out.
KERNEL = """
!matrix = memref<?x?xi8, strided<[?, 1], offset: ?>>
!lds = memref<4x8xi8, 3>
!passes = memref<2x2x8xi8, 3>
#dense = #tdm.layout<(4, 8):(8, 1)>
!plain = !tdm.atom<load, !matrix, #dense, (4, 8)>
!recast = !tdm.atom<load, !matrix, #dense, (4, 8), internal_type = i32>
!signalling = !tdm.atom<load, !matrix, #dense, (4, 8), atomic_barrier = true>

gpu.module @kernels {
  func.func private @resize(%descriptor: !tdm.descriptor, %left: index) -> !tdm.descriptor {
    %resized = tdm.update_tensor_dim %descriptor[2], %left
    return %resized : !tdm.descriptor
  }

  gpu.func @copy(%matrix: !matrix, %a: index, %b: index, %out: memref<4x8xi8>)
      workgroup(%lds: !lds {llvm.align = 8}) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %zero = arith.constant 0 : i8
    %lane = gpu.thread_id x
    %y = arith.divui %lane, %c8 : index
    %x = arith.remui %lane, %c8 : index
    memref.store %zero, %lds[%y, %x] : !lds
    gpu.barrier
    BODY
    tdm.wait 0
    gpu.barrier
    %element = memref.load %lds[%y, %x] : !lds
    memref.store %element, %out[%y, %x] : memref<4x8xi8>
    gpu.return
  }
}
"""
MATRIX = np.arange(1, 8 * 12 + 1, dtype=np.int8).reshape(8, 12)

DESCRIBE = "%d = tdm.make_descriptor %matrix[%a, %b], %lds : !matrix, !lds\n"
LOAD = "tdm.load %d\n"
GATHER = """
%short_a = arith.index_cast %a : index to i16
%short_b = arith.index_cast %b : index to i16
%rows = vector.from_elements %short_a, %short_a, %short_b, %short_b : vector<4xi16>
%d = tdm.make_gather_descriptor %matrix[%rows, 0], %lds : !matrix, vector<4xi16>, !lds
"""


def atom(alias, tensor="%matrix"):
    options = {"!plain": "", "!recast": "internal_type(i32)", "!signalling": "atomic_barrier"}
    return f"""
    %atom, %coords = tdm.make_tiled_tdm_load_atom {tensor}, #dense, (4, 8) {options[alias]}
        : !matrix
    %tile = tdm.tile_at %coords[%a, %b], (4, 8) : !tdm.coords<?x?>
    %to, %from = tdm.tdm_partition %atom, %lds, %tile : {alias}, !lds, !tdm.coords<4x8>
    tdm.copy %atom, %to, %from : {alias}
    """


def tile_at(row, column, matrix=MATRIX):
    return np.pad(matrix, (0, 16))[row : row + 4, column : column + 8]


@pytest.fixture
def compile_body(forge, toolchain, dialect, write):
    """Gives a function that launches the kernel with this body, and returns the tile."""
    tools = KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)

    def compile_body(body):
        with forge.step("Compile") as step:
            source = write("kernel.mlir", KERNEL.replace("BODY", body))
            code_object = compile_kernel(step, source, tools, "gfx1250")

        def run(a, b, width=12, stride=12):
            out = np.zeros((4, 8), np.int8)
            numbers = map(np.int64, [0, len(MATRIX), width, stride, 1, a, b])
            args = [MATRIX, MATRIX, *numbers, out, out, *map(np.int64, [0, 4, 8, 8, 1])]
            return api.launch(code_object, "copy", 1, 32, args, device="emulator")[-1]

        return run

    return compile_body


def assert_traps(run, *args, **sizes):
    with pytest.raises(api.Fault) as raised:
        run(*args, **sizes)
    assert raised.value.kind.value == "trap"


@pytest.mark.parametrize("body", [DESCRIBE + LOAD, atom("!plain")], ids=["descriptor", "atom"])
def test_a_negative_offset_or_a_stride_beyond_its_field(compile_body, body):
    run = compile_body(body)
    np.testing.assert_array_equal(run(6, 5), tile_at(6, 5))
    np.testing.assert_array_equal(run(0, 0, stride=0), MATRIX[[0] * 4, :8])
    assert_traps(run, -1, 0)
    assert_traps(run, 1, -1)
    assert_traps(run, 0, 0, stride=-12)
    assert_traps(run, 0, 0, stride=2**48 + 12)


def test_a_counter_that_starts_below_zero(compile_body):
    run = compile_body(
        """scf.for %k = %b to %c1 step %c1 {
             %d = tdm.make_descriptor %matrix[%a, %k], %lds : !matrix, !lds
             tdm.load %d
           }"""
    )
    np.testing.assert_array_equal(run(1, 0), tile_at(1, 0))
    assert_traps(run, 1, -1)


def test_a_check_before_a_loop_traps_only_if_the_loop_would_reach_it(compile_body):
    run = compile_body(
        """scf.for %k = %c0 to %b step %c1 {
             %is_wanted = arith.cmpi ne, %b, %c4 : index
             scf.if %is_wanted {
               %d = tdm.make_descriptor %matrix[%a, %k], %lds : !matrix, !lds
               tdm.load %d
             }
           }"""
    )
    np.testing.assert_array_equal(run(1, 3), tile_at(1, 2))
    assert not run(-1, 0).any()
    assert not run(-1, 4).any()
    assert_traps(run, -1, 3)


def test_only_the_chosen_descriptor_counts(compile_body):
    run = compile_body(
        """%first = tdm.make_descriptor %matrix[%a, 0], %lds : !matrix, !lds
           %second = tdm.make_descriptor %matrix[1, %b], %lds : !matrix, !lds
           %takes_first = arith.cmpi sgt, %a, %b : index
           %d = arith.select %takes_first, %first, %second : !tdm.descriptor
           tdm.load %d"""
    )
    np.testing.assert_array_equal(run(2, -1), tile_at(2, 0))
    np.testing.assert_array_equal(run(-1, 2), tile_at(1, 2))
    assert_traps(run, -1, -2)
    assert_traps(run, -2, -1)


def test_a_descriptor_traps_only_if_it_is_used_however_far_it_travels(compile_body):
    # Each of %b steps loads the descriptor that the step before made, starting at row %a.
    run = compile_body(
        """%first = tdm.make_descriptor %matrix[%a, 0], %lds : !matrix, !lds
           scf.for %i = %c0 to %b step %c1 iter_args(%d = %first) -> !tdm.descriptor {
             tdm.load %d
             %above = arith.subi %a, %i : index
             %row = arith.subi %above, %c1 : index
             %next = tdm.make_descriptor %matrix[%row, 0], %lds : !matrix, !lds
             scf.yield %next : !tdm.descriptor
           }"""
    )
    np.testing.assert_array_equal(run(2, 3), tile_at(0, 0))
    assert not run(-1, 0).any()
    assert_traps(run, 2, 4)


def test_a_recast_of_a_kernels_argument_is_checked_at_launch(compile_body):
    run = compile_body(atom("!recast"))
    np.testing.assert_array_equal(run(5, 4, width=8), tile_at(5, 4, MATRIX[:, :8]))
    with pytest.raises(UsageError, match="argument 4 of copy is 10, but must be a multiple of 4"):
        run(0, 0, width=10)
    with pytest.raises(UsageError, match="argument 5 of copy is 10, but must be a multiple of 4"):
        run(0, 0, width=8, stride=10)
    assert_traps(run, 0, 2)


def test_a_recast_of_a_computed_width_traps(compile_body):
    view = """
    %width = memref.dim %matrix, %c1 : !matrix
    %less = arith.subi %width, %c1 : index
    %view = memref.subview %matrix[0, 0] [%c8, %less] [1, 1] : !matrix to !matrix
    """
    run = compile_body(view + atom("!recast", "%view"))
    np.testing.assert_array_equal(run(0, 4, width=9), tile_at(0, 4, MATRIX[:, :8]))
    assert_traps(run, 0, 4, width=12)
    assert_traps(run, 0, 4, width=9, stride=10)


def test_a_kernel_may_branch_around_a_recast(compile_body):
    run = compile_body(
        f"""%width = memref.dim %matrix, %c1 : !matrix
            %rest = arith.remui %width, %c4 : index
            %is_whole = arith.cmpi eq, %rest, %c0 : index
            scf.if %is_whole {{ {atom("!recast")} }} else {{ {atom("!plain")} }}"""
    )
    for width in (8, 10):
        np.testing.assert_array_equal(run(0, 4, width=width), tile_at(0, 4, MATRIX[:, :width]))


def test_passes_that_overrun_the_tensor_or_the_tile(compile_body):
    run = compile_body(
        """%passes = memref.expand_shape %lds [[0, 1], [2]] output_shape [2, 2, 8]
               : !lds into !passes
           %d = tdm.make_descriptor %matrix[%a, 6], %passes step [2, 0] passes %b
               : !matrix, !passes
           tdm.load %d"""
    )
    for row, passes in [(4, 2), (6, 1), (7, 1), (8, 2)]:
        np.testing.assert_array_equal(run(row, passes), tile_at(row, 6))
    for row, passes in [(5, 2), (7, 2), (0, 0), (0, 3)]:
        assert_traps(run, row, passes)


def test_an_iterated_descriptor_before_the_tensor_or_for_a_wave_too_many(compile_body):
    run = compile_body(
        """%d = tdm.make_iterated_descriptor %matrix[tile %a, %c0], %lds shape [4, 8] step 1
               wave %b of 2 : !matrix, !lds
           tdm.load %d"""
    )
    np.testing.assert_array_equal(run(1, 1)[2:], MATRIX[6:, :8])
    assert_traps(run, -1, 1)
    assert_traps(run, 0, 2)


def test_a_row_past_the_end_in_a_list_that_decreases(compile_body):
    run = compile_body(GATHER + LOAD)
    rows = np.pad(MATRIX, (0, 1))[:, :8]
    np.testing.assert_array_equal(run(7, 2), rows[[7, 7, 2, 2]])
    np.testing.assert_array_equal(run(2, 8), rows[[2, 2, 8, 8]])
    assert_traps(run, 8, 2)


def test_an_extent_that_overwrites_row_indices_behind_a_call(compile_body):
    resize = """
    %resized = func.call @resize(%d, %c8) : (!tdm.descriptor, index) -> !tdm.descriptor
    tdm.load %resized
    """
    np.testing.assert_array_equal(compile_body(DESCRIBE + resize)(1, 2), tile_at(1, 2))
    assert_traps(compile_body(GATHER + resize), 1, 2)


def test_a_high_dword_without_the_type_bits(compile_body):
    run = compile_body(
        """%first = tdm.make_descriptor %matrix[0, 0], %lds : !matrix, !lds
           %lo, %hi = tdm.get_addr %first
           %mask = arith.index_cast %a : index to i32
           %masked = arith.andi %hi, %mask : i32
           %d = tdm.update_addr_lo_hi %first, %lo, %masked
           tdm.load %d"""
    )
    np.testing.assert_array_equal(run(-1, 0), tile_at(0, 0))
    assert_traps(run, 2**30 - 1, 0)


def test_a_barrier_whose_address_was_never_set(compile_body):
    assert_traps(compile_body(atom("!signalling")), 0, 0)


def test_a_barrier_that_is_not_aligned(compile_body):
    run = compile_body(
        """%global = tdm.address %matrix : !matrix -> i64
           %tile = tdm.address %lds : !lds -> i32
           %barrier = arith.index_cast %a : index to i32
           %d = tdm.encode_descriptor global %global lds %tile element_bytes 1
               extents [8, 12] strides [12, 1] tile [2, 8] barrier %barrier
           tdm.load %d"""
    )
    np.testing.assert_array_equal(run(24, 0)[:2], MATRIX[:2, :8])
    assert_traps(run, 28, 0)
