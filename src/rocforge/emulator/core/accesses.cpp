// The instructions in which each lane has its own address, and scalar loads.

#include "memory.h"

namespace {

constexpr u32 MAX_BYTES = 16 * MAX_LANES;

// The lanes' bytes, end to end, and which of their bits are undefined.
struct Staged {
  alignas(32) u8 data[MAX_BYTES], undefined[MAX_BYTES];
  bool has_undefined = false;

  void mark(u32 at, const u8 *bits, u32 size) {
    if (!has_undefined)
      memset(undefined, 0, MAX_BYTES);
    has_undefined = true;
    memcpy(undefined + at, bits, size);
  }
};

// Where the lanes go. A lane of a buffer may be `cut` to fewer bytes.
struct Targets {
  i64 addresses[MAX_LANES];
  Mask active, global = 0, lds = 0, scratch = 0, cut = 0;
  u8 sizes[MAX_LANES];
};

INLINE void require(Wave &wave, u32 slot, u32 count, Mask lanes) {
  if (wave.conditions[slot] | wave.conditions[slot + count - 1])
    require_defined(wave, slot, count, lanes, Use::ADDRESS);
}

OUTLINE void sort_flat(Wave &wave, Targets &targets) {
  EACH_LANE(lane, targets.active) {
    i64 &address = targets.addresses[lane];
    u64 aperture = (u64)address >> Layout::APERTURE_SHIFT;
    bool is_lds = aperture == Layout::SHARED_APERTURE;
    bool is_scratch = aperture == Layout::PRIVATE_APERTURE;
    (is_lds       ? targets.lds
     : is_scratch ? targets.scratch
                  : targets.global) |= 1ull << lane;
    if (is_lds || is_scratch)
      address -= aperture << Layout::APERTURE_SHIFT;
    if (is_scratch && wave.lanes == 64) // gfx950's pointers name no owner
      address += lane << Layout::LANE_SHIFT | (u64)wave.number
                                                  << Layout::WAVE_SHIFT;
  }
}

OUTLINE void cut_to_limit(const Access &access, i64 end, Targets &targets) {
  EACH_LANE(lane, targets.active) {
    i64 room = end - targets.addresses[lane];
    if (room >= access.size)
      continue;
    targets.global &= ~(1ull << lane);
    targets.sizes[lane] = room < 4 ? 0 : room & ~3;
    targets.cut |= (Mask)(room >= 4) << lane;
  }
}

INLINE void locate(Wave &wave, const Access &access, i64 offset, Mask active,
                   Targets &targets) {
  u32 lanes = wave.lanes, kind = access.lane_kind;
  targets.active = active;
  require(wave, access.base, 2, active);
  if (kind != LaneOffset::NONE)
    require(wave, access.lane_offset, kind == LaneOffset::U64 ? 2 : 1, active);
  const u32 *row = wave.at(access.lane_offset);
  i64 base = load<i64>(wave.file + access.base), start = base + offset;
  i64 *__restrict addresses = targets.addresses;
  u32 scale = access.scale;
  auto fill = [&](auto address) {
#pragma clang loop unroll(disable)
    for (usize done = 0; done < lanes; done += 32)
      for (usize lane = done; lane < done + 32; ++lane)
        addresses[lane] = address(lane);
  };
  if (access.space == Space::LDS) { // the sum wraps, as a base may be negative
    fill([&](usize lane) { return (i32)(row[lane] + (u32)start); });
    targets.lds = active;
    return;
  }
  if (kind == LaneOffset::U32)
    fill([&](usize lane) { return start + (u64)row[lane] * scale; });
  else if (kind == LaneOffset::I32)
    fill([&](usize lane) { return start + (i64)(i32)row[lane] * (i32)scale; });
  else if (kind == LaneOffset::U64)
    fill([&](usize lane) {
      return start + (row[lane] | (u64)row[lanes + lane] << 32);
    });
  else
    fill([&](usize) { return start; });

  if (access.space == Space::FLAT)
    return sort_flat(wave, targets);
  if (access.space == Space::SCRATCH) {
    for (u64 lane = 0; lane < lanes; ++lane)
      addresses[lane] += lane << Layout::LANE_SHIFT | (u64)wave.number
                                                          << Layout::WAVE_SHIFT;
    targets.scratch = active;
    return;
  }
  targets.global = active;
  if (!access.has_limit)
    return;
  require(wave, access.limit, 2, active);
  i64 end = base + load<i64>(wave.file + access.limit), short_by = 0;
  for (u32 lane = 0; lane < lanes; ++lane)
    short_by |= end - access.size - addresses[lane];
  if (short_by < 0)
    cut_to_limit(access, end, targets);
}

// Whether every lane's address is from `start` to `room` bytes further on.
INLINE bool are_within(const Targets &targets, u32 lanes, u64 start, u64 room) {
  u64 outside = 0;
  for (u32 lane = 0; lane < lanes; ++lane) {
    u64 offset = targets.addresses[lane] - start;
    outside |= offset | (room - offset);
  }
  return !(outside >> 63);
}

template <u32 value>
struct Fixed {
  constexpr operator u32() const { return value; }
};

// The commonest sizes get loops of their own.
template <class F>
INLINE void with_size(u32 size, F work) {
  if (size == 16)
    work(Fixed<16>());
  else if (size == 4)
    work(Fixed<4>());
  else
    work(size);
}

// Visits the lanes as one range if they adjoin, and else one by one.
template <class F>
INLINE void each_range(Wave &wave, const Targets &targets, Mask lanes, u32 size,
                       F visit) {
  const i64 *addresses = targets.addresses;
  if (lanes == wave.all && addresses[1] == addresses[0] + size) {
    i64 apart = 0;
    for (u32 lane = 0; lane < wave.lanes; ++lane)
      apart |= addresses[lane] - addresses[0] - lane * size;
    if (!apart && visit(0, addresses[0], wave.lanes * size, true))
      return;
  }
  with_size(size, [&](auto count) __attribute__((always_inline)) {
    EACH_LANE(lane, lanes) visit(count * lane, addresses[lane], count, false);
  });
}

template <class F>
INLINE void each_global(Wave &wave, const Targets &targets, u32 size, F visit) {
  auto in_region = [&](u32 at, u64 address, u32 count,
                       bool is_attempt) __attribute__((always_inline)) {
    Region *region = find_range(*wave.worker, address, count);
    if (region)
      visit(at, *region, address, count);
    else if (!is_attempt)
      report(wave, Event::OUTSIDE_GLOBAL, address, count);
    return region;
  };
  each_range(wave, targets, targets.global, size, in_region);
  EACH_LANE(lane, targets.cut)
  in_region(size * lane, targets.addresses[lane], targets.sizes[lane], false);
}

// The bytes that an address in scratch means. Their undefined bits are kept
// `distance` further on.
u8 *find_scratch(Wave &wave, i64 address, i64 size, u64 &distance) {
  i64 bytes = wave.worker->dispatch->scratch_bytes, offset = (i32)address;
  u64 owner = (u64)(address - offset) >> Layout::WAVE_SHIFT;
  constexpr u32 WAVE_BITS = Layout::LANE_SHIFT - Layout::WAVE_SHIFT;
  u64 lane = owner >> WAVE_BITS, number = owner % (1 << WAVE_BITS);
  if (offset < 0 || offset + size > bytes || lane >= wave.lanes ||
      number >= wave.cluster->wave_count) {
    report(wave, Event::OUTSIDE_SCRATCH,
           offset < 0 ? offset : offset + size - 1);
    return nullptr;
  }
  distance = bytes * wave.lanes;
  return wave.cluster->waves[number].scratch + lane * bytes + offset;
}

// A flat access counts twice. On gfx950, a workgroup sees accesses in the order
// of their issue.
INLINE void count_access(Wave &wave, const Access &access) {
  collect_if_due(wave);
  issue(wave, access.counter);
  if (access.space == Space::FLAT)
    issue(wave, Counter::DS);
  if (wave.lanes == 64)
    issue(wave, Counter::INSTANT);
}

INLINE u32 class_of(Wave &wave, const Access &access, bool in_lds) {
  return wave.lanes == 64 ? Counter::INSTANT
         : in_lds         ? Counter::DS
                          : access.counter;
}

INLINE void read_global_lanes(Visit &visit, const Targets &targets, u32 size,
                              u8 *data) {
  Wave &wave = visit.wave;
  ++wave.cluster->turns.global_loads;
  // Most loads take all their lanes from one buffer that nothing writes.
  Region *region = targets.global == wave.all
                       ? find_range(*wave.worker, targets.addresses[0], size)
                       : nullptr;
  if (region &&
      are_within(targets, wave.lanes, region->address, region->size - size) &&
      !is_tracked(wave, *region, false)) {
    const u8 *origin = (const u8 *)(region->host - region->address);
    return with_size(size, [&](auto count) {
      for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
        const u8 *from = origin + targets.addresses[lane];
        copy_bytes(data + count * lane, from, count);
        __builtin_prefetch(from + 64, 0, 2); // the next tile along the row
      }
    });
  }
  if (!(targets.lds | targets.scratch))
    memset(data, 0, size * wave.lanes);
  each_global(wave, targets, size,
              [&](u32 at, Region &region, u64 address, u32 count) {
                copy_bytes(data + at,
                           read_global(visit, region, address, count), count);
              });
}

