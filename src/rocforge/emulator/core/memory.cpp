// Tracks the buffers that a launch writes, and arrives at LDS barriers.

#include "memory.h"

namespace {

// A barrier word: the phase above the pending count, and then the value that
// reloads the count.
constexpr u32 PENDING_BITS = 29;

template <class F>
INLINE void each_page(Visit &visit, Region &region, u64 address, u64 size,
                      F touch) {
  Tracking &tracking = *(Tracking *)region.tracking;
  bool is_shared = visit.wave.worker->dispatch->is_parallel;
  visit.origin = region.address - tracking.skew;
  if (!(visit.self.marks & Mark::COHERENT))
    visit.wave.cluster->has_plain_accesses = true;
  for (u64 done = 0; done < size;) {
    u64 offset = address + done - visit.origin, page = offset / PAGE_BYTES;
    u64 count = min(size - done, PAGE_BYTES - offset % PAGE_BYTES);
    if (is_shared)
      lock(tracking.pages[page].lock);
    touch(tracking, page, offset, count, done);
    if (is_shared)
      unlock(tracking.pages[page].lock);
    done += count;
  }
}

// The part of a page that is the region's.
u8 *page_bytes(Tracking &tracking, u64 page, u64 &size) {
  u64 start = max(page * PAGE_BYTES, tracking.skew) - tracking.skew;
  size = min((page + 1) * PAGE_BYTES - tracking.skew, tracking.size) - start;
  return tracking.host + start;
}

u64 page_count(Tracking &tracking) {
  return (tracking.skew + tracking.size + PAGE_BYTES - 1) / PAGE_BYTES;
}

} // namespace

Region *search_regions(Worker &worker, u64 address) {
  Region *regions = (Region *)worker.dispatch->regions;
  u32 low = 0, high = worker.dispatch->region_count;
  while (high - low > 1) {
    u32 middle = (low + high) / 2;
    ((u64)regions[middle].address <= address ? low : high) = middle;
  }
  if (address - regions[low].address >= (u64)regions[low].size)
    return nullptr;
  worker.region_hint = low;
  return regions + low;
}

// Chunks start where pages do, so a page that is saved has been fetched whole.
void fetch_chunks(Worker &worker, Region &region, u64 address, u64 size) {
  u8 *fetched = (u8 *)region.fetched;
  u64 offset = address - (region.address & ~3ll);
  for (u64 chunk = offset / Layout::CHUNK_BYTES;
       size && chunk * Layout::CHUNK_BYTES < offset + size; ++chunk) {
    if (peek(fetched[chunk]))
      continue;
    lock(worker.launch->fetching);
    if (!fetched[chunk]) {
      ((void (*)(i64, u64))worker.dispatch->fetch)(region.address, chunk);
      poke<u8>(fetched[chunk], true);
      poke(region.missing, region.missing - 1);
    }
    unlock(worker.launch->fetching);
  }
}

// Most buffers are only read, and so cost nothing. If one is written after all,
// the launch starts again, and records its readers from the first.
bool start_tracking(Wave &wave, Region &region, bool writes) {
  Launch &launch = *wave.worker->launch;
  lock(launch.lock);
  if (region.state == RegionState::FRESH)
    poke<i64>(region.state,
              writes ? RegionState::TRACKED : RegionState::READ_ONLY);
  if (region.state == RegionState::READ_ONLY && writes) {
    poke<i64>(region.state, RegionState::TRACKED);
    wave.worker->dispatch->has_new_writer = true;
    restart(*wave.worker);
  }
  if (region.state == RegionState::TRACKED && !region.tracking) {
    Tracking *tracking = make<Tracking>();
    *tracking = {{},
                 nullptr,
                 (u8 *)region.host,
                 (u64)region.size,
                 (u64)region.address % 4};
    u64 count = (tracking->skew + tracking->size + 15) / 16;
    tracking->cells = {(Cell *)calloc(count, sizeof(Cell)),
                       (Cell *)calloc(4 * count, sizeof(Cell)), count};
    tracking->pages = make<Page>(page_count(*tracking));
    launch.trackings.push(tracking);
    if (tracking->cells.quads && tracking->cells.dwords)
      poke(region.tracking, (i64)tracking);
    else
      report(wave, Event::OUT_OF_MEMORY);
  }
  unlock(launch.lock);
  return region.tracking;
}

