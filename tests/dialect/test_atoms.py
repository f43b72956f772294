"""Copies by tiled atoms run on the emulator, and put each element where the LDS layout says."""

import itertools
import math
import random
from dataclasses import dataclass, replace

import numpy as np
import pytest

from rocforge.core import process
from rocforge.devices.choice import Request
from rocforge.kernels.catalog import SmokeKernel
from rocforge.kernels.compile import KernelTools
from rocforge.kernels.launch import GUARD_BYTE, Launch, guarded_memref
from rocforge.workflows.smoke import run_smoke

STALE = -1
MARGIN = 2

# LDS is filled from %image before the copy, and written back to it afterwards.
KERNEL = """
!tensor = {tensor}
!image = memref<?xi16, strided<[1], offset: ?>>
!lds = memref<{span}xi16, 3>
!barrier = memref<i64, 3>
!atom = !tdm.atom<{direction}, !tensor, {layout}, {tiler}, num_warps = {waves},
                  atomic_barrier = {has_barrier}, internal_type = {internal}>

gpu.module @kernels {{
  gpu.func @copy(%tensor: !tensor, %image: !image, %flag: i32)
      workgroup(%lds: !lds {{llvm.align = 8}}, %barrier: !barrier) kernel {{
    %thread = gpu.thread_id x
    %threads = gpu.block_dim x
    %wave = gpu.subgroup_id : index
    %span = arith.constant {span} : index
    scf.for %i = %thread to %span step %threads {{
      %element = memref.load %image[%i] : !image
      memref.store %element, %lds[%i] : !lds
    }}
    {prepare}
    gpu.barrier

    %made, %coords = tdm.make_tiled_tdm_{direction}_atom %tensor, {layout}, {tiler}
        num_warps({waves}) internal_type({internal}) {options} : !tensor
    %atom = tdm.set_atom_state %made {state} : !atom
    %tile = tdm.tile_at %coords{at}, {tiler} : !tdm.coords<{shape}>
    %lds_share, %share = tdm.tdm_partition %atom, %lds, %tile by #tdm.layout<{waves}:1>[%wave]
        : !atom, !lds, !tdm.coords<{tile}>
    tdm.copy %atom, %lds_share, %share : !atom
    {wait}

    scf.for %i = %thread to %span step %threads {{
      %element = memref.load %lds[%i] : !lds
      memref.store %element, %image[%i] : !image
    }}
    gpu.return
  }}
}}
"""


def leaves(nest):
    return [nest] if isinstance(nest, int) else [leaf for entry in nest for leaf in leaves(entry)]


def spell(nest):
    return str(nest) if isinstance(nest, int) else f"({', '.join(map(spell, nest))})"


@dataclass(frozen=True)
class Copy:
    extents: tuple
    tiler: tuple
    at: tuple
    layout: tuple
    waves: int = 1
    direction: str = "load"
    internal: str = "i16"
    is_static: bool = False
    arrivals: int = 0
    state: str = ""
    flag: int = 0
    # The modes whose check is off, so that a load reads the guard values past their end.
    unchecked: tuple = ()
    # The outermost mode has a stride of 0.
    is_broadcast: bool = False

    def offsets(self):
        """Where in LDS each element of the tile belongs."""
        sizes, strides = map(leaves, self.layout)
        digits = np.unravel_index(np.arange(math.prod(sizes)), sizes, order="F")
        return np.dot(strides, digits).reshape(self.tiler, order="F")

    def launch(self):
        rng = np.random.default_rng(0)
        tensor = rng.integers(1, 2**15, self.extents, np.int16)
        if self.is_broadcast:
            tensor[1:] = tensor[0]
        offsets = self.offsets()
        window = tuple(slice(at, at + size) for at, size in zip(self.at, self.tiler, strict=True))
        guard = np.frombuffer(bytes([GUARD_BYTE] * 2), np.int16)[0]
        beyond = np.pad(
            tensor,
            [(0, MARGIN * (m in self.unchecked)) for m in range(tensor.ndim)],
            constant_values=guard,
        )
        beyond = np.pad(
            beyond, [(0, max(w.stop - n, 0)) for w, n in zip(window, beyond.shape, strict=True)]
        )

        image = np.full(offsets.max() + 1, STALE, np.int16)
        if self.direction == "load":
            tensor_after, image_after = tensor, image.copy()
            image_after[offsets] = beyond[window]
        else:
            image = image_after = rng.integers(1, 2**15, image.shape, np.int16)
            beyond[window] = image[offsets]
            tensor_after = beyond[tuple(map(slice, self.extents))]
        args = [
            *guarded_memref("tensor", tensor, tensor_after, MARGIN),
            *guarded_memref("image", image, image_after),
            np.int32(self.flag),
        ]
        return Launch("copy", grid=(1, 1, 1), block=(32 * self.waves, 1, 1), args=args)

    def source(self):
        rank = len(self.extents)
        sizes, strides = ["?"] * rank, ["?"] * (rank - 1) + [1]
        if self.is_static:
            padded = [extent + 2 * MARGIN for extent in self.extents]
            sizes, strides = self.extents, [math.prod(padded[m + 1 :]) for m in range(rank)]
        if self.is_broadcast:
            strides[0] = 0
        shape = "x".join(map(str, sizes))
        signals = {
            "prepare": "",
            "options": "",
            "state": self.state,
            "wait": "tdm.wait 0\ngpu.barrier",
        }
        if self.arrivals:
            signals = {
                "prepare": f"tdm.barrier_init %barrier arrivals {self.arrivals} : !barrier",
                "options": "atomic_barrier",
                "state": "atomic_barrier_addr(%barrier : !barrier)",
                "wait": "%first = arith.constant 0 : index\n"
                "tdm.barrier_wait %barrier phase %first : !barrier",
            }
        return KERNEL.format(
            tensor=f"memref<{shape}xi16, strided<[{', '.join(map(str, strides))}], offset: ?>>",
            shape=shape,
            span=self.offsets().max() + 1,
            direction=self.direction,
            layout=f"#tdm.layout<{':'.join(map(spell, self.layout))}>",
            tiler=spell(self.tiler),
            tile="x".join(map(str, self.tiler)),
            at=list(self.at),
            waves=self.waves,
            internal=self.internal,
            has_barrier=str(bool(self.arrivals)).lower(),
            **signals,
        )