// Whether every lane has 16 bytes within LDS, as in a matrix kernel's loop.
INLINE bool are_whole_quads(Wave &wave, const Targets &targets, u32 size) {
  u64 bytes = wave.worker->dispatch->lds_bytes;
  return size == 16 && targets.lds == wave.all && bytes >= 16 &&
         are_within(targets, wave.lanes, 0, bytes - 16);
}

void read_lds_lanes(Visit &visit, const Targets &targets, u32 size,
                    Staged &staged) {
  Wave &wave = visit.wave;
  const Cells cells = wave.group->cells;
  const u8 *lds = wave.group->lds, *undefined = wave.group->undefined_lds;
  u64 bytes = wave.worker->dispatch->lds_bytes;
  ++wave.cluster->turns.lds_loads;
  if (are_whole_quads(wave, targets, size)) {
    using Quad = u64 __attribute__((vector_size(16)));
    Quad any = {};
    for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
      u64 address = targets.addresses[lane];
      store(staged.data + 16 * lane, load<Quad>(lds + address));
      any |= load<Quad>(undefined + address);
      visit.read(cells, address, 16);
    }
    for (u32 lane = 0; any[0] | any[1] && lane < wave.lanes; ++lane)
      staged.mark(16 * lane, undefined + targets.addresses[lane], 16);
    return;
  }
  each_range(wave, targets, targets.lds, size,
             [&](u32 at, u64 address, u32 count, bool is_attempt)
                 __attribute__((always_inline)) {
                   if (address > bytes || address + count > bytes) {
                     if (!is_attempt) {
                       is_in_lds(wave, address, count, true);
                       memset(staged.data + at, 0, count);
                     }
                     return false;
                   }
                   visit.read(cells, address, count);
                   copy_bytes(staged.data + at, lds + address, count);
                   if (any_set(undefined + address, count))
                     staged.mark(at, undefined + address, count);
                   return true;
                 });
}

