"""Kernels for test_triton.py. Pointers come first, then run-time numbers, then constants."""

import triton
import triton.language as tl


@triton.jit
def row_statistics(data, sums, largest, n):
    columns = tl.arange(0, 512)
    row = tl.load(data + tl.program_id(0) * n + columns, mask=columns < n, other=0.0)
    tl.store(sums + tl.program_id(0), tl.sum(row))
    tl.store(largest + tl.program_id(0), tl.max(tl.abs(row)))


@triton.jit
def softmax(data, out, n):
    columns = tl.arange(0, 256)
    places = tl.program_id(0) * n + columns
    row = tl.load(data + places, mask=columns < n, other=-float("inf"))
    exp = tl.exp(row - tl.max(row))
    tl.store(out + places, exp / tl.sum(exp), mask=columns < n)


@triton.jit
def layer_norm(data, weights, out, n):
    columns = tl.arange(0, 256)
    inside, places = columns < n, tl.program_id(0) * n + columns
    row = tl.load(data + places, mask=inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / n, 0.0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred) / n + 1e-5)
    tl.store(out + places, centred * scale * tl.load(weights + columns, mask=inside), mask=inside)


@triton.jit
def cumulative_sum(data, out):
    places = tl.arange(0, 4)[:, None] * 256 + tl.arange(0, 256)[None, :]
    tl.store(out + places, tl.cumsum(tl.load(data + places), axis=1))


@triton.jit
def sort(data):
    places = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(data + places, tl.sort(tl.load(data + places), descending=True))


@triton.jit
def scatter_add(keys, values, sums, largest, n):
    places = tl.program_id(0) * 128 + tl.arange(0, 128)
    key, value = tl.load(keys + places, mask=places < n), tl.load(values + places, mask=places < n)
    tl.atomic_add(sums + key, value, mask=places < n)
    tl.atomic_max(largest + key, value, mask=places < n)


