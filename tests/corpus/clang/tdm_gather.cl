#include "prelude.h"

// Gathers eight rows by 32-bit index into padded LDS.
kernel void tdm_gather(const global int *table, constant Group4 *rows,
                       global int *out) {
  local int tile[8][18];
  uint pad = 1 << 20 | 3 << 22 | 1 << 25;
  __builtin_amdgcn_tensor_load_to_lds(tdm_addresses(3u << 30, tile, table),
                                      tdm_shape(pad, 16, 40, 16, 8, 0, 16, 0),
                                      rows[2 * BLOCK], rows[2 * BLOCK + 1], 0);
  __builtin_amdgcn_s_wait_tensorcnt(0);
  sync();
  for (int i = THREAD; i < 128; i += 32)
    out[128 * BLOCK + i] = tile[i / 16][i % 16];
}
