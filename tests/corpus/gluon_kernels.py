"""Gluon kernels for test_triton.py. Each is wrong in one step unless `is_right`."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna5 import cluster, mbarrier, tdm

ROW = gl.constexpr(gl.BlockedLayout([1], [32], [4], [0]))
ROW_OF_TWO_WORKGROUPS = gl.constexpr(gl.BlockedLayout([1], [32], [4], [0], cga_layout=[[1]]))
PLAIN = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, [0]))


@gluon.jit
def _barrier(count: gl.constexpr):
    barrier = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(barrier, count)
    return barrier


@gluon.jit
def _consume(slot, full, empty, out, turns, waits):
    total = gl.zeros([128], gl.int32, ROW)
    for turn in range(turns):
        if waits:
            mbarrier.wait(full, turn % 2)
        total += slot.load(ROW)
        mbarrier.arrive(empty)
    gl.store(out + gl.arange(0, 128, ROW), total)


@gluon.jit
def _compute(slot, full, empty, turns, is_right):
    for turn in range(turns):
        if (turn > 0) & ((is_right != 0) | (turn != 2)):
            mbarrier.wait(empty, (turn - 1) % 2)
        slot.store(gl.arange(0, 128, ROW) * turn)
        mbarrier.arrive(full)


@gluon.jit
def producer_and_consumer(out, turns, is_right):
    slot = gl.allocate_shared_memory(gl.int32, [128], PLAIN)
    full, empty = _barrier(128), _barrier(128)
    gl.warp_specialize(
        [
            (_consume, (slot, full, empty, out, turns, turns > 0)),
            (_compute, (slot, full, empty, turns, is_right)),
        ],
        [4],
    )


@gluon.jit
def _fetch(slot, full, empty, data, turns):
    rows = tdm.make_tensor_descriptor(data, [128 * turns], [1], [128], PLAIN)
    for turn in range(turns):
        if turn > 0:
            mbarrier.wait(empty, (turn - 1) % 2)
        tdm.async_load(rows, [128 * turn], slot, mbarrier=full)


@gluon.jit
def specialised_warps(data, out, turns, is_right):
    slot = gl.allocate_shared_memory(gl.int32, [128], PLAIN)
    full, empty = _barrier(4), _barrier(128)  # a transfer arrives once for each warp
    gl.warp_specialize(
        [
            (_consume, (slot, full, empty, out, turns, is_right != 0)),
            (_fetch, (slot, full, empty, data, turns)),
        ],
        [4],
    )


@gluon.jit
def trade_in_cluster(work, out, is_right):
    place = gl.arange(0, 256, ROW_OF_TWO_WORKGROUPS)
    gl.store(work + place, 3 * place + 1)
    if is_right:
        gl.barrier()
    cluster.arrive()
    cluster.wait()
    gl.store(out + place, gl.load(work + 255 - place, cache_modifier=".cv"))
