// What the kernels need from OpenCL's library, without the library.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define THREAD ((int)__builtin_amdgcn_workitem_id_x())
#define BLOCK ((int)__builtin_amdgcn_workgroup_id_x())
#define GLOBAL_THREAD                                                          \
  (BLOCK * (int)__builtin_amdgcn_workgroup_size_x() + THREAD)

typedef int Group4 __attribute__((ext_vector_type(4)));
typedef int Group8 __attribute__((ext_vector_type(8)));

static inline void sync(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

static inline float shuffle_xor(float value, int mask) {
  int source = (THREAD % 32 ^ mask) * 4;
  return as_float(__builtin_amdgcn_ds_bpermute(source, as_int(value)));
}

static inline Group4 tdm_addresses(uint flags, local void *tile,
                                   const global void *start) {
  ulong address = (ulong)start;
  return (Group4)(1 | flags, (uint)(ulong)tile, (uint)address,
                  address >> 32 | 0x80000000);
}

// For elements of 4 bytes.
static inline Group8 tdm_shape(uint flags, uint extent0, uint extent1,
                               uint tile0, uint tile1, uint tile2, uint stride0,
                               uint stride1) {
  return (Group8)(2 << 16 | flags, extent0 << 16, extent0 >> 16 | extent1 << 16,
                  extent1 >> 16 | tile0 << 16, tile1 | tile2 << 16, stride0,
                  stride1 << 16, stride1 >> 16);
}
