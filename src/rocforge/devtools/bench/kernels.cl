// The kernels that measure the emulator.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()

typedef int Group4 __attribute__((ext_vector_type(4)));
typedef int Group8 __attribute__((ext_vector_type(8)));

static inline void sync(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

static inline Group4 addresses(local void *tile, const global void *start) {
  ulong address = (ulong)start;
  return (Group4)(1, (uint)(ulong)tile, (uint)address,
                  address >> 32 | 0x80000000);
}

// A tile of 2-byte elements that lies wholly inside its tensor.
static inline Group8 shape(uint rows, uint columns, uint stride) {
  return (Group8)(1 << 16, columns << 16, rows << 16, columns << 16, rows,
                  stride, 0, 0);
}

// Integer and float arithmetic, global loads, LDS and barriers, in a loop.
kernel void mix(const global uint *table, global uint *out) {
  local uint shared[128];
  uint state = BLOCK * 128 + THREAD;
#pragma nounroll
  for (int round = 0; round < 50; ++round) {
    shared[THREAD] = state * 1664525 + table[state % 256];
    sync();
    state = shared[THREAD ^ 33];
    state ^= (uint)((float)(state >> 20) * 0.75f + 3.0f) +
             (state & 1 ? round : state >> 7);
    sync();
  }
  out[BLOCK * 128 + THREAD] = state;
}

// Copies rows of 4096 elements through LDS, in tiles of 128 by 256.
kernel void copy(const global ushort *from, global ushort *to) {
  local ushort tile[128 * 256];
  uint corner = BLOCK / 16 * 128 * 4096 + BLOCK % 16 * 256;
  __builtin_amdgcn_tensor_load_to_lds_d2(addresses(tile, from + corner),
                                         shape(128, 256, 4096), 0);
  __builtin_amdgcn_s_wait_tensorcnt(0);
  __builtin_amdgcn_tensor_store_from_lds_d2(addresses(tile, to + corner),
                                            shape(128, 256, 4096), 0);
  __builtin_amdgcn_s_wait_tensorcnt(0);
}
