// The Tensor Data Mover: walks a tile between global memory and LDS, a row at a
// time. Python explains a descriptor that is refused here.

#include "memory.h"

namespace {

constexpr u32 MAX_PASSES = 256, MAX_OUTSTANDING = 10;
constexpr u8 ZEROS[1024] = {};

// Dimensions go from the innermost out. Those beyond the rank have size 1.
struct Tile {
  u32 words[20];
  u64 rank = 1, element, passes = 1;
  i64 sizes[5], remaining[5], strides[5];
  u64 global_step = 0, lds_step = 0, interval = 0, gap = 0;
  bool gathers, iterates;

  INLINE u64 get(Field field) const {
    constexpr int STARTS[] = {0, 4, 12, 16};
    u64 value = 0;
    u32 first = field.low_bit / 8, shift = field.low_bit % 8;
    __builtin_memcpy(&value, (const u8 *)(words + STARTS[field.group]) + first,
                     (shift + field.width + 7) / 8);
    return value >> shift & ((1ull << field.width) - 1);
  }

  u64 index(u64 position) const {
    const u8 *indices = (const u8 *)(words + 12);
    return get(WIDE_INDICES) ? load<u32>(indices + 4 * position)
                             : load<u16>(indices + 2 * position);
  }

  void decode(bool is_load) {
    element = 1 << get(DATA_SIZE);
    gathers = get(GATHER);
    iterates = !gathers && get(ITERATE_ENABLE);
#pragma clang loop unroll(full)
    for (u32 axis = 0; axis < 5; ++axis) {
      sizes[axis] = get(TILE_DIMS[axis]);
      remaining[axis] = get(TENSOR_DIMS[axis]);
      strides[axis] = element * (axis ? get(STRIDES[axis - 1]) : 1);
      if (gathers ? axis == 1 : sizes[axis] && axis < (iterates ? 3 : 5))
        rank = axis + 1;
    }
    for (u32 axis = rank; axis < 5; ++axis)
      sizes[axis] = remaining[axis] = 1, strides[axis] = 0;
    if (iterates) {
      passes = get(ITERATE_COUNT) + 1;
      global_step = element * get(GLOBAL_INCREMENT);
      lds_step = element * get(LDS_INCREMENT);
    }
    if (is_load && get(PAD_ENABLE))
      interval = 8 << get(PAD_INTERVAL), gap = 4 + 4 * get(PAD_AMOUNT);
  }

  bool has_empty_axis() const {
    return !(sizes[0] && sizes[1] && sizes[2] && sizes[3] && sizes[4]);
  }

  bool is_legal() const {
    bool has_bad_shape = gathers ? sizes[1] > (get(WIDE_INDICES) ? 8 : 16)
                                 : sizes[0] && has_empty_axis();
    return get(COUNT) == 1 && get(TYPE) == 2 && !get(MUST_BE_ZERO[0]) &&
           !get(MUST_BE_ZERO[1]) && !has_bad_shape && passes <= MAX_PASSES &&
           !(gap && (iterates || sizes[0] * element % 4));
  }

  bool has_unsorted_stray() const {
    bool is_unsorted = false, strays = false;
    for (i64 i = 0; gathers && i < sizes[1]; ++i) {
      is_unsorted |= i && index(i) < index(i - 1);
      strays |= index(i) >= (u64)remaining[1];
    }
    return is_unsorted && strays;
  }

  // The elements of a pass that are in bounds, along each axis.
  void clip(u64 advance, i64 *extents) const {
    bool is_taken[5] = {};
    for (u32 axis = 0; axis < 5; ++axis)
      extents[axis] = remaining[axis];
    for (u32 turn = 0; advance && turn < rank; ++turn) { // largest stride first
      int best = -1;
      for (int axis = rank; axis--;)
        if (!is_taken[axis] && (best < 0 || strides[axis] > strides[best]))
          best = axis;
      is_taken[best] = true;
      if (strides[best]) {
        extents[best] -= advance / strides[best];
        advance %= strides[best];
      }
    }
    for (u32 axis = 0; axis < 5; ++axis)
      extents[axis] = gathers && axis == 1
                          ? sizes[1]
                          : max(min(extents[axis], sizes[axis]), 0ll);
  }
};

// Too large a span is still too large, but does not wrap.
u64 add_product(u64 sum, u64 a, u64 b) {
  return min<unsigned __int128>((unsigned __int128)a * b + sum, 1ull << 61);
}

class Mover {
public:
  Mover(Wave &wave, const Tile &tile, bool is_load, u32 scope)
      : wave(wave), tile(tile), is_load(is_load),
        in_lds(wave, true, Counter::TENSOR,
               Mark::TRANSFERS | (is_load ? Mark::WRITES : 0)),
        in_global(wave, false, Counter::TENSOR,
                  Mark::TRANSFERS | scope | (is_load ? 0 : Mark::WRITES)) {}

