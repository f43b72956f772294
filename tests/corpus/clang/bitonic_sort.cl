#include "prelude.h"

kernel void bitonic_sort(global float *data) {
  local float keys[128];
  keys[THREAD] = data[GLOBAL_THREAD];
  for (int run = 2; run <= 128; run *= 2)
    for (int step = run / 2; step; step /= 2) {
      sync();
      int other = THREAD ^ step;
      if (other > THREAD && (keys[THREAD] > keys[other]) == !(THREAD & run)) {
        float kept = keys[THREAD];
        keys[THREAD] = keys[other];
        keys[other] = kept;
      }
    }
  sync();
  data[GLOBAL_THREAD] = keys[THREAD];
}
