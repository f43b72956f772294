// Checks an access against a dword's earlier ones, and adds it to their lists.

#include "races.h"

namespace {

// Of other clusters' accesses, a list holds only the latest, and then a summary
// of the rest. Its `marks` are those that all of them have, and its `tick` the
// marks that any has. Most accesses need no more than that. If one does, the
// launch starts again, and keeps the rest behind each summary.
constexpr u32 FOREIGN_ENTRIES = 16, SUMMARY = NO_CLUSTER;
constexpr u32 TRANSFERS_KEPT = 64;

bool is_async(u32 counter) {
  return counter == Counter::ASYNC_LOAD || counter == Counter::ASYNC_STORE;
}

} // namespace

// Where a wave describes its transfer of this class and number.
Transfer &transfer_of(Wave &wave, u32 counter, u32 sequence) {
  if (!wave.transfers)
    wave.transfers = make<Transfer>(COUNTERS * TRANSFERS_KEPT);
  return wave.transfers[counter * TRANSFERS_KEPT + sequence % TRANSFERS_KEPT];
}

INLINE Visit::Visit(Wave &wave, bool in_lds, u32 counter, u32 marks)
    : wave(wave), worker(*wave.worker),
      ledger(in_lds ? wave.cluster->ledger : wave.worker->launch->ledger),
      in_lds(in_lds), stamp(++wave.worker->stamp) {
  self.cluster = wave.cluster->index;
  self.address = wave.now.address;
  self.sequence = wave.now.issued[counter];
  self.wave = wave.number;
  self.counter = counter;
  self.marks = marks;
  __builtin_memset(recent_writers, 0xFF, sizeof recent_writers);
  __builtin_memset(recent_readers, 0xFF, sizeof recent_readers);
  if (!stamp) {
    memset(worker.memos, 0, sizeof worker.memos);
    stamp = ++worker.stamp;
  }
}

INLINE Visit::~Visit() {
  if (made)
    drop(made);
}

template <class F>
INLINE u32 Visit::remember(u32 kind, u32 list, u32 bytes, F compute) {
  u64 key = (u64)list << 8 | kind << 4 | bytes;
  Memo &memo = worker.memos[key * 0x9E3779B97F4A7C15 >> 55];
  if (memo.stamp != stamp || memo.key != key) {
    u32 result = compute();
    memo = {key, stamp, result};
  }
  return memo.result;
}

INLINE bool Visit::knows(Knowledge &known, const Entry &entry) {
  u32 index = entry.wave * COUNTERS + entry.counter;
  // Whoever has seen a flag knows that the flag itself was written.
  u32 flags = entry.wave * COUNTERS + Counter::INSTANT;
  if (entry.cluster == self.cluster &&
      (known.clock[index] >= entry.sequence ||
       (entry.tick && known.clock[flags] >= entry.tick)))
    return true;
  return known.foreign &&
         ((entry.tick && known.has_heard(entry.cluster, flags, entry.tick)) ||
          known.has_heard(entry.cluster, index, entry.sequence));
}

INLINE bool Visit::follows(const Entry &entry) {
  if (entry.cluster == self.cluster && entry.wave == self.wave) {
    u32 a = entry.counter, b = self.counter;
    if (a == b && (!is_async(a) || entry.sequence == self.sequence))
      return true;
    if (!in_lds && (is_async(a) ? is_async(b) : max(a, b) <= Counter::STORE))
      return true;
  }
  return knows(wave.known, entry);
}

INLINE bool Visit::is_in_workgroup(const Entry &entry) {
  return entry.cluster == self.cluster &&
         entry.wave - wave.group->waves->number < worker.dispatch->waves;
}

// Whether the two accesses are meant to meet, as those of a flag are.
INLINE bool Visit::cooperates(const Entry &entry) {
  u32 either = entry.marks | self.marks, both = entry.marks & self.marks;
  if (!(either & (Mark::COHERENT | Mark::POLLS)))
    return false;
  return both & Mark::COHERENT ||
         (either & Mark::ARRIVES && !(both & Mark::WRITES)) ||
         (either & Mark::POLLS && is_in_workgroup(entry));
}

// Clusters that share what they write must run in one order, on one thread.
INLINE bool Visit::meets_other_thread(const Entry &entry) {
  if (!ledger.is_shared || entry.cluster == self.cluster)
    return false;
  restart(worker);
  return true;
}