  void run(Transfer &described) {
    described.low = tile.get(LDS_ADDR), described.high = 0;
    for (pass = 0; pass < tile.passes; ++pass) {
      u64 advance = pass * tile.global_step;
      i64 extents[5];
      tile.clip(wave.worker->dispatch->sees_advance ? advance : 0, extents);
      bool has_data =
          extents[0] && extents[1] && extents[2] && extents[3] && extents[4];
      if (!is_load && !has_data)
        continue;
      // A load fills the whole tile. What a store leaves out may lie past LDS.
      const i64 *walked = is_load ? tile.sizes : extents;
      lds_start = tile.get(LDS_ADDR) + pass * tile.lds_step;
      u64 span = lds_span(walked, extents);
      if (!span)
        continue;
      if (!is_in_lds(wave, lds_start, span, false))
        return;
      described.high = max<u64>(described.high, lds_start + span - 1);
      u64 start = tile.get(GLOBAL_ADDR) + advance;
      if (has_data && !tile.gathers)
        check_global(start, global_span(extents));
      walk(start, walked, extents);
    }
  }

private:
  u64 lds_span(const i64 *walked, const i64 *extents) const {
    u64 last = walked[0] * tile.element - 1, stride = tile.element;
    i64 rows = walked[1];
    while (tile.gathers && !is_load && rows && !has_row(rows - 1, extents))
      --rows;
    if (!rows)
      return 0;
    for (u32 axis = 1; axis < 5; ++axis) {
      stride = add_product(0, stride, tile.sizes[axis - 1]);
      last = add_product(last, (axis == 1 ? rows : walked[axis]) - 1, stride);
    }
    return add_product(last + 1, tile.gap ? last / tile.interval : 0, tile.gap);
  }

  u64 global_span(const i64 *extents) const {
    u64 span = tile.element;
    for (u32 axis = 0; axis < 5; ++axis)
      span = add_product(span, extents[axis] - 1, tile.strides[axis]);
    return span;
  }

  bool has_row(i64 row, const i64 *extents) const {
    return tile.gathers ? tile.index(row) < (u64)tile.remaining[1]
                        : row < extents[1];
  }

  void check_global(u64 start, u64 span) {
    if (!has_left && !find_range(*wave.worker, start, span)) {
      report(wave, Event::OUTSIDE_GLOBAL, start, span, pass);
      has_left = true;
    }
  }

  void walk(u64 start, const i64 *walked, const i64 *extents) {
    const i64 *sizes = tile.sizes, *strides = tile.strides;
    u64 row_bytes = sizes[0] * tile.element,
        data_bytes = extents[0] * tile.element;
    for (i64 w = 0; w < walked[4]; ++w)
      for (i64 z = 0; z < walked[3]; ++z)
        for (i64 y = 0; y < walked[2]; ++y)
          for (i64 x = 0; x < walked[1]; ++x) {
            bool is_inside = has_row(x, extents) && y < extents[2] &&
                             z < extents[3] && w < extents[4];
            u64 address = start +
                          (tile.gathers ? tile.index(x) : x) * strides[1] +
                          y * strides[2] + z * strides[3] + w * strides[4];
            u64 row = ((w * sizes[3] + z) * sizes[2] + y) * sizes[1] + x;
            move_row(address, row * row_bytes, is_inside ? data_bytes : 0,
                     row_bytes);
          }
  }

  void move_row(u64 address, u64 offset, u64 size, u64 row_bytes) {
    if (size && tile.gathers)
      check_global(address, size);
    Region *region = size ? find_region(*wave.worker, address) : nullptr;
    size =
        region ? min<u64>(size, region->address + region->size - address) : 0;
    if (is_load) {
      if (size)
        fill(offset, read_global(in_global, *region, address, size), size);
      for (u64 done = size; done < row_bytes; done += sizeof ZEROS)
        fill(offset + done, ZEROS, min<u64>(row_bytes - done, sizeof ZEROS));
    } else if (size) {
      Workgroup &group = *wave.group;
      u64 from = lds_start + offset;
      in_lds.read(group.cells, from, size);
      if (any_set(group.undefined_lds + from, size)) {
        u64 byte = from;
        while (!group.undefined_lds[byte])
          ++byte;
        report(wave, Event::UNDEFINED, Use::RESULT, -1, byte);
      }
      write_global(in_global, *region, address, size, group.lds + from);
    }
  }

