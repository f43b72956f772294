// Uses HIP as its documentation describes it. The argument names the case to
// run. The tests find the faulty lines by their comments.

#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>

#define CHECK(condition)                                                       \
  if (!(condition)) {                                                          \
    printf("line %d: %s\n", __LINE__, #condition);                             \
    exit(3);                                                                   \
  }
#define OK(call) CHECK((call) == hipSuccess)

struct Rows {
  int count;
  int **table;
};

__device__ int launches;
__constant__ int factor;
__managed__ int shared_total = 5;

extern "C" __global__ void count_up(int *out, int first) {
  int n = blockIdx.x * blockDim.x + threadIdx.x;
  out[n] = first + n; // overruns
}

__global__ void use_variables(int *out) {
  *out = ++launches * factor;
  shared_total += *out;
}

__global__ void reverse(int *data, bool waits) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = data[threadIdx.x];
  if (waits)
    __syncthreads();
  data[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x]; // races
}

__global__ void mark_rows(Rows rows) {
  rows.table[threadIdx.x][rows.count * factor] = 7; // through a table
}

__global__ void greet(int n) { printf("hello %d\n", n); }

__global__ void rotate(int *data) {
  int mine = data[blockIdx.x];
  cooperative_groups::this_grid().sync();
  data[(blockIdx.x + 1) % gridDim.x] = mine;
}

__global__ void place_in_cluster(int *out) {
#ifdef __gfx1250__
  out[blockIdx.x] = __builtin_amdgcn_cluster_workgroup_id_x();
#endif
}

__global__ void go_on_and_on(unsigned *out, unsigned rounds) {
  if (blockIdx.x == 0)
    printf("begun\n");
  for (unsigned n = 0; n < rounds; ++n)
    atomicAdd(out, n * n);
}

int *allocate(int count) {
  int *data;
  OK(hipMalloc(&data, count * sizeof(int)));
  return data;
}

int element(int *data, int n) {
  int value;
  OK(hipMemcpy(&value, data + n, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

void memory() {
  int *data = allocate(64), *copy = allocate(64), host[64] = {};
  count_up<<<2, 32>>>(data, 100);
  OK(hipMemcpy(copy, data, sizeof host, hipMemcpyDeviceToDevice));
  OK(hipMemsetD32(copy + 1, 9, 2));
  OK(hipMemset(copy + 3, 1, 4));
  OK(hipMemcpy2D(host, 16, copy, 32, 16, 2, hipMemcpyDefault));
  int expected[] = {100, 9, 9, 0x01010101, 108, 109, 110, 111, 0};
  CHECK(!memcmp(host, expected, sizeof expected));

  int *pinned, *managed, *registered;
  OK(hipHostMalloc(&pinned, 16));
  OK(hipMallocManaged(&managed, 16));
  OK(hipHostRegister(host, sizeof host, 0));
  OK(hipHostGetDevicePointer((void **)&registered, host, 0));
  for (int *each : {pinned, managed, registered})
    count_up<<<1, 4>>>(each, 40);
  OK(hipDeviceSynchronize());
  CHECK(pinned[3] == 43 && managed[3] == 43 && host[3] == 43 && host[4] == 108);

  hipPointerAttribute_t about;
  OK(hipPointerGetAttributes(&about, data + 5));
  CHECK(about.type == hipMemoryTypeDevice && about.devicePointer == data + 5);
  OK(hipPointerGetAttributes(&about, managed));
  CHECK(about.isManaged && about.hostPointer == managed);
  OK(hipPointerGetAttributes(&about, &about));
  CHECK(about.type == hipMemoryTypeUnregistered);
  OK(hipHostUnregister(host));
  OK(hipHostFree(pinned));
  OK(hipFree(managed));
  OK(hipFree(nullptr));
}

void variables() {
  int *out = allocate(1), value = 3;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &value, sizeof value));
  use_variables<<<1, 1>>>(out);
  use_variables<<<1, 1>>>(out);
  OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(launches), sizeof value));
  CHECK(value == 2 && element(out, 0) == 6 && shared_total == 14);
}

void streams() {
  hipStream_t stream;
  hipEvent_t start, stop;
  hipGraph_t graph;
  hipGraphExec_t ready;
  int *data = allocate(4), calls = 0;
  float milliseconds;
  OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  CHECK(hipEventElapsedTime(&milliseconds, start, stop) ==
        hipErrorInvalidHandle);
  OK(hipMemsetAsync(data, 0, 16, stream));

  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  count_up<<<1, 4, 0, stream>>>(data, 1);
  OK(hipLaunchHostFunc(stream, [](void *n) { ++*(int *)n; }, &calls));
  OK(hipStreamEndCapture(stream, &graph));
  CHECK(element(data, 3) == 0 && calls == 0);
  OK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  OK(hipEventRecord(start, stream));
  OK(hipGraphLaunch(ready, stream));
  OK(hipGraphLaunch(ready, stream));
  OK(hipEventRecord(stop, stream));
  OK(hipStreamSynchronize(stream));
  OK(hipEventElapsedTime(&milliseconds, start, stop));
  CHECK(element(data, 3) == 4 && calls == 2 && milliseconds >= 1000);
  OK(hipStreamDestroy(stream));
}

