#include "prelude.h"

kernel void histogram(const global uchar *in, global uint *counts, int n) {
  local uint own[64];
  own[THREAD] = 0;
  sync();
  for (int i = GLOBAL_THREAD; i < n; i += 64 * 3)
    __sync_fetch_and_add(&own[in[i] / 4], 1);
  sync();
  __sync_fetch_and_add(&counts[THREAD], own[THREAD]);
}