@pytest.fixture
def check(forge, toolchain, dialect, write):
    """Runs a copy. `uses` shows that it took the path that its test is about."""
    tools = KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)

    def check(copy, uses=None):
        source = write("copy.mlir", copy.source())
        kernel = SmokeKernel("copy", source, copy.launch())
        report = run_smoke(forge, [kernel], tools, Request("emulator"))
        assert report.ok, f"{copy}\n{report.as_text()}"
        if uses:
            lowered = process.run(
                [tools.tdm_opt, "--tdm-expand-atoms", "--tdm-lower-atoms", source]
            )
            assert uses in lowered.stdout

    return check


both_ways = pytest.mark.parametrize("direction", ["load", "store"])

RAGGED = Copy(extents=(21, 26), tiler=(16, 16), at=(8, 12), layout=((16, 16), (16, 1)))
# The left half of every row comes first in LDS, and then the right half.
HALVES = ((16, (8, 2)), (8, (1, 128)))


@pytest.mark.parametrize(
    ("layout", "waves", "uses"),
    [
        (((16, 16), (20, 1)), 1, "pad 4 every 16"),
        (((16, 16), (20, 1)), 4, "tile [4, 16] pad 4 every 16"),
        ((((4, 4), 16), ((16, 72), 1)), 2, "pad 8 every 64"),
        (((16, (8, 2)), (12, (1, 192))), 2, "tile [8, 8] pad 4 every 8"),
    ],
)
def test_padding_leaves_its_gaps_alone(check, layout, waves, uses):
    check(replace(RAGGED, layout=layout, waves=waves), uses)


@both_ways
@pytest.mark.parametrize(
    ("copy", "uses"),
    [
        # Each is ragged along the axis that does not iterate.
        (
            replace(RAGGED, at=(8, 4), layout=HALVES),
            "iterate 2 lds_increment 128 global_increment 8",
        ),
        (
            replace(RAGGED, at=(8, 4), layout=HALVES, internal="i32"),
            "iterate 2 lds_increment 64 global_increment 4",
        ),
        (
            replace(RAGGED, at=(3, 12), layout=(((2, 8), 16), ((128, 16), 1))),
            "iterate 8 lds_increment 16 global_increment %",
        ),
        (Copy((40,), (16,), (5,), ((4, 2, 2), (1, 8, 4))), "tile [1, 4] iterate 2"),
    ],
)
def test_iteration(check, copy, uses, direction):
    check(replace(copy, direction=direction), uses)


@both_ways
@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize(
    "copy",
    [
        replace(RAGGED, layout=HALVES),
        replace(RAGGED, at=(8, 20), layout=HALVES, internal="i32"),
        replace(RAGGED, layout=(((2, 8), 16), ((128, 16), 1))),
        replace(RAGGED, at=(6, 0), layout=(((2, 8), 16), ((128, 16), 1))),
        Copy((20,), (16,), (5,), ((4, 2, 2), (1, 8, 4))),
    ],
)
def test_an_iterated_mode_is_clipped(check, copy, is_static, direction):
    check(replace(copy, is_static=is_static, direction=direction))


