// Atomics, and arrivals at an LDS barrier.

#include "lane_memory.h"

namespace {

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

} // namespace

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
        fetch(wave, *region, address, size);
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
