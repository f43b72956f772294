#include "prelude.h"

static inline void load(local float *tile, const global float *slab) {
  __builtin_amdgcn_tensor_load_to_lds(
      tdm_addresses(0, tile, slab), tdm_shape(0, 6, 4, 8, 4, 2, 6, 24),
      (Group4)(2, 2, 48, 2 << 16), (Group4)0, 0);
}

// Sums 2x2x4x6 slabs, each loaded while the one before is added, and stores the
// sum by TDM.
kernel void tdm_pipeline(const global float *slabs, global float *out,
                         int count) {
  local float tiles[2][128];
  bool is_loader = __builtin_amdgcn_readfirstlane(THREAD) == 0;
  float sum = 0;
  if (is_loader)
    load(tiles[0], slabs);
  for (int k = 0; k < count; ++k) {
    if (is_loader && k + 1 < count) {
      load(tiles[(k + 1) % 2], slabs + 96 * (k + 1));
      __builtin_amdgcn_s_wait_tensorcnt(1);
    } else {
      __builtin_amdgcn_s_wait_tensorcnt(0);
    }
    sync();
    sum += tiles[k % 2][THREAD];
    sync();
  }
  tiles[0][THREAD] = sum;
  sync();
  if (is_loader) {
    __builtin_amdgcn_tensor_store_from_lds_d2(
        tdm_addresses(0, tiles[0], out), tdm_shape(0, 6, 16, 8, 16, 0, 6, 0),
        0);
    __builtin_amdgcn_s_wait_tensorcnt(0);
  }
}