void Visit::complain(int event, const Entry &entry, u64 index, u32 bytes) {
  if (has_complained && event != Event::RACE)
    return;
  if (worker.reports.size && worker.reports.end()[-1].event == event)
    return;
  has_complained = true;
  u64 address = origin + 4 * index + __builtin_ctz(bytes & entry.bytes);
  Report &made = report(wave, event, in_lds, address, self.marks);
  made.has_other = true;
  made.other = {entry.cluster, entry.wave, entry.address};
  made.values[3] = entry.marks;
  made.values[4] = self.counter | entry.counter << 8;
  made.values[7] = -1;
  if (entry.cluster != self.cluster || !(entry.marks & Mark::TRANSFERS))
    return;
  Wave &other = wave.cluster->waves[entry.wave];
  Transfer &transfer = transfer_of(other, entry.counter, entry.sequence);
  if (transfer.sequence != entry.sequence)
    return;
  made.values[6] = transfer.low;
  made.values[7] = transfer.high;
  made.has_words = entry.counter == Counter::TENSOR;
  made.is_load = !!(entry.marks & Mark::WRITES) == in_lds;
  for (int i = 0; i < 20; ++i)
    made.words[i] = transfer.words[i];
}

void Visit::acquire(Release *release) {
  if (!release || release == acquired || acquiring_counter < 0)
    return;
  acquired = release;
  u32 counter = acquiring_counter;
  wave.flights.push({counter, wave.now.issued[counter], 0, 0, retain(release)});
}

// An ordinary load may be served by a cache that has not seen the store.
OUTLINE void Visit::check_cache(const Entry &writer, u64 index, u32 bytes) {
  if (self.marks & Mark::COHERENT)
    return;
  if (self.counter == Counter::KM)
    return complain(Event::STALE_SCALAR, writer, index, bytes);
  if (is_in_workgroup(writer))
    return;
  if (!knows(wave.group->visible, writer))
    complain(Event::STALE_CACHE, writer, index, bytes);
  else if (wave.now.last_invalidation > wave.now.done[Counter::LOAD])
    complain(Event::EARLY_LOAD, writer, index, bytes);
}

// Whether the entries that a summary stands for are there to be looked at.
bool Visit::can_open(const Entry &summary) {
  if (!summary.next) {
    poke<i64>(worker.dispatch->keeps_all, true);
    restart(worker);
  }
  return summary.next;
}

// Of several stores of one value, a load need only follow one.
INLINE void Visit::check_writers(u32 list, u64 index, u32 bytes) {
  u32 available = 0, doubted = 0, unseen = bytes, all_bytes = bytes;
  for (u32 id = list; id; id = ledger.entries[id].next) {
    const Entry &entry = ledger.entries[id];
    if (entry.bytes & bytes && meets_other_thread(entry))
      return;
    if (entry.cluster == SUMMARY) {
      bytes &= entry.bytes;
      u32 open = entry.marks & self.marks & Mark::COHERENT ? bytes & unseen
                 : entry.tick & Mark::COHERENT             ? bytes
                                                           : bytes & ~available;
      if (!open)
        break;
      if (!can_open(entry))
        return;
      continue;
    }
    if (!(entry.bytes & bytes))
      continue;
    bool is_latest = entry.bytes & unseen;
    unseen &= ~entry.bytes;
    if (cooperates(entry)) {
      if (is_latest)
        acquire(entry.release);
      available |= entry.bytes;
    } else if (follows(entry)) {
      if (!in_lds && entry.bytes & bytes & ~available)
        check_cache(entry, index, bytes);
      available |= entry.bytes;
    } else if (entry.marks & Mark::COHERENT) {
      return complain(Event::RACE, entry, index, bytes);
    } else {
      doubted = id;
    }
  }
  u32 missing = doubted ? all_bytes & ~available : 0;
  for (u32 id = list; id && missing; id = ledger.entries[id].next) {
    const Entry &entry = ledger.entries[id];
    if (entry.bytes & missing && entry.cluster != SUMMARY)
      return complain(Event::RACE, entry, index, missing);
  }
}

