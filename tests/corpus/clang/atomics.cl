#include "prelude.h"

kernel void atomics(const global int *in, global int *words, global long *wide,
                    global float *sum) {
  int value = in[GLOBAL_THREAD];
  __atomic_fetch_min(&words[0], value, __ATOMIC_RELAXED);
  __atomic_fetch_max(&words[1], value, __ATOMIC_RELAXED);
  __atomic_fetch_xor(&words[2], value, __ATOMIC_SEQ_CST);
  __atomic_fetch_add(&wide[value & 1], (long)value << 20, __ATOMIC_RELAXED);
  __atomic_fetch_add(sum, (float)value, __ATOMIC_RELAXED);
  int seen = words[3], before;
  do
    before = seen;
  while ((seen = __sync_val_compare_and_swap(&words[3], before,
                                             before * (value | 1))) != before);
}
