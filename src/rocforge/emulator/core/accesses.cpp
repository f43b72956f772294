// Loads and stores, of each lane and of the wave.

#include "lane_memory.h"

namespace {

bool is_doubted(Wave &wave) {
  const Dispatch &dispatch = *wave.worker->dispatch;
  const i64 *doubts = (const i64 *)dispatch.doubts;
  for (i64 i = 0; i < dispatch.doubt_count; ++i)
    if (doubts[2 * i] == wave.now.address &&
        doubts[2 * i + 1] == wave.number % dispatch.waves)
      return true;
  return false;
}

// It races with nothing, but what it reads is undefined.
void read_in_doubt(Wave &wave, const Targets &targets, u32 size,
                   Staged &staged) {
  each_global(wave, targets, size, [&](u32 at, Region &, u64, u32 count) {
    memset(staged.data + at, 0xFF, count);
    staged.mark(at, staged.data + at, count);
  });
}

void fetch(Wave &wave, const Access &access, const Targets &targets,
           Staged &staged) {
  u32 size = access.size;
  if (targets.lds != wave.all && targets.global != wave.all)
    memset(staged.data, 0, size * wave.lanes);
  if (is_doubted(wave)) {
    read_in_doubt(wave, targets, size, staged);
  } else if (targets.global | targets.cut) {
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
  if (is_doubted(wave)) {
    memset(undefined, 0xFF, wanted);
  } else if (present) {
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