INLINE u32 Visit::find_unordered(u32 list, u32 bytes) {
  for (u32 id = list; id; id = ledger.entries[id].next) {
    const Entry &entry = ledger.entries[id];
    if (entry.bytes & bytes && meets_other_thread(entry))
      return 0;
    if (entry.cluster == SUMMARY) {
      bytes &= entry.bytes;
      if (!bytes || entry.marks & self.marks & Mark::COHERENT ||
          !can_open(entry))
        return 0;
    } else if (entry.bytes & bytes && !cooperates(entry) && !follows(entry)) {
      return id;
    }
  }
  return 0;
}

// Whether whatever races with `older` will race with `newest` too.
INLINE bool Visit::supersedes(const Entry &newest, const Entry &older) {
  return older.cluster == self.cluster && older.marks == newest.marks &&
         !(older.bytes & ~newest.bytes) && !(older.marks & Mark::REPEATS) &&
         (older.wave == self.wave
              ? older.counter == self.counter
              : wave.known.clock[older.wave * COUNTERS + older.counter] >=
                    older.sequence);
}

u32 Visit::summarise(u32 list) {
  if (!list || ledger.entries[list].cluster == SUMMARY)
    return list;
  Entry summary = {peek(worker.dispatch->keeps_all) ? list : 0, SUMMARY};
  summary.marks = ~0u;
  for (u32 id = list; id;) {
    const Entry &entry = ledger.entries[id];
    summary.bytes |= entry.bytes;
    summary.marks &= entry.marks;
    summary.tick |= entry.cluster == SUMMARY ? entry.tick : entry.marks;
    id = entry.cluster == SUMMARY ? 0 : entry.next;
  }
  return add(worker, ledger, summary);
}

OUTLINE u32 Visit::prune(u32 list, const Entry &newest, u32 &length) {
  constexpr u32 MOST = 500;
  u32 kept[MOST], foreign = 0, id = list;
  for (; id && length < MOST; id = ledger.entries[id].next) {
    const Entry &entry = ledger.entries[id];
    if (entry.cluster == SUMMARY ||
        (entry.cluster != self.cluster && foreign++ == FOREIGN_ENTRIES))
      break;
    bool is_needed = !supersedes(newest, entry);
    for (u32 i = 0; i < length && is_needed; ++i) {
      Entry &newer = ledger.entries[kept[i]];
      if (newer.cluster != entry.cluster || newer.wave != entry.wave ||
          newer.counter != entry.counter || newer.marks != entry.marks ||
          newer.bytes != entry.bytes)
        continue;
      // A load may follow only the first of a wave's repeated stores.
      if (entry.marks & Mark::REPEATS)
        kept[i] = id;
      is_needed = false;
    }
    if (is_needed)
      kept[length++] = id;
  }
  u32 tail = summarise(id);
  for (u32 i = length; i--;) {
    Entry copy = ledger.entries[kept[i]];
    if (copy.next == tail) {
      tail = kept[i];
    } else {
      copy.next = tail;
      tail = add(worker, ledger, copy);
    }
  }
  return tail;
}

INLINE u32 Visit::prepend(u32 list, u32 bytes, u32 marks, Release *release) {
  Entry entry = self;
  entry.bytes = bytes;
  entry.marks = marks;
  entry.release = release;
  entry.until_pruning = 12;
  if (list) {
    const Entry &head = ledger.entries[list];
    entry.until_pruning = head.until_pruning;
    if (supersedes(entry, head)) {
      list = head.next;
    } else if (head.until_pruning) {
      --entry.until_pruning;
    } else {
      u32 length = 0;
      list = prune(list, entry, length);
      entry.until_pruning = length + 8;
    }
  }
  entry.next = list;
  return add(worker, ledger, entry);
}

u32 Visit::without(u32 list, u32 bytes) {
  if (!list || bytes == ALL_BYTES)
    return 0;
  Entry entry = ledger.entries[list];
  bool is_summary = entry.cluster == SUMMARY; // its bytes limit the rest's
  u32 tail = is_summary ? entry.next : without(entry.next, bytes);
  if (!(entry.bytes & ~bytes))
    return is_summary ? 0 : tail;
  if (tail == entry.next && !(entry.bytes & bytes))
    return list;
  entry.bytes &= ~bytes;
  entry.next = tail;
  return add(worker, ledger, entry);
}

