#include "prelude.h"

// Loads a 2x3x2x4x8 tile at (1, 1, 0, 2, 4) of a 3x3x2x5x10 tensor, which it
// overhangs.
kernel void tdm_rank5(const global int *tensor, global int *out) {
  local int tile[384];
  if (THREAD < 32) {
    __builtin_amdgcn_tensor_load_to_lds(
        tdm_addresses(0, tile, tensor + 300 + 100 + 20 + 4),
        tdm_shape(0, 6, 3, 8, 4, 2, 10, 50), (Group4)(2, 2, 100, 3 << 16),
        (Group4)(300, 2 << 16, 2 << 16, 0), 0);
    __builtin_amdgcn_s_wait_tensorcnt(0);
  }
  sync();
  for (int i = THREAD; i < 384; i += 64)
    out[i] = tile[i];
}
