/* The driver for CUDA and HIP, whose runtime interfaces differ in little but their prefix. It works
   in the primary context on blocking streams, which order with the default stream, so the
   program's own device calls see mapped data. */
#pragma once
#include "core/interop.h"

#ifdef O2C_CUDA
#ifndef O2C_HAS_KERNELS
#include <cuda_runtime_api.h>
#include "drivers/cuda_calls.h"
#endif
#define O2C_GPU(o2c_name) cuda##o2c_name
#define O2C_GPU_FOR(o2c_which, o2c_name) ((const o2c_cuda_calls *)(o2c_which)->o2c_calls)->o2c_##o2c_name
#define O2C_GPU_ATTRIBUTE(o2c_name) cudaDevAttr##o2c_name
#define O2C_GPU_MULTIPROCESSORS cudaDevAttrMultiProcessorCount
#define O2C_GPU_LOCK_PAGES(o2c_result, o2c_bytes) cudaMallocHost(o2c_result, o2c_bytes)
#define O2C_GPU_HAS_LIMITS 1
typedef enum cudaDeviceAttr o2c_gpu_attribute;
#else
#ifndef O2C_HAS_KERNELS
#if !defined(__HIP_PLATFORM_AMD__) && !defined(__HIP_PLATFORM_NVIDIA__)
#define __HIP_PLATFORM_AMD__
#endif
#include <hip/hip_runtime_api.h>
#endif
#define O2C_GPU(o2c_name) hip##o2c_name
#define O2C_GPU_FOR(o2c_which, o2c_name) hip##o2c_name
#define O2C_GPU_ATTRIBUTE(o2c_name) hipDeviceAttribute##o2c_name
#define O2C_GPU_MULTIPROCESSORS hipDeviceAttributeMultiprocessorCount
#define O2C_GPU_LOCK_PAGES(o2c_result, o2c_bytes) hipHostMalloc(o2c_result, o2c_bytes, hipHostMallocDefault)
#if defined(HIP_VERSION) && HIP_VERSION >= 50300000
#define O2C_GPU_HAS_LIMITS 1
#endif
typedef hipDeviceAttribute_t o2c_gpu_attribute;
#endif

/* The most threads on one multiprocessor, and the least stack for a kernel that recurses. */
enum { O2C_GPU_RESIDENT_THREADS = 2048, O2C_GPU_LEAST_STACK = 8 << 10 };

/* CUDA and HIP give these errors the same numbers. */
enum { O2C_GPU_SHUT_DOWN = 4, O2C_GPU_UNKNOWN_KERNEL = 98, O2C_GPU_NO_CODE = 209, O2C_GPU_NEWER_PTX = 222 };

static const char o2c_gpu_shut_down[] =
    "the driver has shut down, as it does before destructors run; "
    "in an exit handler, it is there if `omp_get_num_devices` was called before `atexit`";

/* Where the driver's own text would not say what to do, this does. */
static o2c_fault o2c_gpu_fault(O2C_GPU(Error_t) error) {
  switch ((int)error) {
  case O2C_GPU(Success): return NULL;
  case O2C_GPU_SHUT_DOWN: return o2c_gpu_shut_down;
  case O2C_GPU_UNKNOWN_KERNEL:
    return "invalid device function: it was compiled for another card, or a constructor ran before the one that registers kernels";
  case O2C_GPU_NO_CODE:
    return "the program has no code for this card: name the card with nvcc's -arch, or with --offload-arch";
  case O2C_GPU_NEWER_PTX:
    return "the program has only PTX for this card, which is newer than the driver: name the card with nvcc's -arch, or with --offload-arch";
  default: return O2C_GPU(GetErrorString)(error);
  }
}

/* A driver that has shut down has freed all memory and has no work left, so destructors may still unmap. */
static o2c_fault o2c_gpu_unless_shut_down(o2c_fault fault) { return fault == o2c_gpu_shut_down ? NULL : fault; }

/* The thread's current device is the program's, which may change it between any two of our calls.
   This makes `device` current to the end of the block, and declares `fault`. */
#define O2C_GPU_SELECT(o2c_which)                                         \
  __attribute__((__cleanup__(o2c_gpu_restore))) int programs_device = -1; \
  o2c_fault fault = o2c_gpu_select(o2c_which, &programs_device)

static o2c_fault o2c_gpu_select(const o2c_device *device, int *displaced) {
  int current = 0;
  if (o2c_all.device_count == 1) return NULL;
  const o2c_fault fault = o2c_gpu_fault(O2C_GPU(GetDevice)(&current));
  if (fault || current == device->number) return fault;
  *displaced = current;
  return o2c_gpu_fault(O2C_GPU(SetDevice)(device->number));
}