void write_lds_lanes(Visit &visit, const Targets &targets, u32 size,
                     const Staged &staged) {
  Wave &wave = visit.wave;
  u64 bytes = wave.worker->dispatch->lds_bytes;
  if (!staged.has_undefined && are_whole_quads(wave, targets, size)) {
    const Cells cells = wave.group->cells;
    u8 *lds = wave.group->lds, *undefined = wave.group->undefined_lds;
    for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
      u64 address = targets.addresses[lane];
      visit.write(cells, address, 16, lds + address, staged.data + 16 * lane);
      __builtin_memcpy(lds + address, staged.data + 16 * lane, 16);
      __builtin_memset(undefined + address, 0, 16);
    }
    return;
  }
  each_range(
      wave, targets, targets.lds, size,
      [&](u32 at, u64 address, u32 count, bool is_attempt)
          __attribute__((always_inline)) {
            if (address > bytes || address + count > bytes)
              return !is_attempt && is_in_lds(wave, address, count, true);
            write_lds(visit, address, count, staged.data + at,
                      staged.has_undefined ? staged.undefined + at : nullptr);
            return true;
          });
}

// `slot` is where the data came from, or -1 for LDS.
void write_global_lanes(Visit &visit, const Targets &targets, u32 size,
                        const Staged &staged, i64 slot) {
  Wave &wave = visit.wave;
  each_global(
      wave, targets, size, [&](u32 at, Region &region, u64 address, u32 count) {
        if (staged.has_undefined && region.state != RegionState::UNCHECKED)
          for (u32 i = at; i < at + count; ++i) {
            if (!staged.undefined[i])
              continue;
            if (slot < 0)
              report(wave, Event::UNDEFINED, Use::RESULT, -1, -1);
            else
              require_defined(wave, slot + i % size / 4, 1, 1ull << i / size,
                              Use::RESULT);
            break;
          }
        write_global(visit, region, address, count, staged.data + at);
      });
}

