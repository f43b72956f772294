// The state of a launch: its workers, their clusters, workgroups and waves.

#pragma once

#include "order.h"

using Function = void (*)(u32 *, const u32 *, const u32 *, const u32 *,
                          u32 lanes);

// How a primitive passes on undefined bits.
enum Rule : u8 {
  WHOLE,   // any of them spoils the result
  UPWARD,  // each spoils the bits above it
  PRODUCT, // the same, unless a factor is 0
  AND,
  OR,
  XOR,
  EQUALITY,    // a difference in defined bits decides
  LOWEST_ONE,  // only those below a defined 1 spoil the result
  HIGHEST_ONE, // likewise, above it
  COMPARISON,  // the result has one bit
  MOVES,       // it only moves bits about
  MOVES_BY_1,  // likewise, as its second source says
  MOVES_BY_2,  // likewise, as its third source says
};

struct Primitive {
  const char *name;
  Function vector, scalar;
  u64 rule;
};
extern const Primitive primitives[];

// One step of an instruction. Operand 0 is the result.
struct Operation {
  u8 code, primitive;
  u16 flags;
  u32 address;
  u16 slot[4], watched[4];
  u64 place[4]; // a small offset into the registers, or a constant's address
  union {
    Function function;
    void *record;
  };

  template <class T>
  T &as() const {
    return *(T *)record;
  }
  u32 width(int operand) const {
    return (watched[operand] & 1) + (watched[operand] >> 15);
  }
};

// Why a slot cannot simply be used.
enum Condition : u8 { UNWRITTEN = 1, PARTLY_UNDEFINED = 2, PENDING = 4 };

struct SlotState {
  Mask undefined;
  u32 origin; // the instruction that first read what is undefined here
  struct {
    Mask lanes;
    u32 sequence, address;
  } pending[2]; // on dscnt, the second
};

// What becomes true once a wait covers an access.
struct Flight {
  u32 counter, sequence, slot, count;
  Release *acquired;
};

struct Transfer {
  u32 sequence, low, high, words[20];
};

// Who has last touched some bytes, as lists in a ledger.
struct Cell {
  u32 writers, readers;
};

// Most accesses take 16 bytes at a time, and one cell serves for them all. Only
// while that is marked as `SPLIT` does each of their dwords have its own.
struct Cells {
  static constexpr u32 SPLIT = ~1u;
  Cell *quads, *dwords;
  u64 count; // of quads

  INLINE Cell &dword(u64 index) const {
    if (Cell &quad = quads[index / 4]; quad.writers != SPLIT) {
      for (u64 i = 0; i < 4; ++i)
        dwords[index / 4 * 4 + i] = quad;
      quad.writers = SPLIT;
    }
    return dwords[index];
  }

  INLINE bool join_if_alike(u64 quad) const {
    auto *four = (const u64 *)(dwords + 4 * quad);
    if ((four[0] ^ four[1]) | (four[0] ^ four[2]) | (four[0] ^ four[3]))
      return false;
    quads[quad] = dwords[4 * quad];
    return true;
  }

  template <class F>
  INLINE void each_list(F visit) const {
    for (u64 quad = 0; quad < count; ++quad) {
      bool is_split = quads[quad].writers == SPLIT;
      Cell *first = is_split ? dwords + 4 * quad : quads + quad;
      for (Cell *cell = first; cell < first + (is_split ? 4 : 1); ++cell)
        visit(cell->writers), visit(cell->readers);
    }
  }
};

struct Entry {
  u32 next, cluster, address, sequence, tick;
  u32 wave : 10, counter : 3, bytes : 4, marks : 6, until_pruning : 9;
  Release *release;
};

struct Ledger {
  List<Entry> entries; // entry 0 ends a list
  u32 collect_at;
  bool is_shared, has_releases;
};

struct Page {
  u8 *saved;
  u8 lock;
  bool is_saved;
};

struct Tracking {
  Cells cells;
  Page *pages;
  u8 *host;
  u64 size, skew;
};

struct Rendezvous {
  u32 members, signals;
  Knowledge gathered, completed;
};

struct Cluster;
struct Worker;
struct Wave;

constexpr u32 NAMED_BARRIERS = 16;

struct Workgroup {
  Wave *waves;
  u32 number;
  u8 *memory, *lds, *undefined_lds;
  bool *is_quad_defined; // if set, `undefined_lds` need not be looked at
  Cells cells;
  Rendezvous barrier, named[NAMED_BARRIERS + 1];
  Map<Release *> arrivals; // of the current phase, by LDS barrier
  Knowledge visible;       // as of the last invalidation of its cache
  u64 time;
  bool has_signalled_cluster;
};

