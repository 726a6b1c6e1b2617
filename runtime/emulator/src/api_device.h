// The runtime API: errors and devices. A call returns an error where a correct program can meet
// one, and stops the program where it is misused.
#pragma once
#include "queue.h"

namespace {

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
bool started;
// Set by an exit handler that the first call registers, as CUDA's does. So handlers that the program
// registered earlier, and its destructors, find the runtime gone.
bool unloading;

thread_local int current_device;
thread_local cudaError_t last_error;
thread_local bool holds_lock;

void start() {
  started = true;
  read_settings();
  for (int device = 0; device < settings.devices; device++) {
    legacy_streams[device].device = device;
    legacy_streams[device].number = (unsigned)device;
    devices[device].limits[cudaLimitStackSize] = 1 << 10;
    devices[device].limits[cudaLimitPrintfFifoSize] = 1 << 20;
    devices[device].limits[cudaLimitMallocHeapSize] = 8 << 20;
  }
  fibres.reserve_space();
  catch_signals();
  atexit([] { __atomic_store_n(&unloading, true, __ATOMIC_RELAXED); });
  if (settings.sectors) atexit([] { sectors.print(); });
  if (settings.overlap) atexit([] { overlaps.print(); });
}

void enter_api() {
  if (in_kernel()) fault("a kernel cannot call the runtime API");
  if (holds_lock) stop("a host function in a stream cannot call the runtime API");
  pthread_mutex_lock(&lock);
  holds_lock = true;
  if (!started) start();
}

cudaError_t leave_api(cudaError_t status) {
  close_device_memory();
  holds_lock = false;
  pthread_mutex_unlock(&lock);
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

template <class Body> cudaError_t api_call(Body body) {
  if (__atomic_load_n(&unloading, __ATOMIC_RELAXED)) return last_error = cudaErrorCudartUnloading;
  const int host_errno = errno;
  enter_api();
  const cudaError_t status = leave_api(settings.devices ? body() : cudaErrorNoDevice);
  // Math functions in kernels set it, which on a card the host would not see.
  errno = host_errno;
  return status;
}

bool is_device(int device) { return device >= 0 && device < settings.devices; }

// Returns -1 for a number that is no attribute.
int attribute_value(int dialect, int attribute) {
  switch (attribute) {
  case cudaDevAttrMaxThreadsPerBlock: return max_block_threads;
  case cudaDevAttrMaxBlockDimX: return max_block.x;
  case cudaDevAttrMaxBlockDimY: return max_block.y;
  case cudaDevAttrMaxBlockDimZ: return max_block.z;
  case cudaDevAttrMaxGridDimX: return max_grid.x;
  case cudaDevAttrMaxGridDimY: return max_grid.y;
  case cudaDevAttrMaxGridDimZ: return max_grid.z;
  case cudaDevAttrMaxSharedMemoryPerBlock:
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return (int)max_shared_bytes(dialect);
  case cudaDevAttrMaxThreadsPerMultiProcessor: return max_multiprocessor_threads;
  case cudaDevAttrMultiProcessorCount: return settings.multiprocessors;
  case cudaDevAttrWarpSize: return warp_size(dialect);
  case cudaDevAttrMaxRegistersPerBlock:
  case cudaDevAttrTotalConstantMemory: return 64 << 10;
  case cudaDevAttrL2CacheSize: return 4 << 20;
  case cudaDevAttrClockRate: return 1000000;
  case cudaDevAttrComputeCapabilityMajor: return 9;
  case cudaDevAttrPageableMemoryAccess:
  case cudaDevAttrPageableMemoryAccessUsesHostPageTables: return settings.unified;
  case cudaDevAttrCanMapHostMemory:
  case cudaDevAttrUnifiedAddressing:
  case cudaDevAttrManagedMemory:
  case cudaDevAttrConcurrentKernels:
  case cudaDevAttrConcurrentManagedAccess: return 1;
  case cudaDevAttrComputeCapabilityMinor:
  case cudaDevAttrComputeMode:
  case cudaDevAttrIntegrated:
  case cudaDevAttrCooperativeLaunch:
  case cudaDevAttrMemoryPoolsSupported: return 0;
  default: return -1;
  }
}

} // namespace

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char *cudaGetErrorString(cudaError_t error) {
#define ERROR_TEXT(name, number, text) \
  if (error == number) return text;
  O2C_EMU_ERRORS(ERROR_TEXT)
  if (error == cudaErrorCudartUnloading) return "driver shutting down";
  return error == cudaErrorInvalidResourceHandle ? "invalid resource handle" : "unrecognized error code";
}

const char *o2c_emu_error_name(int dialect, int error) {
  const bool hip = dialect == O2C_EMU_HIP;
  if (hip && error == hipErrorOutOfMemory) return "hipErrorOutOfMemory";
  if (error == cudaErrorCudartUnloading) return hip ? "hipErrorDeinitialized" : "cudaErrorCudartUnloading";
  if (error == cudaErrorInvalidResourceHandle) return hip ? "hipErrorInvalidHandle" : "cudaErrorInvalidResourceHandle";
#define ERROR_NAME(name, number, text) \
  if (error == number) return hip ? "hip" #name : "cuda" #name;
  O2C_EMU_ERRORS(ERROR_NAME)
  return "unrecognized error code";
}

cudaError_t cudaGetDeviceCount(int *count) {
  *count = 0;
  return api_call([=] { return *count = settings.devices, cudaSuccess; });
}

cudaError_t cudaGetDevice(int *device) {
  return api_call([=] { return *device = current_device, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
  return api_call([=] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return api_call([] { return run_device(current_device), count_wait(), cudaSuccess; });
}

cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) {
  return api_call([=] {
    if ((unsigned)limit > cudaLimitMallocHeapSize) return cudaErrorUnsupportedLimit;
    *value = devices[current_device].limits[limit];
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return api_call([=] {
    if ((unsigned)limit > cudaLimitMallocHeapSize) return cudaErrorUnsupportedLimit;
    run_device(current_device);
    if (limit == cudaLimitMallocHeapSize && devices[current_device].has_heap) return cudaErrorInvalidValue;
    if (limit == cudaLimitStackSize && value > 512 << 10) return cudaErrorInvalidValue;
    devices[current_device].limits[limit] = value;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
  return api_call([=] { return *can = device != peer, is_device(device) && is_device(peer) ? cudaSuccess : cudaErrorInvalidDevice; });
}

// Copies need no permission here, and kernels never get it.
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
  return api_call([=] { return is_device(peer) && peer != current_device ? cudaSuccess : cudaErrorInvalidDevice; });
}

int o2c_emu_attribute(int dialect, int *value, int attribute, int device) {
  return api_call([=] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    if (attribute_value(dialect, attribute) < 0) return cudaErrorInvalidValue;
    *value = attribute_value(dialect, attribute);
    return cudaSuccess;
  });
}

int o2c_emu_properties(int dialect, void *result, int device) {
  return api_call([=] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    const auto get = [=](int attribute) { return attribute_value(dialect, attribute); };
    cudaDeviceProp properties = {};
    strcpy(properties.name, "omp2cuda emulator");
    properties.totalGlobalMem = settings.memory;
    properties.sharedMemPerBlock = get(cudaDevAttrMaxSharedMemoryPerBlock);
    properties.totalConstMem = get(cudaDevAttrTotalConstantMemory);
    properties.regsPerBlock = get(cudaDevAttrMaxRegistersPerBlock);
    properties.sharedMemPerMultiprocessor = properties.sharedMemPerBlock;
    properties.regsPerMultiprocessor = properties.regsPerBlock;
    properties.warpSize = get(cudaDevAttrWarpSize);
    properties.maxThreadsPerBlock = get(cudaDevAttrMaxThreadsPerBlock);
    for (int axis = 0; axis < 3; axis++) {
      properties.maxThreadsDim[axis] = get(cudaDevAttrMaxBlockDimX + axis);
      properties.maxGridSize[axis] = get(cudaDevAttrMaxGridDimX + axis);
    }
    properties.major = get(cudaDevAttrComputeCapabilityMajor);
    properties.minor = get(cudaDevAttrComputeCapabilityMinor);
    properties.multiProcessorCount = get(cudaDevAttrMultiProcessorCount);
    properties.maxThreadsPerMultiProcessor = get(cudaDevAttrMaxThreadsPerMultiProcessor);
    properties.l2CacheSize = get(cudaDevAttrL2CacheSize);
    properties.integrated = get(cudaDevAttrIntegrated);
    properties.canMapHostMemory = get(cudaDevAttrCanMapHostMemory);
    properties.concurrentKernels = get(cudaDevAttrConcurrentKernels);
    properties.unifiedAddressing = get(cudaDevAttrUnifiedAddressing);
    properties.managedMemory = get(cudaDevAttrManagedMemory);
    properties.concurrentManagedAccess = get(cudaDevAttrConcurrentManagedAccess);
    properties.pageableMemoryAccess = get(cudaDevAttrPageableMemoryAccess);
    memcpy(result, &properties, sizeof properties);
    return cudaSuccess;
  });
}
