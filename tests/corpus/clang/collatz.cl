#include "prelude.h"

kernel void collatz(const global ulong *starts, global ulong *peaks,
                    global ushort *lengths) {
  ulong value = starts[GLOBAL_THREAD], peak = value;
  ushort length = 0;
  for (; value != 1; ++length) {
    value = value % 2 ? 3 * value + 1 : value / 2;
    peak = value > peak ? value : peak;
  }
  peaks[GLOBAL_THREAD] = peak;
  lengths[GLOBAL_THREAD] = length;
}
