// Ranges of global memory, LDS and scratch. No access reaches the host's memory
// but through these, and each is checked against what was really allocated.

#pragma once

#include "races.h"

constexpr u64 PAGE_BYTES = 4096;
// Compilers mask a lane by sending it to 0x7fffffff. An offset may wrap that.
constexpr i64 MASKED_FROM = (1ll << 31) - (1 << 24);

Transfer &transfer_of(Wave &, u32 counter, u32 sequence);
Region *search_regions(Worker &, u64 address);
bool start_tracking(Wave &, Region &, bool writes);
void fetch_chunks(Worker &, Region &, u64 address, u64 size);
void save_page(Tracking &, u64 page);
INLINE void collect_if_due(Wave &);
void finish_tracking(Tracking *, bool restores);
u64 arrive(Wave &, i64 address, u32 count, u32 counter, bool acquires);

// The region that holds the byte at this address, if any does.
INLINE Region *find_region(Worker &worker, u64 address) {
  Region *hint = (Region *)worker.dispatch->regions + worker.region_hint;
  if (address - hint->address < (u64)hint->size)
    return hint;
  return search_regions(worker, address);
}

INLINE Region *find_range(Worker &worker, u64 address, u64 size) {
  Region *region = find_region(worker, address);
  return region && size <= region->address + region->size - address ? region
                                                                    : nullptr;
}

// Comes before any use of the host's bytes, which may not be there yet.
INLINE void fetch(Wave &wave, Region &region, u64 address, u64 size) {
  if (peek(region.missing))
    fetch_chunks(*wave.worker, region, address, size);
}

// Whether the region's accesses are recorded.
INLINE bool is_tracked(Wave &wave, Region &region, bool writes) {
  i64 state = peek(region.state);
  if (state == RegionState::UNCHECKED ||
      (state == RegionState::READ_ONLY && !writes))
    return false;
  return peek(region.tracking) || start_tracking(wave, region, writes);
}

INLINE void copy_bytes(u8 *to, const u8 *from, u64 size) {
  if (size == 16)
    __builtin_memcpy(to, from, 16);
  else if (size == 4)
    __builtin_memcpy(to, from, 4);
  else if (size == 8)
    __builtin_memcpy(to, from, 8);
  else
    memcpy(to, from, size);
}

INLINE bool any_set(const u8 *bytes, u64 size) {
  if (size == 16)
    return load<u64>(bytes) | load<u64>(bytes + 8);
  if (size == 4)
    return load<u32>(bytes);
  u8 any = 0;
  for (u64 i = 0; i < size; ++i)
    any |= bytes[i];
  return any;
}

void read_tracked(Visit &, Region &, u64 address, u64 size);
void write_global(Visit &, Region &, u64 address, u64 size, const u8 *data);

// The range must lie within the region.
INLINE const u8 *read_global(Visit &visit, Region &region, u64 address,
                             u64 size) {
  fetch(visit.wave, region, address, size);
  if (is_tracked(visit.wave, region, false))
    read_tracked(visit, region, address, size);
  return (const u8 *)region.host + (address - region.address);
}

// Reports a range that is outside, unless it is so on purpose.
INLINE bool is_in_lds(Wave &wave, i64 address, i64 size, bool may_be_masked) {
  if (address >= 0 && address + size <= wave.worker->dispatch->lds_bytes)
    return true;
  if (!may_be_masked || (address < MASKED_FROM && address > -MASKED_FROM))
    report(wave, Event::OUTSIDE_LDS,
           address < 0 ? address : address + size - 1);
  return false;
}

// Comes before any bit of a range of LDS becomes undefined.
INLINE u8 *spoil_lds(Workgroup &group, u64 address, u64 size) {
  for (u64 quad = address / 16; 16 * quad < address + size; ++quad)
    group.is_quad_defined[quad] = false;
  return group.undefined_lds + address;
}

// Without `undefined`, every bit is defined.
INLINE void write_lds(Visit &visit, u64 address, u64 size, const u8 *data,
                      const u8 *undefined) {
  Workgroup &group = *visit.wave.group;
  visit.write(group.cells, address, size, group.lds + address, data);
  copy_bytes(group.lds + address, data, size);
  if (undefined)
    memcpy(spoil_lds(group, address, size), undefined, size);
  else if (size == 16 || size == 4)
    copy_bytes(group.undefined_lds + address, (const u8[16]){}, size);
  else
    memset(group.undefined_lds + address, 0, size);
}
