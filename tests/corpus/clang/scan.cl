#include "prelude.h"

kernel void scan(const global long *in, global long *out) {
  local long sums[2][200];
  int side = 0;
  sums[0][THREAD] = in[GLOBAL_THREAD];
  for (int step = 1; step < 200; step *= 2, side ^= 1) {
    sync();
    sums[side ^ 1][THREAD] =
        sums[side][THREAD] + (THREAD >= step ? sums[side][THREAD - step] : 0);
  }
  out[GLOBAL_THREAD] = sums[side][THREAD];
}
