#include "prelude.h"

kernel void half_axpy(const global half4 *x, global half4 *y,
                      global float *dots, half a) {
  half4 result = a * x[GLOBAL_THREAD] + y[GLOBAL_THREAD];
  result.w = -result.w / (half)4;
  y[GLOBAL_THREAD] = result;
  dots[GLOBAL_THREAD] = (float)result.x * (float)result.y + (float)result.z;
}
