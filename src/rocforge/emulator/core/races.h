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
    each_piece(
        offset, size,
        [&](u64 quad, u64) {
          if (!repeat_read(cells.quads[quad]))
            read_quad(cells, quad);
        },
        [&](u64 index, u32 bytes, u64, u64) {
          if (Cell &cell = cells.dword(index);
              bytes != ALL_BYTES || !repeat_read(cell))
            read_cell(cell, index, bytes);
        });
  }

  // `before` and `after` are the bytes that are there, and those that will be.
  INLINE void write(const Cells &cells, u64 offset, u64 size, const u8 *before,
                    const u8 *after) {
    each_piece(
        offset, size,
        [&](u64 quad, u64 done) {
          if (!repeat_write(cells.quads[quad]))
            write_quad(cells, quad, before + done, after + done);
        },
        [&](u64 index, u32 bytes, u64 done, u64 count) {
          if (Cell &cell = cells.dword(index);
              bytes != ALL_BYTES || !repeat_write(cell))
            write_cell(cell, index, bytes,
                       first_change(before + done, after + done, count) ==
                           count);
        });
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
  static constexpr u32 RECENT = 16;

  // Cuts a range into whole quads, and parts of dwords where those do not fit.
  template <class Quad, class Part>
  static INLINE void each_piece(u64 offset, u64 size, Quad quad, Part part) {
    if (size == 16 && offset % 16 == 0)
      return quad(offset / 16, 0);
    if (size == 4 && offset % 4 == 0)
      return part(offset / 4, ALL_BYTES, 0, 4);
    for (u64 done = 0; done < size;) {
      u64 at = offset + done, count = min(4 - at % 4, size - done);
      if (at % 16 == 0 && size - done >= 16)
        quad(at / 16, done), count = 16;
      else
        part(at / 4, ((1u << count) - 1) << at % 4, done, count);
      done += count;
    }
  }

  static INLINE u64 first_change(const u8 *before, const u8 *after, u64 size) {
    u64 at = 0;
    while (at < size && before[at] == after[at])
      ++at;
    return at;
  }

  // These do to a cell what was just done to one like it, if there was one.
  INLINE bool repeat_read(Cell &cell) const {
    if (!is_recent(cell))
      return false;
    cell.readers = next_readers[cell.readers % RECENT];
    return true;
  }
  INLINE bool repeat_write(Cell &cell) const {
    if (!is_recent(cell))
      return false;
    cell = {next_writers[cell.writers % RECENT],
            next_readers[cell.readers % RECENT]};
    return true;
  }
  INLINE bool is_recent(Cell cell) const {
    return !((recent_writers[cell.writers % RECENT] ^ cell.writers) |
             (recent_readers[cell.readers % RECENT] ^ cell.readers));
  }
  void note(u32 writers, u32 readers, u32 new_writers, u32 new_readers);

  void read_quad(const Cells &, u64 quad);
  void write_quad(const Cells &, u64 quad, const u8 *before, const u8 *after);
  void read_cell(Cell &, u64 index, u32 bytes);
  void write_cell(Cell &, u64 index, u32 bytes, bool is_unchanged);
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
