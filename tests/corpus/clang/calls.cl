#include "prelude.h"

constant short weights[8] = {3, -1, 4, -1, 5, -9, 2, 6};

// A real call, through generic pointers to global, local and private memory.
__attribute__((noinline)) static int weigh(const int *values, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i)
    sum += values[i] * weights[values[i] & 7];
  return sum;
}

kernel void calls(const global int *in, global int *out) {
  local int shared[64];
  int own[4];
  for (int i = 0; i < 4; ++i)
    own[i] = in[THREAD] + i;
  shared[THREAD] = in[63 - THREAD];
  sync();
  out[THREAD] =
      weigh(in, THREAD) + weigh(shared, 64 - THREAD) + weigh(own, THREAD % 5);
}
