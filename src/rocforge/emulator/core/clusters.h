// Makes, starts and destroys the workgroups that run together. In a launch
// without clusters, each workgroup is one.

#pragma once

#include "ledger.h"

inline u32 slot_count(const Dispatch &dispatch) {
  return Slot::VGPR0 + dispatch.vgprs;
}

inline u32 file_size(const Dispatch &dispatch) {
  return Slot::ROWS + (slot_count(dispatch) - Slot::ROWS) * dispatch.lanes;
}

// Rows start on a cache line.
inline u32 *aligned(u8 *memory) { return (u32 *)(((u64)memory + 63) & ~63ull); }

inline Cluster *make_cluster(Worker &worker) {
  const Dispatch &dispatch = *worker.dispatch;
  Cluster *cluster = make<Cluster>();
  cluster->wave_count = dispatch.workgroups * dispatch.waves;
  cluster->groups = make<Workgroup>(dispatch.workgroups);
  cluster->waves = make<Wave>(cluster->wave_count);
  u64 quads = (dispatch.lds_bytes + 15) / 16;
  for (u32 number = 0; number < dispatch.workgroups; ++number) {
    Workgroup &group = cluster->groups[number];
    group.number = number;
    group.waves = cluster->waves + number * dispatch.waves;
    // An access touches all four, so they are kept out of each other's cache
    // sets.
    u64 stride = (16 * quads + 4095) / 4096 * 4096 + 1088;
    group.memory = make<u8>(5 * stride + 64);
    u8 *start = group.lds = (u8 *)aligned(group.memory);
    group.undefined_lds = start + stride;
    group.is_quad_defined = (bool *)(start + 2 * stride + 8 * quads);
    group.cells = {(Cell *)(start + 2 * stride), (Cell *)(start + 3 * stride),
                   quads};
  }
  for (u32 number = 0; number < cluster->wave_count; ++number) {
    Wave &wave = cluster->waves[number];
    wave.worker = &worker;
    wave.cluster = cluster;
    wave.group = cluster->groups + number / dispatch.waves;
    wave.number = number;
    wave.lanes = dispatch.lanes;
    wave.all = ~0ull >> (64 - wave.lanes);
    wave.memory = (u8 *)checked(realloc(nullptr, 8 * file_size(dispatch) + 64));
    wave.file = aligned(wave.memory);
    wave.shadow = wave.file + file_size(dispatch);
    wave.conditions = make<u8>(slot_count(dispatch) + 8);
    wave.states = (SlotState *)checked(
        realloc(nullptr, slot_count(dispatch) * sizeof(SlotState)));
    wave.scratch = make<u8>(2 * dispatch.scratch_bytes * wave.lanes);
  }
  return cluster;
}

inline void reset(Rendezvous &barrier, u32 members) {
  barrier.members = members;
  barrier.signals = 0;
  if (barrier.gathered.clock) {
    barrier.gathered.reset(barrier.gathered.size);
    barrier.completed.reset(barrier.completed.size);
  }
}

inline void forget_arrivals(Workgroup &group) {
  for (auto &item : group.arrivals)
    drop(item.value);
  group.arrivals.destroy();
}

inline void start_wave(Wave &wave, const Dispatch &dispatch) {
  constexpr u32 GIVEN = Slot::SCALAR_TEMPORARIES;
  drop(wave.now.signalled);
  wave.now = {};
  wave.next = (const Operation *)dispatch.entry;
  wave.known.reset(wave.cluster->wave_count * COUNTERS);
  memcpy(wave.file, (u32 *)dispatch.scalars + GIVEN * wave.number, 4 * GIVEN);
  for (u32 slot = 0; slot < GIVEN; ++slot)
    wave.conditions[slot] = ((u8 *)dispatch.is_defined)[slot] ? 0 : UNWRITTEN;
  memset(wave.conditions + GIVEN, 0, Slot::VGPR0 + 1 - GIVEN);
  memset(wave.conditions + Slot::VGPR0 + 1, UNWRITTEN, dispatch.vgprs - 1);
  memcpy(wave.at(Slot::VGPR0),
         (u32 *)dispatch.thread_ids + wave.number % dispatch.waves * wave.lanes,
         4 * wave.lanes);
  u64 index = wave.cluster->index;
  for (u32 axis = 0; axis < 3; index /= dispatch.clusters[axis++])
    wave.file[Slot::CLUSTER_ID + axis] = index % dispatch.clusters[axis];
  u64 scratch = dispatch.scratch_bytes * wave.lanes;
  memset(wave.scratch, Layout::JUNK_BYTE, scratch);
  memset(wave.scratch + scratch, 0xFF, scratch);
}

inline void start_cluster(Cluster &cluster, const Dispatch &dispatch,
                          u64 index) {
  cluster.index = index;
  cluster.steps = 0;
  cluster.live_waves = cluster.wave_count;
  cluster.has_plain_accesses = false;
  cluster.turns = {};
  cluster.multicasts.destroy();
  clear(cluster.ledger);
  reset(cluster.barrier, dispatch.workgroups);
  for (u32 number = 0; number < dispatch.workgroups; ++number) {
    Workgroup &group = cluster.groups[number];
    memset(group.lds, Layout::JUNK_BYTE, dispatch.lds_bytes);
    memset(group.undefined_lds, 0xFF, dispatch.lds_bytes);
    memset(group.is_quad_defined, false, group.cells.count);
    memset(group.cells.quads, 0, sizeof(Cell) * group.cells.count);
    reset(group.barrier, dispatch.waves);
    for (u32 id = 1; id <= dispatch.named_barriers; ++id)
      reset(group.named[id], 0);
    forget_arrivals(group);
    group.visible.reset(cluster.wave_count * COUNTERS);
    group.time = group.has_signalled_cluster = false;
  }
  for (u32 number = 0; number < cluster.wave_count; ++number)
    start_wave(cluster.waves[number], dispatch);
}

inline void destroy(Rendezvous &barrier) {
  barrier.gathered.destroy();
  barrier.completed.destroy();
}

inline void destroy(Cluster *cluster, const Dispatch &dispatch) {
  if (!cluster)
    return;
  for (u32 number = 0; number < cluster->wave_count; ++number) {
    Wave &wave = cluster->waves[number];
    for (Flight &flight : wave.flights)
      drop(flight.acquired);
    drop(wave.now.signalled);
    wave.flights.destroy();
    wave.known.destroy();
    for (void *memory : (void *[]){wave.memory, wave.conditions, wave.states,
                                   wave.scratch, wave.transfers})
      free(memory);
  }
  for (u32 number = 0; number < dispatch.workgroups; ++number) {
    Workgroup &group = cluster->groups[number];
    destroy(group.barrier);
    for (Rendezvous &named : group.named)
      destroy(named);
    forget_arrivals(group);
    group.visible.destroy();
    free(group.memory);
  }
  clear(cluster->ledger);
  cluster->ledger.entries.destroy();
  cluster->multicasts.destroy();
  destroy(cluster->barrier);
  free(cluster->waves);
  free(cluster->groups);
  free(cluster);
}