void fetch(Wave &wave, const Access &access, const Targets &targets,
           Staged &staged) {
  u32 size = access.size;
  if (targets.lds != wave.all && targets.global != wave.all)
    memset(staged.data, 0, size * wave.lanes);
  if (targets.global | targets.cut) {
    Visit visit(wave, false, class_of(wave, access, false), access.marks);
    visit.acquiring_counter = access.counter;
    wave.cluster->turns.polls += !!access.marks;
    read_global_lanes(visit, targets, size, staged.data);
  }
  if (targets.lds) {
    Visit visit(wave, true, class_of(wave, access, true), access.marks);
    visit.acquiring_counter = Counter::DS;
    read_lds_lanes(visit, targets, size, staged);
  }
  EACH_LANE(lane, targets.scratch) {
    u64 distance;
    if (u8 *bytes =
            find_scratch(wave, targets.addresses[lane], size, distance)) {
      copy_bytes(staged.data + size * lane, bytes, size);
      if (any_set(bytes + distance, size))
        staged.mark(size * lane, bytes + distance, size);
    }
  }
}

template <u32 count>
INLINE void to_rows(u32 *__restrict rows, const u8 *__restrict bytes,
                    u32 lanes) {
#pragma clang loop unroll(disable)
  for (usize done = 0; done < lanes; done += 32)
#pragma clang loop vectorize(assume_safety)
    for (usize lane = done; lane < done + 32; ++lane)
      for (usize i = 0; i < count; ++i)
        rows[i * lanes + lane] = load<u32>(bytes + 4 * (count * lane + i));
}

template <u32 count>
INLINE void from_rows(u8 *__restrict bytes, const u32 *__restrict rows,
                      u32 lanes) {
#pragma clang loop unroll(disable)
  for (usize done = 0; done < lanes; done += 32)
#pragma clang loop vectorize(assume_safety)
    for (usize lane = done; lane < done + 32; ++lane)
      for (usize i = 0; i < count; ++i)
        store(bytes + 4 * (count * lane + i), rows[i * lanes + lane]);
}

// `old` is what the register held, for a load that keeps half of it.
void spread(const Access &access, u32 *rows, const u8 *bytes, const u32 *old,
            u32 lanes) {
  switch (access.size) {
  case 4:
    return to_rows<1>(rows, bytes, lanes);
  case 8:
    return to_rows<2>(rows, bytes, lanes);
  case 12:
    return to_rows<3>(rows, bytes, lanes);
  case 16:
    return to_rows<4>(rows, bytes, lanes);
  }
  u32 field = access.field, keep = access.keep, shift = access.shift;
  u32 sign = access.is_signed ? 1 << (8 * access.size - 1) : 0;
  bool is_byte = access.size == 1;
  for (u32 lane = 0; lane < lanes; ++lane) {
    u32 value = is_byte ? bytes[lane] : load<u16>(bytes + 2 * lane);
    rows[lane] =
        (((value ^ sign) - sign) << shift & field) | (old[lane] & keep);
  }
}

void collect_rows(const Access &access, u8 *bytes, const u32 *rows, u32 lanes) {
  u32 shift = access.shift;
  switch (access.size) {
  case 4:
    return from_rows<1>(bytes, rows, lanes);
  case 8:
    return from_rows<2>(bytes, rows, lanes);
  case 12:
    return from_rows<3>(bytes, rows, lanes);
  case 16:
    return from_rows<4>(bytes, rows, lanes);
  case 2:
    for (u32 lane = 0; lane < lanes; ++lane)
      store<u16>(bytes + 2 * lane, rows[lane] >> shift);
    return;
  }
  for (u32 lane = 0; lane < lanes; ++lane)
    bytes[lane] = rows[lane] >> shift;
}

// What `order` says for the commonest transposing loads: 8 by 8, of 16 bits.
INLINE void transpose_eight(u8 *bytes) {
  using Line = u16 __attribute__((vector_size(16)));
  Line lines[8], mixed[8];
  __builtin_memcpy(lines, bytes, sizeof lines);
#pragma clang loop unroll(full)
  for (int pass = 0; pass < 3; ++pass) {
    for (int i = 0; i < 4; ++i) {
      Line a = lines[i], b = lines[i + 4];
      mixed[2 * i] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
      mixed[2 * i + 1] =
          __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
    }
    __builtin_memcpy(lines, mixed, sizeof lines);
  }
  __builtin_memcpy(bytes, lines, sizeof lines);
}

