#include "prelude.h"

kernel void layer_norm(const global double *in, global double *out, int n) {
  in += GLOBAL_THREAD * n;
  double mean = 0, squares = 0;
  for (int i = 0; i < n; ++i) {
    double delta = in[i] - mean;
    mean += delta / (i + 1);
    squares += delta * (in[i] - mean);
  }
  double deviation = __builtin_sqrt(squares / n + 1e-5);
  for (int i = 0; i < n; ++i)
    out[GLOBAL_THREAD * n + i] = (in[i] - mean) / deviation;
}