/* It fails if another process has that device to itself, which harms no program that does not use it. */
static void o2c_gpu_restore(const int *displaced) {
  if (*displaced >= 0 && O2C_GPU(SetDevice)(*displaced) != O2C_GPU(Success)) (void)O2C_GPU(GetLastError)();
}

/* Makes a call on the device, unless `fault` is set already. */
#define O2C_GPU_TRY(o2c_call) (void)(fault || (fault = o2c_gpu_fault(o2c_call)))

static o2c_fault o2c_driver_count(int *count) { return o2c_gpu_fault(O2C_GPU(GetDeviceCount)(count)); }

static o2c_fault o2c_gpu_ask(const o2c_device *device, o2c_gpu_attribute attribute, o2c_size *result) {
  int value = 0;
  const o2c_fault fault = o2c_gpu_fault(O2C_GPU(DeviceGetAttribute)(&value, attribute, device->number));
  *result = (o2c_size)(unsigned)value;
  return fault;
}

/* A launch grows the stack by itself for any kernel that does not recurse. A card reserves it for every
   thread that it can hold, so less is tried if memory is short. The caller holds the program's lock. */
static o2c_fault o2c_gpu_set_stack(o2c_device *device, o2c_size wanted) {
  const int is_chosen = o2c_all.settings.stack_bytes >= 0;
  o2c_fault fault = NULL;
  if (is_chosen) wanted = (o2c_size)o2c_all.settings.stack_bytes;
  if (wanted <= device->stack_bytes) return NULL;
  device->stack_bytes = wanted;
#ifdef O2C_GPU_HAS_LIMITS
  size_t now = 0;
  O2C_GPU_TRY(O2C_GPU(DeviceGetLimit)(&now, O2C_GPU(LimitStackSize)));
  for (; !fault && now < wanted; wanted /= 2) {
    const O2C_GPU(Error_t) error = O2C_GPU(DeviceSetLimit)(O2C_GPU(LimitStackSize), wanted);
    if (error == O2C_GPU(Success) || is_chosen) return o2c_gpu_fault(error);
    (void)O2C_GPU(GetLastError)();
  }
#endif
  return fault;
}

static o2c_fault o2c_driver_raise_stack(o2c_device *device, o2c_size bytes) {
  const o2c_size spare = device->memory / 8 / (device->multiprocessors * O2C_GPU_RESIDENT_THREADS);
  O2C_GPU_SELECT(device);
  o2c_hold(&o2c_program_lock);
  if (!fault) fault = o2c_gpu_set_stack(device, o2c_most(o2c_least(bytes, spare), O2C_GPU_LEAST_STACK));
  o2c_let_go(&o2c_program_lock);
  return fault;
}

/* CUDA fixes the size once a kernel has used the heap, so the first one asks for enough for all. */
static o2c_fault o2c_driver_raise_heap(o2c_device *device, o2c_size *bytes) {
  O2C_GPU_SELECT(device);
#if defined(O2C_CUDA)
  const o2c_size wanted = o2c_least(1024 * O2C_MIB, device->memory / 16);
  size_t now = 0;
  O2C_GPU_TRY(cudaDeviceGetLimit(&now, cudaLimitMallocHeapSize));
  if (!fault && now < wanted && o2c_all.settings.heap_mib < 0) {
    if (cudaDeviceSetLimit(cudaLimitMallocHeapSize, wanted) == cudaSuccess) now = wanted;
    else (void)cudaGetLastError();
  }
  *bytes = now;
#else
  /* HIP's heap grows as kernels ask. */
  *bytes = 0;
#endif
  return fault;
}

static o2c_fault o2c_driver_open(o2c_device *device) {
  size_t unused = 0, memory = 0;
  o2c_size pageable = 0, unified = 1;
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(MemGetInfo)(&unused, &memory));
  if (!fault) fault = o2c_gpu_ask(device, O2C_GPU_MULTIPROCESSORS, &device->multiprocessors);
  if (!fault) fault = o2c_gpu_ask(device, O2C_GPU_ATTRIBUTE(WarpSize), &device->warp);
  if (!fault) fault = o2c_gpu_ask(device, O2C_GPU_ATTRIBUTE(MaxGridDimX), &device->max_teams);
  if (!fault) fault = o2c_gpu_ask(device, O2C_GPU_ATTRIBUTE(PageableMemoryAccess), &pageable);
