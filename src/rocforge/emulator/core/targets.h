// Works out where each lane of an access goes.

#pragma once

#include "memory.h"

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

inline OUTLINE void sort_flat(Wave &wave, Targets &targets) {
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

inline OUTLINE void cut_to_limit(const Access &access, i64 end,
                                 Targets &targets) {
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
inline u8 *find_scratch(Wave &wave, i64 address, i64 size, u64 &distance) {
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

// Whether every lane has an aligned 16 bytes of LDS, as in a matrix kernel's
// loop.
INLINE bool are_whole_quads(Wave &wave, const Targets &targets, u32 size) {
  if (size != 16 || targets.lds != wave.all)
    return false;
  i64 last = wave.worker->dispatch->lds_bytes - 16, any = 0;
  for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane)
    any |= targets.addresses[lane] | ((last - targets.addresses[lane]) & ~15ll);
  return any >= 0 && any % 16 == 0;
}