// For a transposing load: `order` says where each unit of the result comes
// from.
void reorder(const Access &access, u8 *bytes, u32 lanes) {
  const u16 *order = (const u16 *)access.order;
  u32 size = access.size * lanes;
  u8 read[MAX_BYTES];
  memcpy(read, bytes, size);
  if (access.unit == 16 && access.size == 16) {
    for (u32 done = 0; done < size; done += 128)
      transpose_eight(bytes + done);
  } else if (access.unit == 16) {
    for (u32 i = 0; i < size / 2; ++i)
      store(bytes + 2 * i, load<u16>(read + 2 * order[i]));
  } else if (access.unit == 8) {
    for (u32 i = 0; i < size; ++i)
      bytes[i] = read[order[i]];
  } else {
    memset(bytes, 0, size);
    for (u32 i = 0; i < 4 * size; ++i) // pairs of bits
      bytes[i / 4] |= (read[order[i] / 4] >> 2 * (order[i] % 4) & 3)
                      << 2 * (i % 4);
  }
}

void deliver(Wave &wave, const Access &access, u32 first,
             const Targets &targets, const Staged &staged) {
  u32 count = (access.size + 3) / 4, lanes = wave.lanes;
  Mask active = targets.active;
  bool is_plain = !staged.has_undefined;
  int in_order =
      access.counter == Counter::DS || lanes == 64 ? access.counter : -1;
  for (u32 slot = first; slot < first + count; ++slot) {
    if (!wave.conditions[slot])
      continue;
    if (access.keep)
      use(wave, slot, 0);
    overwrite(wave, slot, active, in_order);
    is_plain &= !(wave.conditions[slot] & PARTLY_UNDEFINED);
  }
  u32 *to = wave.at(first), rows[4 * MAX_LANES];
  spread(access, active == wave.all ? to : rows, staged.data, to, lanes);
  if (active != wave.all)
    for (u32 i = 0; i < count * lanes; ++i)
      to[i] = active >> (i & (lanes - 1)) & 1 ? rows[i] : to[i];
  if (!is_plain) {
    static constexpr u8 NONE[MAX_BYTES] = {};
    bool has_shadow = staged.has_undefined || access.keep;
    if (has_shadow) {
      read_shadow(wave, first, rows);
      spread(access, rows, staged.has_undefined ? staged.undefined : NONE, rows,
             lanes);
    }
    for (u32 i = 0; i < count; ++i)
      write_shadow(wave, first + i, active,
                   has_shadow ? rows + i * lanes : nullptr, wave.now.address);
  }
  if (targets.lds)
    expect(wave, Counter::DS, first, count, targets.lds);
  if (active & ~targets.lds)
    expect(wave, access.counter, first, count, active & ~targets.lds);
}

void stage(Wave &wave, const Access &access, u32 first, Mask active,
           Staged &staged) {
  u32 count = (access.size + 3) / 4;
  Mask undefined = 0;
  for (u32 slot = first; slot < first + count; ++slot)
    undefined |= wave.conditions[slot] ? use(wave, slot, active) : 0;
  collect_rows(access, staged.data, wave.at(first), wave.lanes);
  if (!(staged.has_undefined = undefined))
    return;
  u32 rows[4 * MAX_LANES];
  for (u32 i = 0; i < count; ++i)
    read_shadow(wave, first + i, rows + i * wave.lanes);
  collect_rows(access, staged.undefined, rows, wave.lanes);
}

// A store that a loop may be polling for is a flag, though nothing marks it.
INLINE void publish_if_flag(Visit &visit, const Access &access) {
  if (access.marks & Mark::COHERENT ||
      (visit.wave.worker->dispatch->has_polls && access.size <= 8))
    visit.publish(false);
}