// Keeps what a page held, in case the launch starts again. Zeros need no copy.
void save_page(Tracking &tracking, u64 number) {
  Page &page = tracking.pages[number];
  u64 size;
  const u8 *bytes = page_bytes(tracking, number, size);
  page.is_saved = true;
  if (any_set(bytes, size))
    page.saved = (u8 *)memcpy(checked(realloc(nullptr, size)), bytes, size);
}

void finish_tracking(Tracking *tracking, bool restores) {
  for (u64 number = 0, size; number < page_count(*tracking); ++number) {
    Page &page = tracking->pages[number];
    if (!page.is_saved)
      continue;
    u8 *bytes = page_bytes(*tracking, number, size);
    if (restores)
      page.saved ? memcpy(bytes, page.saved, size) : memset(bytes, 0, size);
    free(page.saved);
  }
  free(tracking->cells.quads);
  free(tracking->cells.dwords);
  free(tracking->pages);
  free(tracking);
}

void read_tracked(Visit &visit, Region &region, u64 address, u64 size) {
  each_page(visit, region, address, size,
            [&](Tracking &tracking, u64, u64 offset, u64 count, u64) {
              visit.read(tracking.cells, offset, count);
            });
}

void write_global(Visit &visit, Region &region, u64 address, u64 size,
                  const u8 *data) {
  Worker &worker = *visit.wave.worker;
  u8 *host = (u8 *)region.host + (address - region.address);
  ++worker.changes;
  fetch(visit.wave, region, address, size);
  if (!region.is_writable) {
    report(visit.wave, Event::WRITE_PROTECTED, address);
  } else if (is_tracked(visit.wave, region, true)) {
    each_page(
        visit, region, address, size,
        [&](Tracking &tracking, u64 page, u64 offset, u64 count, u64 done) {
          if (!tracking.pages[page].is_saved && worker.dispatch->may_restart)
            save_page(tracking, page);
          visit.write(tracking.cells, offset, count, host + done, data + done);
          copy_bytes(host + done, data + done, count);
        });
  } else if (region.state == RegionState::UNCHECKED) {
    memcpy(host, data, size);
  }
}

// Entries move, so no visit may be under way.
INLINE void collect_if_due(Wave &wave) {
  Cluster &cluster = *wave.cluster;
  Launch &launch = *wave.worker->launch;
  if (cluster.ledger.entries.size > cluster.ledger.collect_at)
    collect(cluster.ledger, [&](auto visit) {
      for (i64 i = 0; i < launch.dispatch->workgroups; ++i)
        visit(cluster.groups[i].cells);
    });
  if (!launch.dispatch->is_parallel &&
      launch.ledger.entries.size > launch.ledger.collect_at)
    collect(launch.ledger, [&](auto visit) {
      for (Tracking *tracking : launch.trackings)
        visit(tracking->cells);
    });
}

// Arrives at an LDS barrier, after the wave's accesses of one class. Gives what
// the word held.
u64 arrive(Wave &wave, i64 address, u32 count, u32 counter, bool acquires) {
  Workgroup &group = *wave.group;
  if (!is_in_lds(wave, address, 8, false))
    return 0;
  if (address % 8) {
    report(wave, Event::MISALIGNED, address, 8);
    return 0;
  }
  if (any_set(group.undefined_lds + address, 8))
    report(wave, Event::UNDEFINED, Use::BRANCH, -1, address);
  u64 old = load<u64>(group.lds + address);
  bool ends_phase = count > (u32)old % (1u << PENDING_BITS);
  u32 state = ends_phase ? (((u32)old >> PENDING_BITS) - 1) << PENDING_BITS |
                               (old >> 32 & 0xFFFF)
                         : (u32)old - count;
  u64 updated = old >> 32 << 32 | state;

  Visit visit(wave, true, counter,
              Mark::WRITES | Mark::COHERENT | Mark::ARRIVES);
  visit.covered_counter = counter;
  visit.chains = true;
  visit.acquiring_counter = acquires ? Counter::DS : -1;
  Release *&gathered = group.arrivals[address];
  Release *more = visit.make_release(gathered);
  drop(gathered);
  gathered = more;
  visit.barrier_release = ends_phase ? gathered : nullptr;
  write_lds(visit, address, 8, (const u8 *)&updated, nullptr);
  return old;
}
