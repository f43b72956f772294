// Reads and writes the lanes' bytes in global memory and in LDS.

#pragma once

#include "staging.h"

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
    for (u32 lane = 0; lane < wave.lanes && peek(region->missing); ++lane)
      fetch_chunks(*wave.worker, *region, targets.addresses[lane], size);
    const u8 *origin = (const u8 *)(region->host - region->address);
    // A loop usually moves on by the same step each time.
    i64 &last = wave.last_loads[wave.now.address / 4 % 16];
    i64 step = targets.addresses[0] - last;
    last = targets.addresses[0];
    return with_size(size, [&](auto count) {
      for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
        const u8 *from = origin + targets.addresses[lane];
        copy_bytes(data + count * lane, from, count);
        __builtin_prefetch(from + step, 0, 2);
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

inline void read_lds_lanes(Visit &visit, const Targets &targets, u32 size,
                           Staged &staged) {
  Wave &wave = visit.wave;
  const Cells cells = wave.group->cells;
  const u8 *lds = wave.group->lds, *undefined = wave.group->undefined_lds;
  u64 bytes = wave.worker->dispatch->lds_bytes;
  ++wave.cluster->turns.lds_loads;
  if (are_whole_quads(wave, targets, size)) {
    bool *is_defined = wave.group->is_quad_defined, are_defined = true;
    for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
      u64 quad = (u64)targets.addresses[lane] / 16;
      __builtin_memcpy(staged.data + 16 * lane, lds + 16 * quad, 16);
      are_defined &= is_defined[quad];
      visit.read(cells, 16 * quad, 16);
    }
    for (u32 lane = 0; !are_defined && lane < wave.lanes; ++lane) {
      u64 address = targets.addresses[lane];
      if (!(is_defined[address / 16] = !any_set(undefined + address, 16)))
        staged.mark(16 * lane, undefined + address, 16);
    }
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

inline void write_lds_lanes(Visit &visit, const Targets &targets, u32 size,
                            const Staged &staged) {
  Wave &wave = visit.wave;
  u64 bytes = wave.worker->dispatch->lds_bytes;
  if (!staged.has_undefined && are_whole_quads(wave, targets, size)) {
    const Cells cells = wave.group->cells;
    u8 *lds = wave.group->lds, *undefined = wave.group->undefined_lds;
    bool *is_defined = wave.group->is_quad_defined;
    for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
      u64 quad = (u64)targets.addresses[lane] / 16, address = 16 * quad;
      visit.write(cells, address, 16, lds + address, staged.data + 16 * lane);
      __builtin_memcpy(lds + address, staged.data + 16 * lane, 16);
      if (!is_defined[quad])
        __builtin_memset(undefined + address, 0, 16);
      is_defined[quad] = true;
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
inline void write_global_lanes(Visit &visit, const Targets &targets, u32 size,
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