@triton.jit
def matmul(a, b, c, m, n, k):
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)[:, None]
    columns = tl.program_id(1) * 32 + tl.arange(0, 32)[None, :]
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, k, 32):
        across, down = start + tl.arange(0, 32)[None, :], start + tl.arange(0, 32)[:, None]
        left = tl.load(a + rows * k + across, mask=(rows < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + columns, mask=(down < k) & (columns < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, mask=(rows < m) & (columns < n))


@triton.jit
def hash64(data, out):
    places = tl.arange(0, 256)
    value = tl.load(data + places)
    mixed = (value ^ (value >> 31)) * 0x2545F4914F6CDD1D
    tl.store(out + places, mixed // (value % 1000 + 1) + (mixed << (value & 31)))


@triton.jit
def tdm_rank3(source, target, depth, height, width):
    shape, plane = [depth, height, width], height * width
    loads = tl.make_tensor_descriptor(source, shape, [plane, width, 1], [2, 8, 16])
    stores = tl.make_tensor_descriptor(target, shape, [plane, width, 1], [2, 8, 16])
    corner = [tl.program_id(0) * 2, tl.program_id(1) * 8, tl.program_id(2) * 16]
    stores.store(corner, loads.load(corner) * 2 + 1)


@triton.jit
def gcd(left, right, out):
    places = tl.arange(0, 128)
    a, b = tl.load(left + places), tl.load(right + places)
    while tl.max(b) > 0:
        a, b = tl.where(b > 0, b, a), tl.where(b > 0, a % tl.maximum(b, 1), 0)
    tl.store(out + places, a)


@triton.jit
def attention(queries, keys, values, out, length):
    rows, features = tl.program_id(0) * 32 + tl.arange(0, 32), tl.arange(0, 32)
    query = tl.load(queries + rows[:, None] * 32 + features[None, :])
    largest = tl.full((32,), -float("inf"), tl.float32)
    weight, total = tl.zeros((32,), tl.float32), tl.zeros((32, 32), tl.float32)
    for start in range(0, length, 32):
        others = start + tl.arange(0, 32)
        places = others[:, None] * 32 + features[None, :]
        scores = tl.dot(query, tl.trans(tl.load(keys + places))) * 0.25
        scores = tl.where(others[None, :] <= rows[:, None], scores, -float("inf"))
        new_largest = tl.maximum(largest, tl.max(scores, axis=1))
        shares, decay = tl.exp2(scores - new_largest[:, None]), tl.exp2(largest - new_largest)
        weight = weight * decay + tl.sum(shares, axis=1)
        total = total * decay[:, None] + tl.dot(shares.to(tl.float16), tl.load(values + places))
        largest = new_largest
    tl.store(out + rows[:, None] * 32 + features[None, :], total / weight[:, None])


@triton.jit
def tdm_pipelined_matmul(a, b, c, m, n, k):
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [32, 64])
    right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [64, 64])
    result = tl.make_tensor_descriptor(c, [m, n], [n, 1], [32, 64])
    row, column = tl.program_id(0) * 32, tl.program_id(1) * 64
    total = tl.zeros((32, 64), tl.float32)
    for start in tl.range(0, k, 64, num_stages=3):
        total = tl.dot(left.load([row, start]), right.load([start, column]), total)
    result.store([row, column], total.to(tl.bfloat16))


@triton.jit
def argmax(data, places, counts):
    tile = tl.load(data + tl.arange(0, 16)[:, None] * 64 + tl.arange(0, 64)[None, :])
    tl.store(places + tl.arange(0, 16), tl.argmax(tile, axis=1))
    tl.store(counts + tl.arange(0, 32), tl.histogram(tl.ravel(tile).to(tl.int32) & 31, 32))


@triton.jit
def activations(data, out, n):
    places = tl.program_id(0) * 512 + tl.arange(0, 512)
    x = tl.load(data + places, mask=places < n)
    wide = x.to(tl.float32)
    gelu = 0.5 * wide * (1 + tl.erf(wide * 0.7071067811865476))
    rest = tl.sigmoid(wide) + tl.log(1 + tl.abs(wide)) + tl.sin(wide)
    tl.store(out + places, (gelu + rest).to(tl.float16) + tl.maximum(x, 0), mask=places < n)


@triton.jit
def tdm_rank4_permute(source, out, width):
    tiles = tl.make_tensor_descriptor(
        source, [2, 3, 5, width], [3 * 5 * width, 5 * width, width, 1], [2, 4, 4, 32]
    )
    tile = tl.permute(tiles.load([0, 0, tl.program_id(0) * 4, 0]), (3, 1, 2, 0))
    tl.store(out + tl.program_id(0) * 1024 + tl.arange(0, 1024), tl.ravel(tile))


@triton.jit
def spin_lock(lock, total, is_right):
    place = tl.arange(0, 128)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + place, tl.load(total + place) + place + tl.program_id(0))
    if is_right:
        tl.debug_barrier()
        tl.atomic_xchg(lock, 0)
    else:
        tl.atomic_xchg(lock, 0, sem="relaxed")


@triton.jit
def stream_k(flags, parts, out, is_right):
    place, own = tl.arange(0, 128), tl.program_id(0)
    if own > 0:
        tl.store(parts + 128 * own + place, own * place + 1)
        tl.debug_barrier()
        tl.atomic_xchg(flags + own, 1, sem="release")
    else:
        total = tl.zeros((128,), tl.int32)
        for peer in range(1, tl.num_programs(0)):
            if is_right:
                while tl.atomic_cas(flags + peer, 1, 1, sem="acquire") != 1:
                    pass
            total += tl.load(parts + 128 * peer + place)
        tl.store(out + place, total)


@triton.jit
def look_back(states, out, is_right):
    own = tl.program_id(0)
    state = 1
    if own > 0:
        if is_right:
            state = 0
            while state == 0:
                state = tl.atomic_add(states + own - 1, 0, sem="relaxed")
        else:
            state = tl.load(states + own - 1)
    tl.atomic_xchg(states + own, state + own, sem="relaxed")
    tl.store(out + own, state + own)


@triton.jit
def chatter(data):
    values = tl.load(data + tl.arange(0, 128))
    tl.device_print("value", values)
    tl.device_assert(values < 500, "too large")