void put(Wave &wave, const Access &access, u32 slot, const Targets &targets,
         const Staged &staged) {
  u32 size = access.size, marks = access.marks | Mark::WRITES;
  if (targets.global | targets.cut) {
    Visit visit(wave, false, class_of(wave, access, false), marks);
    publish_if_flag(visit, access);
    wave.now.last_store = wave.now.issued[Counter::STORE];
    write_global_lanes(visit, targets, size, staged, slot);
  }
  if (targets.lds) {
    Visit visit(wave, true, class_of(wave, access, true), marks);
    visit.covered_counter = Counter::DS;
    publish_if_flag(visit, access);
    write_lds_lanes(visit, targets, size, staged);
  }
  EACH_LANE(lane, targets.scratch) {
    u64 distance;
    if (u8 *bytes =
            find_scratch(wave, targets.addresses[lane], size, distance)) {
      copy_bytes(bytes, staged.data + size * lane, size);
      if (staged.has_undefined)
        memcpy(bytes + distance, staged.undefined + size * lane, size);
      else
        memset(bytes + distance, 0, size);
    }
  }
}

// Runs an atomic's arithmetic for one lane.
u64 updated_value(Wave &wave, const Access &access, const Operation *update,
                  u64 old, u32 lane) {
  u32 count = access.size / 4, *operands = wave.file + access.operands;
  store(operands, old);
  for (u32 source = 0; source < access.sources; ++source)
    for (u32 i = 0; i < count; ++i)
      operands[2 + 2 * source + i] =
          wave.at((source ? access.second_data : access.data) + i)[lane];
  for (u32 i = 0; i < access.length; ++i)
    apply(wave, update[i]);
  u64 value = 0;
  memcpy(&value, wave.file + access.updated, access.size);
  return value;
}

// Finds the LDS side of an asynchronous copy, and notes its span for reports.
void locate_copy(Wave &wave, const Access &access, Targets &targets) {
  Mask active = wave.exec();
  require(wave, access.lds_address, 1, active);
  const u32 *row = wave.at(access.lds_address);
  u32 low = ~0u, high = 0, size = access.lds_size;
  for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
    targets.addresses[lane] = (i32)row[lane];
    low = min(low, row[lane]), high = max(high, row[lane]);
  }
  targets.lds = active;
  if (active != wave.all ||
      (i64)high + size > wave.worker->dispatch->lds_bytes) {
    low = ~0u, high = 0;
    EACH_LANE(lane, active) {
      if (is_in_lds(wave, (i32)row[lane], size, true))
        low = min(low, row[lane]), high = max(high, row[lane]);
      else
        targets.lds &= ~(1ull << lane);
    }
  }
  u32 sequence = wave.now.issued[access.counter];
  Transfer &transfer = transfer_of(wave, access.counter, sequence);
  transfer.sequence = sequence;
  transfer.low = low, transfer.high = high + size - 1;
}

} // namespace

// With two addresses, both are worked out before either result is written.
void load_lanes(Wave &wave, const Access &access) {
  count_access(wave, access);
  Mask active = access.all_lanes ? wave.all : wave.exec();
  if (!active)
    return;
  wave.now.yields |= !!(access.marks & Mark::POLLS);
  Targets targets[2];
  Staged staged[2];
  for (int i = 0; i <= access.is_pair; ++i) {
    locate(wave, access, i ? access.second_offset : access.offset, active,
           targets[i]);
    fetch(wave, access, targets[i], staged[i]);
  }
  if (access.order) {
    reorder(access, staged->data, wave.lanes);
    if (staged->has_undefined)
      reorder(access, staged->undefined, wave.lanes);
  }
  for (u32 i = 0; i < access.sources; ++i) { // an exchange
    Staged stored;
    u32 slot = i ? access.second_data : access.data;
    stage(wave, access, slot, active, stored);
    put(wave, access, slot, targets[i], stored);
  }
  for (int i = 0; i <= access.is_pair; ++i)
    deliver(wave, access, access.result + i * access.size / 4, targets[i],
            staged[i]);
}

void store_lanes(Wave &wave, const Access &access) {
  count_access(wave, access);
  Mask active = wave.exec();
  for (int i = 0; active && i <= access.is_pair; ++i) {
    Targets targets;
    Staged staged;
    u32 slot = i ? access.second_data : access.data;
    locate(wave, access, i ? access.second_offset : access.offset, active,
           targets);
    stage(wave, access, slot, active, staged);
    put(wave, access, slot, targets, staged);
  }
}

