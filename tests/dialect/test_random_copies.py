"""Random transfers, compiled and emulated, against numpy.

Each wave loads a tile of its own into marked LDS. The kernel then writes out all of LDS with
ordinary stores, which shows the zeros and the gaps, and stores the tiles to a second tensor.
"""

import math
import random
from dataclasses import dataclass

import numpy as np
import pytest

from rocforge.devices.choice import Chooser, Request
from rocforge.gpu.code_object import CodeObject
from rocforge.kernels.compile import KernelTools, compile_kernel
from rocforge.kernels.launch import Launch, guarded_memref
from rocforge.kernels.run import run
from rocforge.workflows.tools import beside

BATCH, QUICK, ALL = 20, 40, 500
MARK, BLANK = -1, -2
LDS = "#gpu.address_space<workgroup>"


@dataclass
class Case:
    name: str
    bits: int
    waves: int
    shape: list[int]
    tile: list[int]
    offsets: list[int]
    split: int  # The dimension along which the waves' tiles follow each other.
    static: list[bool]  # For each dimension, whether the type gives its extent and stride.
    margin: int
    barrier: bool
    gap: tuple[int, int] | None = None  # The dimension whose stride grows, and by how much.
    rows: list[int] | None = None
    index_bits: int = 32
    step: int = 0  # Along the outermost dimension.
    passes: int = 1
    pass_gap: int = 0
    dynamic_passes: int | None = None

    @property
    def tile_strides(self):
        strides, span = [], 1
        for axis in reversed(range(len(self.tile))):
            span += self.gap[1] if self.gap and self.gap[0] == axis else 0
            strides.insert(0, span)
            span *= self.tile[axis]
        return strides

    @property
    def pass_span(self):
        return self.tile[0] * self.tile_strides[0] + self.pass_gap

    @property
    def wave_span(self):
        return self.passes * self.pass_span


