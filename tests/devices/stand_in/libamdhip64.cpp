// A test double for HIP and the GPU behind it. It is compiled against HIP's
// real headers, and hands each launch to backend.py, which runs the emulator.
//
// Device memory is files in STAND_IN_FOLDER, named for their addresses. The
// backend maps the same files. STAND_IN_MISBEHAVE makes one call go wrong.

#include <elf.h>
#include <fcntl.h>
#include <hip/hip_runtime_api.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <vector>

struct ihipModule_t {
  std::string path;
};

struct ihipModuleSymbol_t {
  std::string module, name;
  std::vector<size_t> argumentSizes;
};

namespace {

std::map<void *, size_t> &allocations() {
  static auto *sizes = new std::map<void *, size_t>;
  return *sizes;
}

hipError_t pendingError = hipSuccess;

bool misbehaves(const char *how) {
  const char *wanted = getenv("STAND_IN_MISBEHAVE");
  return wanted && !strcmp(wanted, how);
}

std::string pathOf(const std::string &name) {
  return getenv("STAND_IN_FOLDER") + ("/" + std::to_string(getpid())) + "." +
         name;
}

std::string memoryFile(void *address) {
  return pathOf("memory." + std::to_string(uintptr_t(address)));
}

void record(const std::string &line) {
  std::ofstream(getenv("STAND_IN_FOLDER") + std::string("/calls"),
                std::ios::app)
      << line << "\n";
}

bool backend(std::vector<std::string> words) {
  words.insert(words.begin(), {PYTHON, BACKEND, pathOf("")});
  std::vector<char *> argv;
  for (std::string &word : words)
    argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_t child;
  int status = -1;
  if (!posix_spawn(&child, PYTHON, nullptr, nullptr, argv.data(), environ))
    waitpid(child, &status, 0);
  return status == 0;
}

} // namespace

const char *hipGetErrorName(hipError_t error) {
  switch (error) {
  case hipErrorNoDevice:
    return "hipErrorNoDevice";
  case hipErrorIllegalAddress:
    return "hipErrorIllegalAddress";
  default:
    return "hipErrorUnknown";
  }
}

hipError_t hipInit(unsigned) {
  return misbehaves("no-device") ? hipErrorNoDevice : hipSuccess;
}

// A GPU's number is its PCI bus, so that a test can see which one was chosen.
hipError_t hipDeviceGetByPCIBusId(int *device, const char *address) {
  return sscanf(address, "%*x:%x", device) == 1 ? hipSuccess
                                                : hipErrorInvalidValue;
}

hipError_t hipSetDevice(int device) {
  record("hipSetDevice " + std::to_string(device));
  return hipSuccess;
}

hipError_t hipMalloc(void **address, size_t size) {
  if (misbehaves("little-memory") && size > 1 << 30)
    return hipErrorOutOfMemory;
  int file = open(pathOf("new").c_str(), O_CREAT | O_RDWR, 0600);
  if (file < 0 || ftruncate(file, size))
    return hipErrorOutOfMemory;
  *address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  rename(pathOf("new").c_str(), memoryFile(*address).c_str());
  allocations()[*address] = size;
  return hipSuccess;
}

hipError_t hipFree(void *address) {
  munmap(address, allocations().at(address));
  unlink(memoryFile(address).c_str());
  return hipSuccess;
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind) {
  memcpy(to, from, size);
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size,
                          hipMemcpyKind kind, hipStream_t) {
  return hipMemcpy(to, from, size, kind);
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  // The section headers are the last thing in a code object.
  auto *header = static_cast<const Elf64_Ehdr *>(image);
  *module = new ihipModule_t{pathOf(std::to_string(uintptr_t(image)))};
  std::ofstream((*module)->path)
      .write(static_cast<const char *>(image),
             header->e_shoff + header->e_shnum * header->e_shentsize);
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  delete module;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module,
                                const char *name) {
  if (!backend({"sizes", module->path, name}))
    return hipErrorNotFound;
  *function = new ihipModuleSymbol_t{module->path, name, {}};
  std::ifstream sizes(pathOf("sizes"));
  for (size_t size; sizes >> size;)
    (*function)->argumentSizes.push_back(size);
  return hipSuccess;
}