enum Waiting : u8 { NOTHING, WORKGROUP, CLUSTER, NAMED, EVER };

struct Wave {
  const Operation *next;
  u32 *file, *shadow; // the registers, and which of their bits are undefined
  u8 *memory, *conditions;
  SlotState *states;
  Worker *worker;
  Cluster *cluster;
  Workgroup *group;
  i64 last_loads[16];  // by instruction, to guess what it will load next
  u8 *scratch;         // followed by which of its bits are undefined
  Transfer *transfers; // the latest of each class, to describe them
  List<Flight> flights;
  Knowledge known;
  u32 lanes, number; // within the cluster
  Mask all;
  struct Progress {
    u32 address;
    u32 issued[COUNTERS], done[COUNTERS];
    u32 last_store, last_invalidation, invalidation_address;
    u32 joined;
    u32 lapped; // completions of the cluster's barrier beyond the one
                // remembered
    Release *signalled;
    Waiting waits_for;
    bool is_released[EVER], has_signalled, yields;
  } now;

  Mask exec() const { return load<u64>(file + Slot::EXEC) & all; }
  u32 offset(u32 slot) const {
    return slot < Slot::ROWS ? slot : Slot::ROWS + (slot - Slot::ROWS) * lanes;
  }
  u32 *at(u32 slot) const { return file + offset(slot); }
  u32 &own_clock(u32 counter) {
    return known.clock[number * COUNTERS + counter];
  }
};

struct Requests {
  u32 counts[16];
  Place latest;
};

struct Cluster {
  u64 index, steps;
  Workgroup *groups;
  Wave *waves;
  u32 wave_count, live_waves;
  Ledger ledger; // of LDS
  Rendezvous barrier;
  Map<Requests> multicasts;
  bool has_plain_accesses;
  struct Turns {
    u32 wave;
    bool has_run, is_over;
    u64 steps; // of this turn
    u64 rounds, polling_rounds, polls, known_levels, digests[3];
    u64 global_loads, lds_loads; // since the digests were taken
  } turns;
};

struct Launch {
  Dispatch *dispatch;
  Ledger ledger; // of global memory
  List<Tracking *> trackings;
  u64 next_cluster, cluster_count;
  u8 lock, fetching;
};

struct Memo {
  u64 key;
  u32 stamp, result;
};

struct Worker {
  Launch *launch;
  Dispatch *dispatch;
  Cluster *current, *spare;
  List<Cluster *> parked;
  List<Report> reports;
  Map<bool> muted;
  Report overflow;
  int status;
  bool was_parked; // the current cluster
  u64 steps, idle_steps, changes, changes_at_start, tries_in_vain;
  u32 region_hint, next_entry, end_entry, stamp;
  Memo memos[512];
};

INLINE void lock(u8 &flag) {
  while (__atomic_exchange_n(&flag, 1, __ATOMIC_ACQUIRE))
    sched_yield();
}
INLINE void unlock(u8 &flag) { poke<u8>(flag, 0); }

// scheduler.cpp
Report &report(Wave &, int event, i64 first = 0, i64 second = 0, i64 third = 0);
void restart(Worker &);

// interpreter.cpp
void take_turn(Wave &);
INLINE void apply(Wave &, const Operation &);

// registers.cpp
Mask use(Wave &, u32 slot, Mask lanes);
void require_defined(Wave &, u32 slot, u32 count, Mask lanes, int purpose);
void overwrite(Wave &, u32 slot, Mask lanes, int in_order_counter = -1);
void read_shadow(Wave &, u32 slot, u32 *shadow);
void write_shadow(Wave &, u32 slot, Mask lanes, const u32 *shadow, u32 origin);
void apply_carefully(Wave &, const Operation &);

// counters.cpp
u32 issue(Wave &, u32 counter);
void expect(Wave &, u32 counter, u32 slot, u32 count, Mask lanes);
void wait(Wave &, u32 counter, u32 keep);
void fence(Wave &, const Fence &);

// barriers.cpp
void barrier(Wave &, const Barrier &);
bool try_resume(Wave &);
void end_wave(Wave &);
void request_multicast(Wave &, u32 mask);

// accesses.cpp
void load_lanes(Wave &, const Access &);
void store_lanes(Wave &, const Access &);
void deliver_permuted(Wave &, const Permute &);
void load_scalars(Wave &, const Access &);

// atomics.cpp
void update_lanes(Wave &, const Access &, const Operation *update);
void arrive_lanes(Wave &, const Access &);

// copies.cpp
void copy_lanes(Wave &, const Access &);

// tensor.cpp
void move_tensor(Wave &, const Tensor &);

// matrix.cpp
bool multiply(Wave &, const Matrix &);
