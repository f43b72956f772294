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
      Four writers = load<Four>(cells.writers + i);
      Four readers = load<Four>(cells.readers + i);
      if (!are(writers, checked_writers, readers, old_readers)) {
        if (!are(writers, writers[0], readers, readers[0])) {
          read_bytes(cells, 4 * i, 16);
          continue;
        }
        read_cell(cells, i, ALL_BYTES);
      }
      store(cells.readers + i, Four{} + new_readers);
    }
    for (; i < end; ++i) {
      if (cells.writers[i] == checked_writers &&
          cells.readers[i] == old_readers)
        cells.readers[i] = new_readers;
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
    auto write_next = [&] {
      write_cell(cells, i++, ALL_BYTES,
                 load<u32>(before + done) == load<u32>(after + done));
      done += 4;
    };
    while (done + 16 <= size) {
      Four writers = load<Four>(cells.writers + i);
      Four readers = load<Four>(cells.readers + i);
      u64 first = i;
      if (!are(writers, checked_writers, readers, old_readers)) {
        write_next(); // the next three dwords usually fare as this one does
        if (!are(writers, checked_writers, readers, old_readers)) {
          while (i < first + 4)
            write_next();
          continue;
        }
        i -= 1, done -= 4;
      }
      store(cells.writers + i, Four{} + new_writers);
      if (old_readers != new_readers)
        store(cells.readers + i, Four{} + new_readers);
      i += 4, done += 16;
    }
    while (done < size)
      write_next();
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
  static INLINE bool are(Four a, u32 x, Four b, u32 y) {
    return !__builtin_reduce_or((a ^ x) | (b ^ y));
  }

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
  // What the last whole dword held, and what it got.
  u32 checked_writers = ~0u, new_writers = 0, old_readers = ~0u,
      new_readers = 0;
  Release *made = nullptr, *made_from = nullptr, *acquired = nullptr;
};