// Lanes go in their order. One that changes nothing, as when it fails to take a
// lock, has only read.
void update_lanes(Wave &wave, const Access &access, const Operation *update) {
  count_access(wave, access);
  Mask active = wave.exec(), undefined = 0;
  if (!active)
    return;
  Targets targets;
  Staged old;
  u32 size = access.size;
  locate(wave, access, access.offset, active, targets);
  memset(old.data, 0, size * wave.lanes);
  for (u32 source = 0; source < access.sources; ++source) {
    u32 first = source ? access.second_data : access.data;
    require_defined(wave, first, size / 4, targets.global, Use::RESULT);
    for (u32 slot = first; slot < first + size / 4; ++slot)
      undefined |= use(wave, slot, active);
  }
  // Atomics that only gather sums have nothing to tell, and are many.
  bool tells = access.returns || !(active & (active - 1)) ||
               wave.cluster->has_plain_accesses || wave.known.foreign;
  for (bool in_lds : (bool[]){false, true}) {
    Mask lanes = in_lds ? targets.lds : targets.global | targets.scratch;
    if (!lanes)
      continue;
    u32 counter = class_of(wave, access, in_lds);
    Visit reading(wave, in_lds, counter, Mark::COHERENT);
    Visit writing(wave, in_lds, counter, Mark::COHERENT | Mark::WRITES);
    if (access.returns)
      reading.acquiring_counter = writing.acquiring_counter =
          in_lds ? Counter::DS : access.counter;
    writing.chains = true;
    writing.covered_counter = in_lds ? Counter::DS : -1;
    if (in_lds || tells)
      writing.publish(true);
    EACH_LANE(lane, access.is_once ? lanes & -lanes : lanes) {
      i64 address = targets.addresses[lane];
      Region *region = nullptr;
      u8 *bytes = nullptr, *shadow = nullptr;
      u64 distance, before = 0;
      if (address % size) {
        report(wave, Event::MISALIGNED, address, size);
      } else if (in_lds) {
        if (is_in_lds(wave, address, size, true))
          bytes = wave.group->lds + address,
          shadow = wave.group->undefined_lds + address;
      } else if (targets.scratch >> lane & 1) {
        if (size == 8)
          report(wave, Event::WIDE_SCRATCH_ATOMIC);
        if ((bytes = find_scratch(wave, address, size, distance)))
          shadow = bytes + distance;
      } else if ((region = find_range(*wave.worker, address, size))) {
        is_tracked(wave, *region, region->is_writable);
        bytes = (u8 *)region->host + (address - region->address);
      } else {
        report(wave, Event::OUTSIDE_GLOBAL, address, size);
      }
      if (!bytes)
        continue;
      copy_bytes((u8 *)&before, bytes, size);
      copy_bytes(old.data + size * lane, (u8 *)&before, size);
      u64 after = updated_value(wave, access, update, before, lane);
      bool was_undefined = shadow && any_set(shadow, size);
      if (was_undefined)
        old.mark(size * lane, shadow, size);
      u64 spoilt = -(u64)((undefined >> lane & 1) ||
                          (was_undefined && !access.replaces));
      if (after == before && !was_undefined && !spoilt) {
        if (region) {
          ++wave.cluster->turns.global_loads, ++wave.cluster->turns.polls;
          read_global(reading, *region, address, size);
        } else if (in_lds) {
          ++wave.cluster->turns.lds_loads;
          reading.read(wave.group->cells, address, size);
        }
      } else if (region) {
        write_global(writing, *region, address, size, (u8 *)&after);
      } else if (in_lds) {
        write_lds(writing, address, size, (u8 *)&after, (u8 *)&spoilt);
      } else {
        memcpy(bytes, &after, size);
        memcpy(shadow, &spoilt, size);
      }
    }
  }
  if (access.is_once)
    EACH_LANE(lane, active)
  memcpy(old.data + 4 * lane, old.data + 4 * __builtin_ctzll(active), 4);
  wave.now.yields |= !!(access.marks & Mark::POLLS);
  if (access.returns)
    deliver(wave, access, access.result, targets, old);
}

void deliver_permuted(Wave &wave, const Permute &permute) {
  Access access = {};
  access.size = 4, access.counter = Counter::DS;
  issue(wave, Counter::DS);
  Targets targets;
  Staged staged;
  targets.active = targets.lds = wave.exec();
  stage(wave, access, permute.source, targets.active, staged);
  deliver(wave, access, permute.result, targets, staged);
}