#ifdef O2C_CUDA
  if (!fault) fault = o2c_gpu_ask(device, cudaDevAttrUnifiedAddressing, &unified);
  device->max_grid_threads = (o2c_size)-1;
  device->reaches_locked_pages = unified != 0;
  /* CUDA drops what kernels print beyond this between two waits. HIP has no such buffer. */
  const o2c_size printf_mib = (o2c_size)o2c_environment_number("OMP2CUDA_PRINTF_MIB", 1, 0);
  if (printf_mib) O2C_GPU_TRY(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, printf_mib * O2C_MIB));
#else
  /* HIP counts a grid's threads in 32 bits. Its atomics on host memory need a bus that has them, so
     results stay on the card. */
  device->max_grid_threads = 0xffffffffu;
#endif
#ifdef O2C_GPU_HAS_LIMITS
  if (o2c_all.settings.heap_mib > 0)
    O2C_GPU_TRY(O2C_GPU(DeviceSetLimit)(O2C_GPU(LimitMallocHeapSize), (o2c_size)o2c_all.settings.heap_mib * O2C_MIB));
#endif
  device->memory = memory;
  device->meets = (unified ? (unsigned)O2C_UNIFIED_ADDRESS : 0) | (pageable ? (unsigned)O2C_UNIFIED_SHARED_MEMORY : 0);
  device->can_stage = 1;
  return fault;
}

static o2c_fault o2c_driver_new_stream(o2c_device *device, void **result) {
  O2C_GPU(Stream_t) stream = NULL;
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(StreamCreate)(&stream));
  *result = (void *)stream;
  return fault;
}

static o2c_fault o2c_driver_wait(o2c_device *device, void *stream) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(StreamSynchronize)((O2C_GPU(Stream_t))stream));
  return o2c_gpu_unless_shut_down(fault);
}

static o2c_fault o2c_driver_record(o2c_device *device, void *stream, void **result) {
  O2C_GPU(Event_t) event = NULL;
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(EventCreateWithFlags)(&event, O2C_GPU(EventDisableTiming)));
  O2C_GPU_TRY(O2C_GPU(EventRecord)(event, (O2C_GPU(Stream_t))stream));
  *result = (void *)event;
  return o2c_gpu_unless_shut_down(fault);
}

static o2c_fault o2c_driver_follow(o2c_device *device, void *stream, void *event) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(StreamWaitEvent)((O2C_GPU(Stream_t))stream, (O2C_GPU(Event_t))event, 0));
  return o2c_gpu_unless_shut_down(fault);
}

static o2c_fault o2c_driver_await(o2c_device *device, void *event) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(EventSynchronize)((O2C_GPU(Event_t))event));
  return o2c_gpu_unless_shut_down(fault);
}

static o2c_fault o2c_driver_drop_event(o2c_device *device, void *event) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(EventDestroy)((O2C_GPU(Event_t))event));
  return o2c_gpu_unless_shut_down(fault);
}

static o2c_fault o2c_driver_allocate(o2c_device *device, o2c_size bytes, o2c_address *result) {
  void *memory = NULL;
  O2C_GPU_SELECT(device);
  if (fault) return fault;
  const O2C_GPU(Error_t) error = O2C_GPU(Malloc)(&memory, bytes);
  *result = error == O2C_GPU(Success) ? (o2c_address)memory : 0;
  if (error != O2C_GPU(ErrorMemoryAllocation)) return o2c_gpu_fault(error);
  /* Otherwise the program's own error checks would find this after a retry has succeeded. */
  (void)O2C_GPU(GetLastError)();
  return NULL;
}

static o2c_fault o2c_driver_free(o2c_device *device, o2c_address address) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(Free)((void *)address));
  return o2c_gpu_unless_shut_down(fault);
}

static void o2c_driver_label(const o2c_lane *lane, const char *name, o2c_address address, o2c_size bytes) {
#ifdef O2C_EMULATOR
  o2c_emu_label(lane->stream, name, address, bytes);
#else
  (void)lane, (void)name, (void)address, (void)bytes;
#endif
}

static o2c_fault o2c_driver_lock_pages(o2c_device *device, o2c_size bytes, char **result) {
  void *memory = NULL;
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU_LOCK_PAGES(&memory, bytes));
  *result = (char *)memory;
  return fault;
}

static o2c_fault o2c_driver_copy(o2c_device *device, void *stream, o2c_address to, o2c_address from, o2c_size bytes,
                                 int direction) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(MemcpyAsync)((void *)to, (const void *)from, bytes,
                                   direction == O2C_TO_DEVICE ? O2C_GPU(MemcpyHostToDevice)
                                   : direction == O2C_TO_HOST ? O2C_GPU(MemcpyDeviceToHost)
                                                              : O2C_GPU(MemcpyDeviceToDevice),
                                   (O2C_GPU(Stream_t))stream));
  return fault;
}

