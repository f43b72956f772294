// Notices that a cluster is back in an earlier state, and so will go round for
// ever. This is Brent's algorithm: rounds are compared with a digest that is
// taken at every power of two.

#pragma once

#include "clusters.h"

constexpr u64 FIRST_DIGEST = 32, ROUNDS_A_COMPARISON = 8;

inline void digest_bytes(u64 &digest, const void *data, u64 size) {
  auto mix = [&](u64 word) {
    digest = __builtin_rotateleft64(digest ^ word, 29) * 0x9E3779B97F4A7C15;
  };
  u64 done = 0;
  for (; done + 8 <= size; done += 8)
    mix(load<u64>((const u8 *)data + done));
  for (; done < size; ++done)
    mix(((const u8 *)data)[done]);
}

// Level 0 is the scalar state, 1 the VGPRs and 2 the memories. Most kernels
// differ at the first, and so never pay for the others.
inline u64 digest(Worker &worker, Cluster &cluster, int level) {
  const Dispatch &dispatch = *worker.dispatch;
  u64 sum = worker.changes;
  for (Wave *wave = cluster.waves; wave < cluster.waves + cluster.wave_count;
       ++wave) {
    Workgroup &group = *wave->group;
    if (level == 0) {
      u64 state[] = {(u64)wave->next,
                     group.time,
                     group.barrier.signals,
                     cluster.barrier.signals,
                     group.named[wave->now.joined].signals,
                     wave->now.waits_for,
                     wave->now.lapped,
                     load<u32>(wave->now.is_released)};
      digest_bytes(sum, state, sizeof state);
      digest_bytes(sum, wave->file, 4 * (Slot::SCC + 1));
    } else if (level == 1) {
      for (u32 slot = Slot::VGPR0; slot < slot_count(dispatch); ++slot)
        if (!(wave->conditions[slot] & UNWRITTEN))
          digest_bytes(sum, wave->at(slot), 4 * wave->lanes);
    } else {
      digest_bytes(sum, wave->scratch, dispatch.scratch_bytes * wave->lanes);
      if (wave == group.waves)
        digest_bytes(sum, group.lds, dispatch.lds_bytes);
    }
  }
  return sum;
}

// Call this after each round of turns.
inline bool has_repeated(Worker &worker, Cluster &cluster) {
  auto &turns = cluster.turns;
  u64 round = ++turns.rounds;
  if (round < FIRST_DIGEST || round % ROUNDS_A_COMPARISON)
    return false;
  if (!(round & (round - 1))) {
    turns.known_levels = turns.global_loads = turns.lds_loads = 0;
  }
  for (u64 level = 0; level < 3; ++level) {
    u64 now = digest(worker, cluster, level);
    if (level == turns.known_levels) {
      turns.digests[turns.known_levels++] = now;
      return false;
    }
    if (now != turns.digests[level])
      return false;
  }
  return true;
}