Release *Visit::make_release(Release *earlier) {
  wave.now.yields = true; // whoever waits for the flag gets to see each value
  if (!self.tick)
    self.tick = ++wave.now.issued[Counter::INSTANT];
  Release *release = wave.known.release(self.cluster, earlier);
  u32 *own = release->clock + self.wave * COUNTERS;
  own[Counter::INSTANT] = self.tick;
  if (covered_counter >= 0)
    own[covered_counter] = wave.now.issued[covered_counter];
  return release;
}

Release *Visit::release_for(u32 list) {
  Release *earlier = chains ? ledger.entries[list].release : nullptr;
  if (!publishes)
    return barrier_release ?: earlier;
  if (!made || made_from != earlier) {
    drop(made);
    made = make_release(made_from = earlier);
  }
  return made;
}

INLINE void Visit::note(u32 writers, u32 readers, u32 new_writers,
                        u32 new_readers) {
  recent_writers[writers % RECENT] = writers;
  next_writers[writers % RECENT] = new_writers;
  recent_readers[readers % RECENT] = readers;
  next_readers[readers % RECENT] = new_readers;
}

OUTLINE void Visit::read_cell(Cell &cell, u64 index, u32 bytes) {
  auto [writers, readers] = cell;
  if (writers && writers != recent_writers[writers % RECENT])
    check_writers(writers, index, bytes);
  u32 updated = remember(0, readers, bytes, [&] {
    return prepend(readers, bytes, self.marks, nullptr);
  });
  cell.readers = updated;
  if (bytes == ALL_BYTES)
    note(writers, readers, writers, updated);
}

OUTLINE void Visit::write_cell(Cell &cell, u64 index, u32 bytes,
                               bool is_unchanged) {
  u32 &writers = cell.writers, &readers = cell.readers;
  if (!writers && !in_lds)
    worker.idle_steps = 0;
  u32 rival = find_unordered(writers, bytes);
  if (rival && is_unchanged) {
    writers = remember(1, writers, bytes, [&] {
      return prepend(writers, bytes, self.marks | Mark::REPEATS,
                     release_for(writers));
    });
    return;
  }
  if (u32 found = rival
                      ?: !readers ? 0
                                  : remember(4, readers, bytes, [&] {
                                      return find_unordered(readers, bytes);
                                    }))
    complain(Event::RACE, ledger.entries[found], index, bytes);
  if (chains && writers && worker.status != Status::RESTART)
    acquire(ledger.entries[writers].release);

  // An atomic leaves the earlier accesses, as other atomics need not follow it.
  bool replaces = !(self.marks & Mark::COHERENT);
  u32 list = replaces && bytes == ALL_BYTES ? 0 : writers;
  u32 updated = remember(2, list, bytes, [&] {
    return prepend(replaces ? without(list, bytes) : list, bytes, self.marks,
                   release_for(list));
  });
  u32 left = readers;
  if (replaces && readers)
    left = bytes == ALL_BYTES ? 0 : remember(3, readers, bytes, [&] {
      return without(readers, bytes);
    });
  if (bytes == ALL_BYTES && !rival)
    note(writers, readers, updated, left);
  cell = {updated, left};
}

OUTLINE void Visit::read_quad(const Cells &cells, u64 quad) {
  if (cells.quads[quad].writers != Cells::SPLIT)
    return read_cell(cells.quads[quad], 4 * quad, ALL_BYTES);
  for (u64 index = 4 * quad; index < 4 * quad + 4; ++index)
    if (!repeat_read(cells.dwords[index]))
      read_cell(cells.dwords[index], index, ALL_BYTES);
  cells.join_if_alike(quad);
}

OUTLINE void Visit::write_quad(const Cells &cells, u64 quad, const u8 *before,
                               const u8 *after) {
  if (cells.quads[quad].writers == Cells::SPLIT && cells.join_if_alike(quad) &&
      repeat_write(cells.quads[quad]))
    return;
  if (cells.quads[quad].writers != Cells::SPLIT) {
    u64 changed = first_change(before, after, 16);
    return write_cell(cells.quads[quad], 4 * quad + changed % 16 / 4, ALL_BYTES,
                      changed == 16);
  }
  for (u64 i = 0, index = 4 * quad; i < 16; i += 4, ++index)
    if (!repeat_write(cells.dwords[index]))
      write_cell(cells.dwords[index], index, ALL_BYTES,
                 first_change(before + i, after + i, 4) == 4);
  cells.join_if_alike(quad);
}