void ways_to_launch() {
  int *data = allocate(64), first = 10;
  count_up<<<1, 64>>>(data, 0);
  reverse<<<1, 64, 256>>>(data, true);
  CHECK(element(data, 0) == 63);

  void *arguments[] = {&data, &first};
  OK(hipLaunchCooperativeKernel(rotate, 4, 1, arguments, 0, 0));
  CHECK(element(data, 0) == 60 && element(data, 1) == 63);

  hipLaunchAttribute cluster = {hipLaunchAttributeID(4)};
  memcpy(cluster.val.pad, (int[]){2, 1, 1}, 12);
  hipLaunchConfig_t configuration = {4, 1, 0, 0, &cluster, 1};
  OK(hipLaunchKernelEx(&configuration, place_in_cluster, data));
  CHECK(element(data, 2) == 0 && element(data, 3) == 1);

  hipFunction_t function;
  struct {
    int *data, first;
  } packed = {data, 70};
  size_t size = sizeof packed;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed,
                   HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  OK(hipGetFuncBySymbol(&function, (void *)count_up));
  OK(hipModuleLaunchKernel(function, 1, 1, 1, 2, 1, 1, 0, 0, nullptr, extra));
  CHECK(element(data, 1) == 71);

  hipFuncAttributes about;
  OK(hipFuncGetAttributes(&about, (void *)reverse));
  CHECK(about.maxThreadsPerBlock == 1024 && about.numRegs > 0);
  greet<<<1, 1>>>(42);
}

void errors() {
  int *data = allocate(4), host[8];
  void *nothing;
  count_up<<<1, 2048>>>(data, 0);
  CHECK(hipPeekAtLastError() == hipErrorInvalidConfiguration);
  std::thread([] { OK(hipGetLastError()); }).join();
  CHECK(hipGetLastError() == hipErrorInvalidConfiguration);
  OK(hipGetLastError());
  CHECK(hipMemcpy(host, data, sizeof host, hipMemcpyDefault) ==
        hipErrorInvalidValue);
  CHECK(hipMalloc(&nothing, 1ul << 60) == hipErrorOutOfMemory);
  CHECK(hipSetDevice(1) == hipErrorInvalidDevice);
  OK(hipFree(data));
  CHECK(hipFree(data) == hipErrorInvalidValue);
  CHECK(!strcmp(hipGetErrorName(hipErrorNotReady), "hipErrorNotReady"));
  void *arguments[] = {&data};
  CHECK(hipLaunchCooperativeKernel(rotate, 9999, 1, arguments, 0, 0) ==
        hipErrorCooperativeLaunchTooLarge);
}

void count_often(int first) {
  int *data = allocate(32);
  for (int n = 0; n < 20; ++n) {
    count_up<<<1, 32>>>(data, first + n);
    CHECK(element(data, 31) == first + n + 31);
  }
}

void threads_and_forks() {
  std::thread other(count_often, 100);
  pid_t child = fork();
  count_often(child ? 200 : 300);
  if (!child)
    _exit(0);
  other.join();
  int status;
  CHECK(wait(&status) == child && status == 0 && wait(&status) == -1);
}

void overrun() {
  int *data = allocate(60);
  allocate(60);
  count_up<<<2, 32>>>(data, 0);
  CHECK(hipDeviceSynchronize() == hipErrorIllegalAddress);
}

void overrun_through_table() {
  int *rows[] = {allocate(8), allocate(4)}, **table, two = 2;
  OK(hipMalloc(&table, sizeof rows));
  OK(hipMemcpy(table, rows, sizeof rows, hipMemcpyHostToDevice));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &two, sizeof two));
  mark_rows<<<1, 2>>>({3, table});
}

int main(int, char **arguments) {
  auto is = [&](const char *name) { return !strcmp(arguments[1], name); };
  if (is("right")) {
    memory();
    variables();
    streams();
    ways_to_launch();
  }
  if (is("errors"))
    errors();
  if (is("threads-and-forks"))
    threads_and_forks();
  if (is("overrun") || is("overrun-and-die"))
    overrun();
  if (is("overrun-and-die"))
    raise(SIGKILL);
  if (is("overrun-through-table"))
    overrun_through_table();
  if (is("race"))
    reverse<<<1, 64, 256>>>(allocate(64), false);
  if (is("use-after-free")) {
    int *data = allocate(4);
    OK(hipFree(data));
    allocate(4);
    count_up<<<1, 4>>>(data, 0);
  }
  if (is("unsupported")) {
    hipIpcMemHandle_t handle;
    CHECK(hipIpcGetMemHandle(&handle, allocate(1)) == hipErrorNotSupported);
  }
  if (is("endless")) {
    signal(SIGINT, [](int) {});
    signal(SIGTERM, [](int) { exit(0); });
    unsigned *out = (unsigned *)allocate(1);
    go_on_and_on<<<1 << 20, 1>>>(out, 1 << 20);
    puts(hipGetErrorString(hipGetLastError()));
  }
}