  // `offset` counts the tile's bytes, without the gaps of the padding.
  void fill(u64 offset, const u8 *data, u64 size) {
    while (size) {
      u64 count = size, gaps = 0;
      if (tile.gap) {
        count = min(size, tile.interval - (offset & (tile.interval - 1)));
        gaps = (offset >> __builtin_ctzll(tile.interval)) * tile.gap;
      }
      write_lds(in_lds, lds_start + offset + gaps, count, data, nullptr);
      offset += count, data += count, size -= count;
    }
  }

  Wave &wave;
  const Tile &tile;
  bool is_load, has_left = false;
  Visit in_lds, in_global;
  u64 pass = 0, lds_start = 0;
};

// Unused groups may be undefined, and so may the slots of unused indices.
void read_words(Wave &wave, const Tensor &tensor, Tile &tile) {
  constexpr u32 SIZES[] = {4, 8, 4, 4};
  u32 slots[20], count = 0;
  for (u32 group = 0; group < 4; ++group)
    for (u32 i = 0; i < SIZES[group]; ++i, ++count) {
      u32 slot = tensor.groups[group];
      slot = slots[count] = slot == Slot::ZERO ? slot : slot + i;
      if (wave.conditions[slot])
        use(wave, slot, wave.all);
      tile.words[count] = wave.file[slot];
    }
  tile.decode(tensor.is_load);
  u32 needed = tile.rank > 2 ? 12 : tile.rank == 2 ? 10 : 9;
  if (tile.gathers)
    needed = 9;
  for (u32 i = 0; i < (tile.get(COUNT) ? needed : 1); ++i)
    if (wave.conditions[slots[i]])
      require_defined(wave, slots[i], 1, wave.all, Use::ADDRESS);
}

void issue_transfer(Wave &wave, const Tensor &tensor, const Tile &tile) {
  const Dispatch &dispatch = *wave.worker->dispatch;
  u32 done =
      max(wave.now.done[Counter::TENSOR], wave.own_clock(Counter::TENSOR));
  if (wave.now.issued[Counter::TENSOR] - done > MAX_OUTSTANDING)
    report(wave, Event::TENSOR_DEPTH);
  u32 sequence = issue(wave, Counter::TENSOR);
  u32 mask = tensor.is_load ? tile.get(WORKGROUP_MASK) : 0;
  if (tile.get(COUNT) &&
      (!tile.is_legal() || (mask && !dispatch.is_clustered))) {
    report(wave, Event::BAD_DESCRIPTOR);
    return;
  }
  if (dispatch.traces)
    report(wave, Event::TRANSFER);
  if (!tile.get(COUNT))
    return;
  bool has_odd_pad =
      tile.gap && !tile.get(PAD_INTERVAL) != !tile.get(PAD_AMOUNT);
  if (has_odd_pad || (tile.iterates && tile.rank == 1) ||
      tile.has_unsorted_stray())
    report(wave, Event::DOUBTFUL_DESCRIPTOR, has_odd_pad, tile.iterates);
  request_multicast(wave, mask);
  Transfer &described = transfer_of(wave, Counter::TENSOR, sequence);
  described.sequence = sequence;
  memcpy(described.words, tile.words, sizeof tile.words);
  wave.cluster->turns.global_loads += tensor.is_load;
  if (!tile.has_empty_axis())
    Mover(wave, tile, tensor.is_load, tensor.marks).run(described);
  if (tile.get(BARRIER_ENABLE))
    arrive(wave, 8 * tile.get(BARRIER_ADDR), 1, Counter::TENSOR, false);
}

} // namespace

void move_tensor(Wave &wave, const Tensor &tensor) {
  collect_if_due(wave);
  Tile tile;
  read_words(wave, tensor, tile);
  issue_transfer(wave, tensor, tile);
  for (Report &made : wave.worker->reports) {
    made.has_words = true;
    made.is_load = tensor.is_load;
    for (int i = 0; i < 20; ++i)
      made.words[i] = tile.words[i];
  }
}
