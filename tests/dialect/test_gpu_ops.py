"""The operations of `gpu` that a kernel uses, and `cf.assert`, against numpy."""

import functools

import ml_dtypes
import numpy as np
import pytest

from rocforge import Fault
from rocforge.core.errors import BuildError

WAVES = {"gfx1250": 32, "gfx950": 64}
DTYPES = {
    "i8": np.int8,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}


def unsigned(function):
    return lambda a, b: function(*(x.view(f"u{x.itemsize}") for x in (a, b))).view(a.dtype)


ON_INTEGERS = {
    "add": np.add,
    "mul": np.multiply,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "minui": unsigned(np.minimum),
    "maxui": unsigned(np.maximum),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
ON_FLOATS = {
    "add": np.add,
    "minnumf": np.fmin,
    "maxnumf": np.fmax,
    "minimumf": np.minimum,
    "maximumf": np.maximum,
}


def numbers(shape, element):
    """Small and odd: a sum is exact in any order, and a product or a minimum is never 0."""
    return np.random.default_rng(0).choice([-5, -3, -1, 1, 3], shape).astype(DTYPES[element])


def reduced(function, values, groups):
    """For each element, the reduction of all that are in its group."""
    with np.errstate(over="ignore"):
        return np.array([functools.reduce(function, values[groups == g]) for g in groups])


def stores(statements):
    """Each statement leaves its result in `%r`, which goes to a row of `%out`."""
    return "".join(
        f"""
        {statement.replace("%r", f"%r{n}")}
        %row{n} = arith.constant {n} : index
        memref.store %r{n}, %out[%row{n}, %i] : !out"""
        for n, statement in enumerate(statements)
    )


@pytest.mark.parametrize(
    ("chip", "element"), [*(("gfx1250", e) for e in DTYPES), ("gfx950", "f32"), ("gfx950", "i64")]
)
def test_reductions_cover_a_last_wave_that_is_partly_filled(run_body, chip, element):
    threads, kinds = 77, ON_INTEGERS if element[0] == "i" else ON_FLOATS
    values, thread, wave = numbers(threads, element), np.arange(threads), WAVES[chip]
    signature, cases = f": ({element}) -> {element}", {}
    for kind, function in kinds.items():
        cases[f"%r = gpu.subgroup_reduce {kind} %x {signature}"] = function, thread // wave
        cases[f"%r = gpu.all_reduce {kind} %x uniform {{}} {signature}"] = function, thread * 0
    for size, stride in [(1, 1), (4, 1), (4, 2), (2, 16)]:
        clustered = f"%r = gpu.subgroup_reduce add %x cluster(size = {size}, stride = {stride})"
        cases[clustered + signature] = np.add, thread & ~((size - 1) * stride)

    body = "%x = memref.load %values[%i] : !values" + stores(cases)
    out = np.zeros((len(cases), threads), values.dtype)
    rows = run_body(body, threads, chip, values=values, out=out)["out"]
    for (text, (function, groups)), row in zip(cases.items(), rows, strict=True):
        np.testing.assert_array_equal(row, reduced(function, values, groups), text)


@pytest.mark.parametrize("chip", WAVES)
def test_a_reduction_in_a_branch_covers_the_lanes_that_took_it(run_body, chip):
    body = """
        %c0 = arith.constant 0 : index
        %zero = arith.constant 0 : i32
        %mark = memref.load %marks[%i] : !marks
        %is_marked = arith.cmpi ne, %mark, %zero : i32
        scf.if %is_marked {
          %x = vector.load %values[%i, %c0] : !values, vector<3xf16>
          %sum = gpu.subgroup_reduce add %x : (vector<3xf16>) -> vector<3xf16>
          vector.store %sum, %values[%i, %c0] : !values, vector<3xf16>
        }"""
    thread, values = np.arange(128), numbers((128, 3), "f16")
    marks = np.random.default_rng(1).random(128) < np.repeat([0.1, 0.3, 0.6, 0.9], 32)
    found = run_body(body, 128, chip, marks=marks.astype(np.int32), values=values)["values"]
    groups = np.where(marks, thread // WAVES[chip], -1 - thread)
    np.testing.assert_array_equal(found, reduced(np.add, values, groups))


@pytest.mark.parametrize("block", [(1, 1, 1), (7, 5, 3), (256, 1, 1)])
def test_all_reduce_with_a_body_in_a_loop(run_body, block):
    """The emulator would report it if one round's writes could overtake the last one's reads."""
    body = """
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %y = gpu.thread_id y
        %z = gpu.thread_id z
        %waves = gpu.num_subgroups : index
        %rounds = arith.addi %waves, %c1 : index
        %x = memref.load %values[%z, %y, %i] : !values
        %total = scf.for %round = %c0 to %rounds step %c1 iter_args(%so_far = %x) -> i32 {
          %sum = gpu.all_reduce %x uniform {
          ^bb0(%left: i32, %right: i32):
            %both = arith.addi %left, %right : i32
            "gpu.yield"(%both) : (i32) -> ()
          } : (i32) -> i32
          %next = arith.addi %so_far, %sum : i32
          scf.yield %next : i32
        }
        memref.store %total, %values[%z, %y, %i] : !values"""
    values = numbers(block[::-1], "i32")
    rounds = -(-values.size // 32) + 1
    found = run_body(body, block, values=values)["values"]
    np.testing.assert_array_equal(found, values + rounds * values.sum())


def test_all_reduce_in_a_branch_must_be_marked_uniform(run_body):
    body = """
        %x = memref.load %values[%i] : !values
        %is_odd = arith.trunci %x : i32 to i1
        scf.if %is_odd {
          %sum = gpu.all_reduce add %x {} : (i32) -> i32
          memref.store %sum, %values[%i] : !values
        }"""
    with pytest.raises(BuildError, match="all threads of the workgroup must reach it"):
        run_body(body, 32, values=numbers(32, "i32"))


@pytest.mark.parametrize(
    ("chip", "element"),
    [*(("gfx1250", e) for e in ("i8", "bf16", "f32", "f64")), ("gfx950", "f32")],
)
def test_shuffles_rotations_and_broadcasts(run_body, chip, element):
    wave = WAVES[chip]
    lane, cases = np.arange(wave), {}
    for width in (wave, 16, 20):
        sources = {"xor": lane ^ 5, "up": lane - 5, "down": lane + 5, "idx": lane * 0 + 5}
        for mode, source in sources.items():
            cases[f"gpu.shuffle {mode} %x, %c5, %c{width}"] = source, width
    cases["gpu.rotate %x, 5, 16"] = (lane + 5) % 16, 16

    body = "%x = memref.load %values[%i] : !values"
    body += "".join(f"\n%c{n} = arith.constant {n} : i32" for n in (5, 16, 20, wave))
    statements = [
        f"%r_read, %r_valid = {text} : {element}\n"
        f"%r = arith.select %r_valid, %r_read, %x : {element}"
        for text in cases
    ]
    statements += [
        f"%r = gpu.subgroup_broadcast %x, {how} : {element}"
        for how in ("first_active_lane", "specific_lane %c5")
    ]
    values = (lane + 1).astype(DTYPES[element])
    out = np.zeros((len(statements), wave), values.dtype)
    *rows, first, fifth = run_body(body + stores(statements), wave, chip, values=values, out=out)[
        "out"
    ]

    for (text, (source, width)), row in zip(cases.items(), rows, strict=True):
        is_valid = (lane < width) & (source >= 0) & (source < width)
        np.testing.assert_array_equal(row, values[np.where(is_valid, source, lane)], text)
    assert (set(first), set(fifth)) == ({values[0]}, {values[5]})


def test_ids_and_sizes(run_body):
    thread, block = np.arange(6 * 40) % 40, np.arange(6 * 40) // 40
    cases = {
        "global_id x": block * 40 + thread,
        "block_id x": block,
        "block_dim x": 40,
        "grid_dim x": 6,
        "lane_id": thread % 32,
        "subgroup_id : index": thread // 32,
        "subgroup_size : index": 32,
        "num_subgroups : index": 2,
        "cluster_id x": block // 2,
        "cluster_dim x": 3,
        "cluster_block_id x": block % 2,
        "cluster_dim_blocks x": 2,
        "cluster_dim_blocks y": 1,
    }
    body = "%global = gpu.global_id x" + stores(
        f"%r_index = gpu.{text}\n%r = arith.index_cast %r_index : index to i32" for text in cases
    ).replace("%i]", "%global]")
    out = np.zeros((len(cases), len(thread)), np.int32)
    rows = run_body(body, 40, grid=6, cluster=2, out=out)["out"]
    for (text, right), row in zip(cases.items(), rows, strict=True):
        np.testing.assert_array_equal(row, right, text)


@pytest.mark.parametrize("chip", WAVES)
def test_printf(run_body, capfd, chip):
    body = r"""
        %x = memref.load %values[%i] : !values
        %half = arith.truncf %x : f32 to bf16
        %whole = arith.fptosi %x : f32 to i32
        gpu.printf "%ld: %.2f %g %d\n", %i, %x, %half, %whole : index, f32, bf16, i32"""
    run_body(body, 2, chip, values=np.array([1.5, -2.25], np.float32))
    assert "0: 1.50 1.5 1\n1: -2.25 -2.25 -2\n" in "".join(capfd.readouterr())


@pytest.mark.parametrize("chip", WAVES)
def test_an_assert_traps_with_its_message(run_body, chip):
    body = """
        %x = memref.load %values[%i] : !values
        %limit = arith.constant 100 : i32
        %holds = arith.cmpi sle, %x, %limit : i32
        cf.assert %holds, "at most 100%d"
        memref.store %limit, %values[%i] : !values"""
    values = np.arange(40, dtype=np.int32)
    assert set(run_body(body, 40, chip, values=values)["values"]) == {100}
    values[37] = 101
    with pytest.raises(Fault, match=r"kernel.mlir:\d+: assertion failed: at most 100%d") as error:
        run_body(body, 40, chip, values=values)
    assert error.value.kind.value == "trap"


def test_votes_and_a_threads_own_memory(run_body):
    body = """
        %c0 = arith.constant 0 : index
        %x = memref.load %values[%i] : !values
        %is_odd = arith.trunci %x : i32 to i1
        %any = gpu.subgroup_reduce or %is_odd : (i1) -> i1
        %all = gpu.all_reduce and %any {} : (i1) -> i1
        %own = memref.alloca() : memref<2xi32>
        %place = arith.index_castui %any : i1 to index
        memref.store %x, %own[%place] : memref<2xi32>
        %other = arith.index_castui %all : i1 to index
        %zero = arith.constant 0 : i32
        memref.store %zero, %own[%other] : memref<2xi32>
        %kept = memref.load %own[%place] : memref<2xi32>
        %before = memref.atomic_rmw addi %kept, %total[%c0] : (i32, !total) -> i32"""
    values = np.arange(64, dtype=np.int32) * 2
    values[40] += 1  # so only the second wave keeps its values
    found = run_body(body, 64, values=values, total=np.zeros(1, np.int32))
    assert found["total"] == values[32:].sum()