/* Without peer access the driver itself would pass the bytes through the host. Asking for it again does no harm. */
static o2c_fault o2c_driver_copy_from_peer(o2c_device *device, void *stream, o2c_address to, o2c_device *peer, o2c_address from,
                                           o2c_size bytes, int *is_queued) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(DeviceCanAccessPeer)(is_queued, device->number, peer->number));
  if (fault || !*is_queued) return fault;
  if (O2C_GPU(DeviceEnablePeerAccess)(peer->number, 0) != O2C_GPU(Success)) (void)O2C_GPU(GetLastError)();
  O2C_GPU_TRY(O2C_GPU(MemcpyPeerAsync)((void *)to, device->number, (const void *)from, peer->number, bytes, (O2C_GPU(Stream_t))stream));
  return fault;
}

static o2c_fault o2c_driver_zero(o2c_device *device, void *stream, o2c_address address, o2c_size bytes) {
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU(MemsetAsync)((void *)address, 0, bytes, (O2C_GPU(Stream_t))stream));
  return fault;
}

static o2c_fault o2c_driver_load(o2c_device *device, const o2c_kernel *kernel, o2c_loaded *loaded) {
  struct O2C_GPU(FuncAttributes) attributes;
  O2C_GPU_SELECT(device);
  if (!fault) fault = o2c_gpu_set_stack(device, O2C_LOAD(o2c_all.kernels_recurse) ? (o2c_size)O2C_GPU_LEAST_STACK : 0);
  O2C_GPU_TRY(O2C_GPU_FOR(kernel, FuncGetAttributes)(&attributes, kernel->o2c_code));
  if (!fault) loaded->max_threads = (o2c_size)attributes.maxThreadsPerBlock;
  return fault;
}

static o2c_fault o2c_driver_occupancy(o2c_device *device, const o2c_kernel *kernel, o2c_size threads, o2c_size *teams) {
  int blocks = 0;
  O2C_GPU_SELECT(device);
  O2C_GPU_TRY(O2C_GPU_FOR(kernel, OccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, kernel->o2c_code, (int)threads, 0));
  *teams = (o2c_size)blocks;
  return fault;
}

static o2c_fault o2c_driver_launch(o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded,
                                   const o2c_dimensions *sizes, int count) {
  dim3 grid = {1, 1, 1}, block = {1, 1, 1};
  O2C_GPU_SELECT(lane->device);
  int i;
  (void)loaded;
  grid.x = (unsigned)sizes->grid[0], grid.y = (unsigned)sizes->grid[1], grid.z = (unsigned)sizes->grid[2];
  block.x = (unsigned)sizes->block[0], block.y = (unsigned)sizes->block[1], block.z = (unsigned)sizes->block[2];
  for (i = 0; i < count; i++) {
    o2c_parameter *parameter = &lane->parameters[i];
    lane->addresses[i] = parameter->value ? (void *)(o2c_address)parameter->value : (void *)&parameter->pointer;
  }
  O2C_GPU_TRY(O2C_GPU_FOR(kernel, LaunchKernel)(kernel->o2c_code, grid, block, lane->addresses, 0,
                                                (O2C_GPU(Stream_t))lane->stream));
  return fault;
}

static o2c_property o2c_driver_property(const o2c_foreign *foreign, int which, o2c_property missing) {
#ifdef O2C_CUDA
  const int runtime = O2C_IFR_CUDA, vendor = 11;
  const char *runtime_name = "cuda", *vendor_name = "nvidia", *stream_type = "cudaStream_t";
#else
  const int runtime = O2C_IFR_HIP, vendor = 1;
  const char *runtime_name = "hip", *vendor_name = "amd", *stream_type = "hipStream_t";
#endif
  switch (which) {
  case O2C_IPR_FR_ID: return o2c_int_property("omp_interop_fr_t", runtime);
  case O2C_IPR_FR_NAME: return o2c_text_property(runtime_name);
  case O2C_IPR_VENDOR: return o2c_int_property("int", vendor);
  case O2C_IPR_VENDOR_NAME: return o2c_text_property(vendor_name);
  case O2C_IPR_DEVICE: return o2c_int_property("int", foreign->device->number);
  case O2C_IPR_TARGETSYNC: return o2c_pointer_property(stream_type, foreign->stream);
  default: return missing;
  }
}
