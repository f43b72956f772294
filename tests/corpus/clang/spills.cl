#include "prelude.h"

// More live values than registers, and an array that must live in scratch
// memory.
__attribute__((amdgpu_num_vgpr(24))) kernel void
spills(const volatile global uint *in, global uint *out) {
  uint live[80], indexed[300], hash = 0;
#pragma unroll
  for (int i = 0; i < 80; ++i)
    live[i] = in[i * 64 + THREAD];
#pragma nounroll
  for (int i = 0; i < 300; ++i)
    indexed[i] = i * THREAD;
#pragma unroll
  for (int i = 79; i >= 0; --i)
    hash = hash * 31 + live[i];
  out[THREAD] = hash + indexed[hash % 300];
}
