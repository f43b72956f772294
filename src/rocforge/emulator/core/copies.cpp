// Asynchronous copies between global memory and LDS.

#include "lane_memory.h"

namespace {

// Finds the LDS side of an asynchronous copy, and notes its span for reports.
void locate_copy(Wave &wave, const Access &access, Targets &targets) {
  Mask active = wave.exec();
  require(wave, access.lds_address, 1, active);
  const u32 *row = wave.at(access.lds_address);
  u32 low = ~0u, high = 0, size = access.lds_size;
  for (u32 lane = 0, lanes = wave.lanes; lane < lanes; ++lane) {
    targets.addresses[lane] = (i32)row[lane];
    low = min(low, row[lane]), high = max(high, row[lane]);
  }
  targets.lds = active;
  if (active != wave.all ||
      (i64)high + size > wave.worker->dispatch->lds_bytes) {
    low = ~0u, high = 0;
    EACH_LANE(lane, active) {
      if (is_in_lds(wave, (i32)row[lane], size, true))
        low = min(low, row[lane]), high = max(high, row[lane]);
      else
        targets.lds &= ~(1ull << lane);
    }
  }
  u32 sequence = wave.now.issued[access.counter];
  Transfer &transfer = transfer_of(wave, access.counter, sequence);
  transfer.sequence = sequence;
  transfer.low = low, transfer.high = high + size - 1;
}

} // namespace

// An asynchronous copy between global memory and LDS, where `lds_address` is a
// row. A lane that is masked in LDS touches neither.
void copy_lanes(Wave &wave, const Access &access) {
  collect_if_due(wave);
  issue(wave, access.counter);
  Targets in_lds, in_global;
  locate_copy(wave, access, in_lds);
  if (!in_lds.lds)
    return;
  locate(wave, access, access.offset, in_lds.lds, in_global);
  Staged staged;
  u32 size = access.size, marks = Mark::TRANSFERS;
  u32 scope = access.marks & Mark::COHERENT;
  if (access.marks & Mark::WRITES) {
    Visit reading(wave, true, access.counter, marks);
    read_lds_lanes(reading, in_lds, size, staged);
    Visit writing(wave, false, access.counter, marks | scope | Mark::WRITES);
    return write_global_lanes(writing, in_global, size, staged, -1);
  }
  Visit reading(wave, false, access.counter, marks | scope);
  read_global_lanes(reading, in_global, size, staged.data);
  if (access.lds_size > size) {
    u32 widened[MAX_LANES] = {};
    spread(access, widened, staged.data, widened, wave.lanes);
    memcpy(staged.data, widened, sizeof widened);
  }
  // With ECC, a lone byte may be written as a whole dword.
  if (access.lds_size == 1) {
    EACH_LANE(lane, in_lds.lds) {
      i64 others = min(3ll, wave.worker->dispatch->lds_bytes -
                                in_lds.addresses[lane] - 1);
      memset(spoil_lds(*wave.group, in_lds.addresses[lane] + 1, others), 0xFF,
             others);
    }
  }
  Visit writing(wave, true, access.counter, marks | Mark::WRITES);
  write_lds_lanes(writing, in_lds, access.lds_size, staged);
}