static std::vector<unsigned> cluster;

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX,
                                 unsigned gridY, unsigned gridZ,
                                 unsigned blockX, unsigned blockY,
                                 unsigned blockZ, unsigned dynamicLds,
                                 hipStream_t, void **arguments, void **) {
  record("hipModuleLaunchKernel " + function->name);
  if (misbehaves(("hang-in-" + function->name).c_str())) {
    signal(SIGTERM, SIG_IGN);
    while (true)
      pause();
  }
  if (misbehaves("abort"))
    abort();

  std::ofstream bytes(pathOf("arguments"));
  for (size_t size : function->argumentSizes)
    bytes.write(static_cast<char *>(*arguments++), size);
  bytes.close();
  std::vector<std::string> words{"run", function->module, function->name};
  for (unsigned size :
       {gridX, gridY, gridZ, blockX, blockY, blockZ, dynamicLds})
    words.push_back(std::to_string(size));
  for (unsigned size : cluster)
    words.push_back(std::to_string(size));
  // As on a GPU, a kernel's failure shows only when it is waited for.
  pendingError = backend(words) ? hipSuccess : hipErrorIllegalAddress;
  return hipSuccess;
}

// Debian's HIP is older than this call, and so lacks its types.
struct ClusterAttribute {
  int id, padding;
  unsigned sizes[16];
};
struct ClusterLaunch {
  unsigned grid[3], block[3], dynamicLds;
  hipStream_t stream;
  ClusterAttribute *attributes;
  unsigned attributeCount;
};
hipError_t launchClusters(const ClusterLaunch *, hipFunction_t, void **,
                          void **) __asm__("hipDrvLaunchKernelEx");
hipError_t launchClusters(const ClusterLaunch *launch, hipFunction_t function,
                          void **arguments, void **extra) {
  record("hipDrvLaunchKernelEx");
  if (launch->attributeCount != 1 || launch->attributes->id != 4)
    return hipErrorInvalidValue;
  cluster.assign(launch->attributes->sizes, launch->attributes->sizes + 3);
  const unsigned *grid = launch->grid, *block = launch->block;
  return hipModuleLaunchKernel(function, grid[0], grid[1], grid[2], block[0],
                               block[1], block[2], launch->dynamicLds,
                               launch->stream, arguments, extra);
}

// Everything happens in order, so streams and events have nothing to do.
hipError_t hipDeviceSynchronize() { return pendingError; }
hipError_t hipStreamSynchronize(hipStream_t) { return pendingError; }
hipError_t hipEventSynchronize(hipEvent_t) { return pendingError; }
hipError_t hipStreamCreate(hipStream_t *) { return hipSuccess; }
hipError_t hipStreamDestroy(hipStream_t) { return hipSuccess; }
hipError_t hipStreamWaitEvent(hipStream_t, hipEvent_t, unsigned) {
  return hipSuccess;
}
hipError_t hipEventCreateWithFlags(hipEvent_t *, unsigned) {
  return hipSuccess;
}
hipError_t hipEventRecord(hipEvent_t, hipStream_t) { return hipSuccess; }
hipError_t hipEventDestroy(hipEvent_t) { return hipSuccess; }

// MLIR's runner imports these too.
hipError_t hipHostRegister(void *, size_t, unsigned) {
  return hipErrorNotSupported;
}
hipError_t hipHostUnregister(void *) { return hipErrorNotSupported; }
hipError_t hipHostGetDevicePointer(void **, void *, unsigned) {
  return hipErrorNotSupported;
}
hipError_t hipMemsetD16Async(hipDeviceptr_t, unsigned short, size_t,
                             hipStream_t) {
  return hipErrorNotSupported;
}
hipError_t hipMemsetD32Async(hipDeviceptr_t, int, size_t, hipStream_t) {
  return hipErrorNotSupported;
}