@pytest.mark.parametrize("at", [(0, 0), (8, 12)])
def test_an_instruction_that_iterates_arrives_once_even_at_an_edge(check, at):
    check(replace(RAGGED, at=at, layout=HALVES, arrivals=1), "iterate 2")


@both_ways
@pytest.mark.parametrize(
    ("copy", "uses"),
    [
        (replace(RAGGED, layout=HALVES, waves=4), "tile [4, 8]"),
        # Three instructions a wave, so the second wave starts in the middle of a column block.
        (Copy((5, 11), (4, 12), (2, 1), ((4, (4, 3)), (4, (1, 16))), waves=2), "tile [2, 4]"),
    ],
)
def test_several_instructions_are_each_clipped(check, copy, uses, direction):
    check(replace(copy, direction=direction), uses)


def test_a_barrier_counts_every_instruction_of_every_wave(check):
    check(replace(RAGGED, layout=HALVES, waves=4, arrivals=8), " barrier %")


@both_ways
@pytest.mark.parametrize(
    ("tiler", "at", "uses"),
    [
        ((1, 1, 1, 2, 2, 4), (1, 2, 1, 2, 1, 3), "tile [1, 1, 2, 2, 4]"),
        ((2, 2, 2, 2, 2, 4), (0, 1, 1, 2, 1, 3), "tile [2, 2, 2, 2, 4]"),
        # These overhang the modes that share an axis.
        ((1, 1, 1, 2, 2, 4), (0, 3, 1, 2, 1, 3), "tile [1, 1, 2, 2, 4]"),
        ((2, 2, 2, 2, 2, 4), (1, 2, 0, 0, 0, 0), "tile [2, 2, 2, 2, 4]"),
    ],
)
def test_more_than_five_modes(check, tiler, at, uses, direction):
    strides = tuple(math.prod(tiler[mode + 1 :]) for mode in range(6))
    copy = Copy((2, 3, 2, 3, 2, 5), tiler, at, (tiler, strides), is_static=True)
    check(replace(copy, direction=direction), uses)


@both_ways
def test_a_tile_is_clipped_to_a_static_extent_of_one(check, direction):
    check(Copy((1, 8), (4, 8), (0, 0), ((4, 8), (8, 1)), 4, direction, is_static=True))


@both_ways
def test_a_tile_past_an_extent_of_one_that_has_no_axis(check, direction):
    check(Copy((1, 8), (1, 8), (1, 0), ((1, 8), (8, 1)), direction=direction, is_static=True))


@pytest.mark.parametrize("row", [0, 3, 5])
@pytest.mark.parametrize(
    ("tiler", "layout"), [((1, 8), ((1, 8), (8, 1))), ((4, 8), (((2, 2), 8), ((16, 8), 1)))]
)
def test_a_broadcast_ends_where_its_extent_does(check, tiler, layout, row):
    check(Copy((5, 8), tiler, (row, 0), layout, is_broadcast=True))


@pytest.mark.parametrize(("flag", "unchecked"), [(0, (1,)), (2, ())])
def test_a_dynamic_flag_checks_unless_it_is_zero(check, flag, unchecked):
    state = "boundary_check[1, %flag]"
    copy = replace(RAGGED, at=(5, 12), state=state, flag=flag, unchecked=unchecked)
    check(copy)


def random_copy(rng):
    """Each mode is split in two, and LDS takes the parts in any order that starts contiguous."""
    rank = rng.randint(1, 4)
    shape = [(rng.choice([1, 2, 3]), rng.choice([1, 2, 3])) for _ in range(rank - 1)]
    shape.append((4, rng.choice([1, 2, 3])))
    order = list(itertools.product(range(rank), range(2)))
    rng.shuffle(order)
    order.sort(key=lambda part: part != (rank - 1, 0))
    strides, size = [[0, 0] for _ in shape], 1
    for mode, part in order:
        strides[mode][part] = size
        size *= shape[mode][part]
    tiler = tuple(map(math.prod, shape))
    at = tuple(rng.randint(0, 2) for _ in tiler)
    extents = tuple(
        max(start + taken + rng.randint(-2, 1), 1) for start, taken in zip(at, tiler, strict=True)
    )
    return Copy(extents, tiler, at, (shape, strides), direction=rng.choice(["load", "store"]))


@pytest.mark.parametrize("seed", range(12))
def test_random_layouts(check, seed):
    check(random_copy(random.Random(seed)))
