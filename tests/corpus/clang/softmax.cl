#include "prelude.h"

kernel void softmax(const global float *in, global float *out, int n) {
  in += BLOCK * n;
  out += BLOCK * n;
  float largest = -__builtin_inff(), sum = 0;
  for (int i = THREAD; i < n; i += 32)
    largest = __builtin_fmaxf(largest, in[i]);
  for (int mask = 16; mask; mask /= 2)
    largest = __builtin_fmaxf(largest, shuffle_xor(largest, mask));
  for (int i = THREAD; i < n; i += 32)
    sum += __builtin_expf(in[i] - largest);
  for (int mask = 16; mask; mask /= 2)
    sum += shuffle_xor(sum, mask);
  for (int i = THREAD; i < n; i += 32)
    out[i] = __builtin_expf(in[i] - largest) / sum;
}
