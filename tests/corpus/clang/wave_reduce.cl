#include "prelude.h"

#define ADD_DPP(x, control)                                                    \
  x += __builtin_amdgcn_update_dpp(0, x, control, 0xf, 0xf, true)

kernel void wave_reduce(const global int *in, global int *sums, int n) {
  local int partial[4];
  int sum = 0;
  for (int i = THREAD; i < n; i += 128)
    sum += in[BLOCK * n + i];
  ADD_DPP(sum, 0x111);
  ADD_DPP(sum, 0x112);
  ADD_DPP(sum, 0x114);
  ADD_DPP(sum, 0x118);
  sum += __builtin_amdgcn_permlanex16(0, sum, -1, -1, false, false);
  partial[THREAD / 32] = __builtin_amdgcn_readlane(sum, 31);
  sync();
  if (THREAD == 0)
    sums[BLOCK] = partial[0] + partial[1] + partial[2] + partial[3];
}
