// Stores the lists of accesses that the race detector keeps for each dword.
// Lists never change and share their tails, so all the dwords that one
// instruction touches usually get the same one.

#pragma once

#include "machine.h"

constexpr u32 ENTRIES_A_CHUNK = 1024, FIRST_COLLECTION = 1 << 16;

inline void clear(Ledger &ledger) {
  if (ledger.has_releases)
    for (u32 i = 0; i < min(ledger.entries.size, ledger.entries.capacity); ++i)
      drop(ledger.entries[i].release);
  ledger.has_releases = false;
  ledger.entries.size = 0;
  ledger.entries.push({});
  ledger.collect_at = FIRST_COLLECTION;
}

// A shared ledger cannot grow or be collected. When it is full, the launch
// starts again on one thread.
INLINE u32 add(Worker &worker, Ledger &ledger, Entry entry) {
  List<Entry> &entries = ledger.entries;
  if (entry.release) {
    poke(ledger.has_releases, true);
    retain(entry.release);
  }
  if (!ledger.is_shared) {
    entries.push(entry);
    return entries.size - 1;
  }
  if (worker.next_entry == worker.end_entry) {
    u32 first = entries.capacity;
    if (peek(entries.size) < first)
      first =
          __atomic_fetch_add(&entries.size, ENTRIES_A_CHUNK, __ATOMIC_RELAXED);
    if (first + ENTRIES_A_CHUNK > entries.capacity) {
      drop(entry.release);
      restart(worker);
      return 0;
    }
    worker.next_entry = first;
    worker.end_entry = first + ENTRIES_A_CHUNK;
  }
  entries[worker.next_entry] = entry;
  return worker.next_entry++;
}

// Removes the entries that no cell leads to. `each` visits all `Cells`.
template <class Each>
OUTLINE void collect(Ledger &ledger, Each each) {
  List<Entry> &entries = ledger.entries;
  u32 *moved = make<u32>(entries.size), kept = 1;
  u64 cell_count = 0;
  each([&](Cells &cells) {
    cell_count += cells.count;
    cells.each_list([&](u32 list) {
      for (u32 id = list; id && !moved[id]; id = entries[id].next)
        moved[id] = 1;
    });
  });
  for (u32 id = 1; id < entries.size; ++id) {
    if (!moved[id]) {
      drop(entries[id].release);
      continue;
    }
    entries[kept] = entries[id];
    entries[kept].next = moved[entries[id].next]; // a tail is always older
    moved[id] = kept++;
  }
  each([&](Cells &cells) {
    cells.each_list([&](u32 &list) {
      if (list) // cells that nothing has touched take no memory
        list = moved[list];
    });
  });
  free(moved);
  entries.size = kept;
  ledger.collect_at = 2 * kept + FIRST_COLLECTION + cell_count / 4;
}
