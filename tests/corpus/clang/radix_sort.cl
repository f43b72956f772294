#include "prelude.h"

// One wave sorts 32 signed bytes, a bit at a time, and carries a 16-bit payload
// along.
kernel void radix_sort(global char *keys, global short *payloads) {
  local char key_at[32];
  local short payload_at[32];
  char key = keys[GLOBAL_THREAD];
  short payload = payloads[GLOBAL_THREAD];
  for (int bit = 0; bit < 8; ++bit) {
    bool is_high = ((key ^ 0x80) >> bit) & 1;
    uint high = __builtin_amdgcn_ballot_w32(is_high);
    int place =
        is_high ? __builtin_popcount(~high) + __builtin_amdgcn_mbcnt_lo(high, 0)
                : __builtin_amdgcn_mbcnt_lo(~high, 0);
    key_at[place] = key;
    payload_at[place] = payload;
    sync();
    key = key_at[THREAD];
    payload = payload_at[THREAD];
    sync();
  }
  keys[GLOBAL_THREAD] = key;
  payloads[GLOBAL_THREAD] = payload;
}