void load_scalars(Wave &wave, const Access &access) {
  collect_if_due(wave);
  issue(wave, Counter::KM);
  require(wave, access.base, 2, wave.all);
  i64 size = access.size, wanted = size, count = (size + 3) / 4;
  u64 address = load<u64>(wave.file + access.base) + access.offset;
  if (access.has_limit) {
    require(wave, access.limit, 2, wave.all);
    i64 room = load<i64>(wave.file + access.limit) - access.offset;
    wanted = room >= size ? size : max(room, 0ll) & ~3;
  }
  u32 data[16] = {}, undefined[16] = {};
  Region *region = find_region(*wave.worker, address);
  i64 present =
      region ? min<i64>(wanted, region->address + region->size - address) : 0;
  if (address % min(size, 4ll))
    report(wave, Event::UNALIGNED_SCALAR, address);
  // LLVM widens a load up to its alignment, which can cross a buffer's end.
  else if (present < wanted && (!present || address % size || access.has_limit))
    report(wave, Event::OUTSIDE_GLOBAL, address, wanted);
  if (present) {
    Visit visit(wave, false, Counter::KM, access.marks);
    visit.acquiring_counter = Counter::KM;
    ++wave.cluster->turns.global_loads;
    memcpy(data, read_global(visit, *region, address, present), present);
    memset((u8 *)data + present, Layout::JUNK_BYTE, wanted - present);
    memset((u8 *)undefined + present, 0xFF, wanted - present);
  }
  if (access.is_signed)
    data[0] = size == 1 ? (i8)data[0] : (i16)data[0];
  for (u32 i = 0, slot = access.result; i < count; ++i, ++slot) {
    overwrite(wave, slot, wave.all);
    wave.file[slot] = data[i];
    write_shadow(wave, slot, wave.all, undefined[i] ? undefined + i : nullptr,
                 wave.now.address);
  }
  expect(wave, Counter::KM, access.result, count, wave.all);
}

// An asynchronous copy between global memory and LDS, where `lds_address` is a
// row. A lane that is masked in LDS touches neither.
void copy_lanes(Wave &wave, const Access &access) {
  collect_if_due(wave);
  issue(wave, access.counter);
  Targets in_lds, in_global;
  locate_copy(wave, access, in_lds);
  if (!in_lds.lds)
    return;
  locate(wave, access, access.offset, in_lds.lds, in_global);
  Staged staged;
  u32 size = access.size, marks = Mark::TRANSFERS;
  u32 scope = access.marks & Mark::COHERENT;
  if (access.marks & Mark::WRITES) {
    Visit reading(wave, true, access.counter, marks);
    read_lds_lanes(reading, in_lds, size, staged);
    Visit writing(wave, false, access.counter, marks | scope | Mark::WRITES);
    return write_global_lanes(writing, in_global, size, staged, -1);
  }
  Visit reading(wave, false, access.counter, marks | scope);
  read_global_lanes(reading, in_global, size, staged.data);
  if (access.lds_size > size) {
    u32 widened[MAX_LANES] = {};
    spread(access, widened, staged.data, widened, wave.lanes);
    memcpy(staged.data, widened, sizeof widened);
  }
  // With ECC, a lone byte may be written as a whole dword.
  if (access.lds_size == 1) {
    EACH_LANE(lane, in_lds.lds) {
      i64 others = min(3ll, wave.worker->dispatch->lds_bytes -
                                in_lds.addresses[lane] - 1);
      memset(wave.group->undefined_lds + in_lds.addresses[lane] + 1, 0xFF,
             others);
    }
  }
  Visit writing(wave, true, access.counter, marks | Mark::WRITES);
  write_lds_lanes(writing, in_lds, access.lds_size, staged);
}

// Each active lane arrives. The returning form has a count, and the other is 1.
void arrive_lanes(Wave &wave, const Access &access) {
  count_access(wave, access);
  Mask active = wave.exec();
  if (!active)
    return;
  Targets targets;
  Staged old;
  locate(wave, access, access.offset, active, targets);
  if (access.returns)
    require_defined(wave, access.data, 1, active, Use::BRANCH);
  EACH_LANE(lane, active) {
    u32 count = access.returns ? wave.at(access.data)[lane] : 1;
    store(old.data + 8 * lane, arrive(wave, targets.addresses[lane], count,
                                      access.counter, access.returns));
  }
  if (access.returns)
    deliver(wave, access, access.result, targets, old);
}