def choose_gap(rng, tile, size):
    """Reshapes `tile` so that the hardware can pad it, and returns the gap."""
    axis = rng.randrange(len(tile) - 1)
    tile[axis] = max(tile[axis], 2)
    tile[axis + 1 : -1] = [rng.choice([1, 2]) for _ in tile[axis + 1 : -1]]
    row_bytes = 2 ** rng.randint(3, 10 if len(tile) == 2 else 6)
    tile[-1] = row_bytes // size
    # A store can only skip whole slices of the outermost dimension inside the gap.
    inside = [extent for extent in tile[axis + 1 : -1] if extent > 1]
    unit = math.prod(inside[1:]) * row_bytes if inside else max(size, 4)
    return axis, unit * rng.choice([1, 1, 2, min(3, 512 // unit), 512 // unit]) // size


def make_case(seed):
    rng = random.Random(seed)
    mode = rng.choice(["plain", "plain", "plain", "gather", "iterate"])
    rank = {"plain": rng.randint(1, 5), "gather": 2, "iterate": rng.randint(2, 3)}[mode]
    bits, waves, index_bits = rng.choice([8, 16, 32, 64]), rng.randint(1, 8), rng.choice([16, 32])
    tile = [*(rng.randint(1, 3) for _ in range(rank - 1)), rng.randint(1, 40 // rank)]
    if mode == "gather":
        tile[0] = rng.randint(1, 256 // index_bits)
    padded = rank > 1 and mode != "iterate" and rng.random() < 0.6
    gap = choose_gap(rng, tile, bits // 8) if padded else None

    split = rng.randrange(mode != "plain", rank)
    offsets = [rng.randint(0, 2) for _ in tile]
    ends = [offsets[axis] + tile[axis] * (waves if axis == split else 1) for axis in range(rank)]
    shape = [
        rng.randint((end + offset + 1) // 2, end + 2)
        for end, offset in zip(ends, offsets, strict=True)
    ]
    static = [rng.random() < 0.5 for _ in tile]
    case = Case(
        f"seed_{seed}", bits, waves, shape, tile, offsets, split, static,
        margin=rng.randint(1, 2), barrier=rng.random() < 0.25, gap=gap, index_bits=index_bits,
    )  # fmt: skip
    if mode == "gather":
        offsets[0] = 0
        case.rows = [rng.randrange(shape[0] + 1) for _ in range(tile[0])]
        if shape[0] in case.rows:
            case.rows.sort()
    if mode == "iterate":
        case.step, case.passes = tile[0] + rng.randint(0, 2), rng.randint(1, 5)
        case.pass_gap = rng.randint(0, 5)
        case.dynamic_passes = rng.choice([None, rng.randint(1, case.passes)])
        shape[0] = ends[0] + (case.passes - 1) * case.step + rng.randint(0, 2)
    return case


def memref(shape, strides, bits, *space):
    layout = f"strided<[{', '.join(map(str, strides))}], offset: ?>"
    return f"memref<{', '.join(['x'.join([*map(str, shape), f'i{bits}']), layout, *space])}>"


def tensor_type(case):
    guarded = [extent + 2 * case.margin for extent in case.shape]
    shape = [n if static else "?" for n, static in zip(case.shape, case.static, strict=True)]
    strides = [
        math.prod(guarded[axis + 1 :]) if static else "?"
        for axis, static in enumerate(case.static[:-1])
    ]
    return memref(shape, [*strides, 1], case.bits)


def kernel(case):
    shape, strides = case.tile, case.tile_strides
    if case.step:
        shape, strides = [case.passes, *shape], [case.pass_span, *strides]
    tensor, tile = tensor_type(case), memref(shape, strides, case.bits, LDS)
    dump, size = memref(["?"], [1], case.bits), case.waves * case.wave_span
    lds, word = f"memref<{size}xi{case.bits}, {LDS}>", f"memref<i64, {LDS}>"

    at = ["%start" if axis == case.split else str(n) for axis, n in enumerate(case.offsets)]
    op, types, rows, clauses = "tdm.make_descriptor", f"{tensor}, {tile}", "", ""
    if case.rows:
        vector = f"vector<{len(case.rows)}xi{case.index_bits}>"
        rows = f"%rows = arith.constant dense<{case.rows}> : {vector}"
        op, types, at[0] = "tdm.make_gather_descriptor", f"{tensor}, {vector}, {tile}", "%rows"
    if case.step:
        clauses = f"step {[case.step] + [0] * (len(at) - 1)}"
        clauses += " passes %passes" if case.dynamic_passes else ""
    operands = f"[{', '.join(at)}], %tile {clauses}"

    init, signal, wait = "", "", "tdm.wait 0\ngpu.barrier"
    if case.barrier:
        init = f"tdm.barrier_init %full arrivals {case.waves} : {word}"
        signal = f"barrier(%full : {word})"
        wait = f"tdm.barrier_wait %full phase %c0 : {word}"

    return f"""
    gpu.func @{case.name}(%source: {tensor}, %copy: {tensor}, %dump: {dump}, %passes: index)
        workgroup(%lds: {lds}, %full: {word})
        kernel attributes {{known_block_size = array<i32: {32 * case.waves}, 1, 1>}} {{
      %c0 = arith.constant 0 : index
      %size = arith.constant {size} : index
      %threads = gpu.block_dim x
      %thread = gpu.thread_id x
      %mark = arith.constant {MARK} : i{case.bits}
      scf.for %i = %thread to %size step %threads {{
        memref.store %mark, %lds[%i] : {lds}
      }}
      {init}
      gpu.barrier

      %wave = gpu.subgroup_id : index
      %base = affine.apply affine_map<(w) -> (w * {case.wave_span})>(%wave)
      %start = affine.apply
          affine_map<(w) -> (w * {case.tile[case.split]} + {case.offsets[case.split]})>(%wave)
      %tile = memref.reinterpret_cast %lds
          to offset: [%base], sizes: {shape}, strides: {strides} : {lds} to {tile}
      {rows}
      %from = {op} %source{operands} {signal} : {types}
      tdm.load %from
      {wait}

      scf.for %i = %thread to %size step %threads {{
        %element = memref.load %lds[%i] : {lds}
        memref.store %element, %dump[%i] : {dump}
      }}
      %to = {op} %copy{operands} : {types}
      tdm.store %to
      tdm.wait 0
      gpu.return
    }}"""


def launch(case):
    dtype = np.dtype(f"i{case.bits // 8}")
    source = np.random.default_rng(0).integers(1, np.iinfo(dtype).max, case.shape, dtype)
    blank = np.full_like(source, BLANK)
    copy, lds = blank.copy(), np.full(case.waves * case.wave_span, MARK, dtype)
    passes = case.dynamic_passes or case.passes

    local = np.indices(case.tile).reshape(len(case.tile), -1).T
    for wave, number in np.ndindex(case.waves, passes):
        where = local + case.offsets
        where[:, case.split] += wave * case.tile[case.split]
        where[:, 0] += number * case.step
        if case.rows:
            where[:, 0] = np.take(case.rows, local[:, 0])
        inside = (where < case.shape).all(axis=1)
        slots = wave * case.wave_span + number * case.pass_span + local @ case.tile_strides
        elements = tuple(where[inside].T)
        lds[slots] = 0
        lds[slots[inside]] = copy[elements] = source[elements]

    args = [
        *guarded_memref("source", source, source, case.margin),
        *guarded_memref("copy", blank, copy, case.margin),
        *guarded_memref("lds", np.full_like(lds, BLANK), lds),
        np.int64(passes),
    ]
    return Launch(case.name, (1, 1, 1), (32 * case.waves, 1, 1), args)


@pytest.mark.parametrize(
    "first_seed",
    [pytest.param(n, marks=[pytest.mark.long] * (n >= QUICK)) for n in range(0, ALL, BATCH)],
)
def test_random_transfers_match_numpy(forge, toolchain, dialect, write, first_seed):
    cases = [make_case(seed) for seed in range(first_seed, first_seed + BATCH)]
    source = write("cases.mlir", f"gpu.module @cases {{{''.join(map(kernel, cases))}\n}}")
    tools = KernelTools(dialect / "bin/tdm-opt", toolchain.tool("llvm-objdump"), toolchain.toolkit)
    with forge.step("Compile the cases") as step:
        code_object = CodeObject(compile_kernel(step, source, tools, "gfx1250"))

    devices = Chooser(
        forge.settings, forge.reporter, Request("emulator"), lambda: beside(forge, tools)
    )
    results = [(case, run(case.name, code_object, launch(case), devices).result) for case in cases]
    assert not [f"{case}: {result.detail}" for case, result in results if result.status != "pass"]


def test_the_quick_set_has_every_kind_of_case():
    cases = [make_case(seed) for seed in range(QUICK)]
    assert {len(case.shape) for case in cases} == {1, 2, 3, 4, 5}
    assert {case.bits for case in cases if case.gap} == {8, 16, 32, 64}
    assert {case.index_bits for case in cases if case.rows} == {16, 32}
    assert {bool(case.dynamic_passes) for case in cases if case.step} == {False, True}
    assert {case.barrier for case in cases} == {False, True}
