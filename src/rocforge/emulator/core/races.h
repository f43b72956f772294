// Finds accesses to one byte that nothing orders, whichever of them ran first.

#pragma once

#include "ledger.h"

constexpr u32 ALL_BYTES = 0xF;

// One instruction's visit to LDS or to global memory.
class Visit {
public:
  Visit(Wave &wave, bool in_lds, u32 counter, u32 marks);
  ~Visit();

  // Offsets count from the first cell, which is at address `origin`.
  INLINE void read(const Cells &cells, u64 offset, u64 size) {
    if ((offset | size) & 3)
      return read_bytes(cells, offset, size);
    u64 i = offset / 4, end = i + size / 4;
    for (; i + 4 <= end; i += 4) {
      u32 writers = cells.writers[i], readers = cells.readers[i];
      if (!are_alike(cells, i)) {
        read_bytes(cells, 4 * i, 16);
        continue;
      }
      if (!is_recent(writers, readers))
        read_cell(cells, i, ALL_BYTES);
      store(cells.readers + i, Four{} + next_readers[readers % RECENT]);
    }
    for (; i < end; ++i) {
      if (is_recent(cells.writers[i], cells.readers[i]))
        cells.readers[i] = next_readers[cells.readers[i] % RECENT];
      else
        read_cell(cells, i, ALL_BYTES);
    }
  }

  // `before` and `after` are the bytes that are there, and those that will be.
  INLINE void write(const Cells &cells, u64 offset, u64 size, const u8 *before,
                    const u8 *after) {
    if ((offset | size) & 3)
      return write_bytes(cells, offset, size, before, after);
    u64 i = offset / 4, done = 0;
    for (; done + 16 <= size; i += 4, done += 16) {
      u32 writers = cells.writers[i], readers = cells.readers[i];
      if (!are_alike(cells, i)) {
        write_bytes(cells, 4 * i, 16, before + done, after + done);
        continue;
      }
      if (!is_recent(writers, readers)) {
        write_cell(cells, i, ALL_BYTES,
                   load<u32>(before + done) == load<u32>(after + done));
        if (!is_recent(writers, readers)) {
          write_bytes(cells, 4 * i + 4, 12, before + done + 4,
                      after + done + 4);
          continue;
        }
      }
      store(cells.writers + i, Four{} + next_writers[writers % RECENT]);
      if (readers) // cells that nothing has read take no memory
        store(cells.readers + i, Four{} + next_readers[readers % RECENT]);
    }
    for (; done < size; ++i, done += 4) {
      u32 writers = cells.writers[i], readers = cells.readers[i];
      if (!is_recent(writers, readers)) {
        write_cell(cells, i, ALL_BYTES,
                   load<u32>(before + done) == load<u32>(after + done));
        continue;
      }
      cells.writers[i] = next_writers[writers % RECENT];
      if (readers)
        cells.readers[i] = next_readers[readers % RECENT];
    }
  }

  // The stores that follow are flags, and pass on what the wave knows.
  void publish(bool passes_on_earlier) {
    publishes = true;
    chains = passes_on_earlier;
  }
  Release *make_release(Release *earlier);

  Wave &wave;
  Entry self = {};
  u64 origin = 0;
  int acquiring_counter =
      -1;                   // a wait on it lets the wave know what a flag says
  int covered_counter = -1; // a flag follows all the accesses of this class
  bool chains = false;
  Release *barrier_release = nullptr; // for the arrival that ends a phase

private:
  using Four = u32 __attribute__((vector_size(16)));
  static constexpr u32 RECENT = 8;
  static INLINE bool are_alike(const Cells &cells, u64 first) {
    const u32 *writers = cells.writers + first,
              *readers = cells.readers + first;
    return !__builtin_reduce_or((load<Four>(writers) ^ *writers) |
                                (load<Four>(readers) ^ *readers));
  }
  INLINE bool is_recent(u32 writers, u32 readers) const {
    return recent_writers[writers % RECENT] == writers &&
           recent_readers[readers % RECENT] == readers;
  }
  void note(u32 writers, u32 readers, u32 new_writers, u32 new_readers);

  void read_bytes(const Cells &, u64 offset, u64 size);
  void write_bytes(const Cells &, u64 offset, u64 size, const u8 *, const u8 *);
  void read_cell(const Cells &, u64 index, u32 bytes);
  void write_cell(const Cells &, u64 index, u32 bytes, bool is_unchanged);
  void check_writers(u32 list, u64 index, u32 bytes);
  void check_cache(const Entry &writer, u64 index, u32 bytes);
  u32 find_unordered(u32 list, u32 bytes);
  bool knows(Knowledge &, const Entry &);
  bool follows(const Entry &);
  bool cooperates(const Entry &);
  bool is_in_workgroup(const Entry &);
  bool meets_other_thread(const Entry &);
  bool supersedes(const Entry &, const Entry &);
  u32 prepend(u32 list, u32 bytes, u32 marks, Release *);
  bool can_open(const Entry &summary);
  u32 summarise(u32 list);
  u32 prune(u32 list, const Entry &newest, u32 &length);
  u32 without(u32 list, u32 bytes);
  Release *release_for(u32 list);
  void acquire(Release *);
  void complain(int event, const Entry &, u64 index, u32 bytes);
  template <class F>
  u32 remember(u32 kind, u32 list, u32 bytes, F compute);

  Worker &worker;
  Ledger &ledger;
  bool in_lds, publishes = false, has_complained = false;
  u32 stamp;
  // Lists that whole dwords have held and that raised nothing, and what each
  // became.
  u32 recent_writers[RECENT], next_writers[RECENT];
  u32 recent_readers[RECENT], next_readers[RECENT];
  Release *made = nullptr, *made_from = nullptr, *acquired = nullptr;
};
