/* The part of the runtime API that CUDA and HIP share. It is included once for each, with the
   O2C_EMU_ macros that its last lines undefine; both names of a function are one symbol. */

#define O2C_EMU_ERROR(o2c_name, o2c_number, o2c_text) O2C_EMU_NAME(o2c_name) = o2c_number,
typedef enum O2C_EMU_NAME(Error) { O2C_EMU_ERRORS(O2C_EMU_ERROR) O2C_EMU_OWN_ERRORS } O2C_EMU_NAME(Error_t);
#undef O2C_EMU_ERROR

typedef struct o2c_emu_stream *O2C_EMU_NAME(Stream_t);
typedef struct o2c_emu_event *O2C_EMU_NAME(Event_t);
typedef void (*O2C_EMU_NAME(HostFn_t))(void *);

enum O2C_EMU_NAME(MemcpyKind) {
  O2C_EMU_NAME(MemcpyHostToHost),
  O2C_EMU_NAME(MemcpyHostToDevice),
  O2C_EMU_NAME(MemcpyDeviceToHost),
  O2C_EMU_NAME(MemcpyDeviceToDevice),
  O2C_EMU_NAME(MemcpyDefault)
};

enum {
  O2C_EMU_NAME(StreamDefault) = 0,
  O2C_EMU_NAME(StreamNonBlocking) = 1,
  O2C_EMU_NAME(EventDefault) = 0,
  O2C_EMU_NAME(EventBlockingSync) = 1,
  O2C_EMU_NAME(EventDisableTiming) = 2,
  O2C_EMU_NAME(HostRegisterDefault) = 0,
  O2C_EMU_NAME(HostRegisterPortable) = 1,
  O2C_EMU_NAME(HostRegisterMapped) = 2,
  O2C_EMU_NAME(MemAttachGlobal) = 1
};

struct O2C_EMU_PROPERTIES {
  char name[256];
  size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, totalConstMem;
  int clockRate; /* 0: there is no clock. CUDA 13 has dropped this member, which older programs print. */
  int regsPerBlock, regsPerMultiprocessor, warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], major, minor;
  int multiProcessorCount, maxThreadsPerMultiProcessor, l2CacheSize, integrated, canMapHostMemory;
  int concurrentKernels, unifiedAddressing, managedMemory, concurrentManagedAccess, pageableMemoryAccess;
};

struct O2C_EMU_NAME(FuncAttributes) {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, maxDynamicSharedSizeBytes;
};

#define O2C_EMU_STATUS O2C_EMU_NAME(Error_t)
#define O2C_EMU_STREAM O2C_EMU_NAME(Stream_t)
#define O2C_EMU_EVENT O2C_EMU_NAME(Event_t)
#define O2C_EMU_CALL(o2c_name, o2c_parameters) \
  O2C_EMU_API O2C_EMU_STATUS O2C_EMU_NAME(o2c_name) o2c_parameters O2C_EMU_SYMBOL(o2c_name)

O2C_EMU_CALL(GetLastError, (void));
O2C_EMU_CALL(PeekAtLastError, (void));
O2C_EMU_API const char *O2C_EMU_NAME(GetErrorString)(O2C_EMU_STATUS) O2C_EMU_SYMBOL(GetErrorString);

O2C_EMU_CALL(GetDeviceCount, (int *));
O2C_EMU_CALL(GetDevice, (int *));
O2C_EMU_CALL(SetDevice, (int));
O2C_EMU_CALL(DeviceSynchronize, (void));
O2C_EMU_CALL(DeviceGetLimit, (size_t *, O2C_EMU_LIMIT_TYPE));
O2C_EMU_CALL(DeviceSetLimit, (O2C_EMU_LIMIT_TYPE, size_t));
O2C_EMU_CALL(DeviceCanAccessPeer, (int *, int, int));
O2C_EMU_CALL(DeviceEnablePeerAccess, (int, unsigned));

O2C_EMU_CALL(Malloc, (void **, size_t));
O2C_EMU_CALL(MallocManaged, (void **, size_t, unsigned O2C_EMU_DEFAULT(1)));
O2C_EMU_CALL(Free, (void *));
O2C_EMU_CALL(HostRegister, (void *, size_t, unsigned));
O2C_EMU_CALL(HostUnregister, (void *));
O2C_EMU_CALL(HostGetDevicePointer, (void **, void *, unsigned));
O2C_EMU_CALL(MemGetInfo, (size_t *, size_t *));

O2C_EMU_CALL(Memcpy, (void *, const void *, size_t, enum O2C_EMU_NAME(MemcpyKind)));
O2C_EMU_CALL(MemcpyAsync, (void *, const void *, size_t, enum O2C_EMU_NAME(MemcpyKind), O2C_EMU_STREAM O2C_EMU_DEFAULT(0)));
O2C_EMU_CALL(MemcpyPeer, (void *, int, const void *, int, size_t));
O2C_EMU_CALL(MemcpyPeerAsync, (void *, int, const void *, int, size_t, O2C_EMU_STREAM O2C_EMU_DEFAULT(0)));
O2C_EMU_CALL(Memset, (void *, int, size_t));
O2C_EMU_CALL(MemsetAsync, (void *, int, size_t, O2C_EMU_STREAM O2C_EMU_DEFAULT(0)));

O2C_EMU_CALL(StreamCreate, (O2C_EMU_STREAM *));
O2C_EMU_CALL(StreamCreateWithFlags, (O2C_EMU_STREAM *, unsigned));
O2C_EMU_CALL(StreamDestroy, (O2C_EMU_STREAM));
O2C_EMU_CALL(StreamSynchronize, (O2C_EMU_STREAM));
O2C_EMU_CALL(StreamQuery, (O2C_EMU_STREAM));
O2C_EMU_CALL(StreamWaitEvent, (O2C_EMU_STREAM, O2C_EMU_EVENT, unsigned O2C_EMU_DEFAULT(0)));
O2C_EMU_CALL(LaunchHostFunc, (O2C_EMU_STREAM, O2C_EMU_NAME(HostFn_t), void *));

O2C_EMU_CALL(EventCreate, (O2C_EMU_EVENT *));
O2C_EMU_CALL(EventCreateWithFlags, (O2C_EMU_EVENT *, unsigned));
O2C_EMU_CALL(EventDestroy, (O2C_EMU_EVENT));
O2C_EMU_CALL(EventRecord, (O2C_EMU_EVENT, O2C_EMU_STREAM O2C_EMU_DEFAULT(0)));
O2C_EMU_CALL(EventSynchronize, (O2C_EMU_EVENT));
O2C_EMU_CALL(EventQuery, (O2C_EMU_EVENT));
O2C_EMU_CALL(EventElapsedTime, (float *, O2C_EMU_EVENT, O2C_EMU_EVENT));

O2C_EMU_CALL(FuncGetAttributes, (struct O2C_EMU_NAME(FuncAttributes) *, const void *));
O2C_EMU_CALL(OccupancyMaxActiveBlocksPerMultiprocessor, (int *, const void *, int, size_t));

static __inline__ const char *O2C_EMU_NAME(GetErrorName)(O2C_EMU_STATUS o2c_error) {
  return o2c_emu_error_name(O2C_EMU_DIALECT, (int)o2c_error);
}
static __inline__ O2C_EMU_STATUS O2C_EMU_NAME(DeviceGetAttribute)(int *o2c_result, O2C_EMU_ATTRIBUTE_TYPE o2c_which,
                                                                  int o2c_ordinal) {
  return (O2C_EMU_STATUS)o2c_emu_attribute(O2C_EMU_DIALECT, o2c_result, (int)o2c_which, o2c_ordinal);
}
static __inline__ O2C_EMU_STATUS O2C_EMU_NAME(GetDeviceProperties)(struct O2C_EMU_PROPERTIES *o2c_result, int o2c_ordinal) {
  return (O2C_EMU_STATUS)o2c_emu_properties(O2C_EMU_DIALECT, o2c_result, o2c_ordinal);
}
static __inline__ O2C_EMU_STATUS O2C_EMU_NAME(LaunchKernel)(const void *o2c_code, dim3 o2c_blocks, dim3 o2c_threads,
                                                            void **o2c_arguments, size_t o2c_shared O2C_EMU_DEFAULT(0),
                                                            O2C_EMU_STREAM o2c_queue O2C_EMU_DEFAULT(0)) {
  return (O2C_EMU_STATUS)o2c_emu_launch(O2C_EMU_DIALECT, o2c_code, o2c_blocks, o2c_threads, o2c_arguments, o2c_shared,
                                        o2c_queue);
}

#ifdef __cplusplus
extern "C++" {
template <class o2c_type> O2C_EMU_STATUS O2C_EMU_NAME(Malloc)(o2c_type **o2c_result, size_t o2c_bytes) {
  return O2C_EMU_NAME(Malloc)((void **)o2c_result, o2c_bytes);
}
template <class o2c_type>
O2C_EMU_STATUS O2C_EMU_NAME(MallocManaged)(o2c_type **o2c_result, size_t o2c_bytes, unsigned o2c_flags = 1) {
  return O2C_EMU_NAME(MallocManaged)((void **)o2c_result, o2c_bytes, o2c_flags);
}
}
#endif

#undef O2C_EMU_CALL
#undef O2C_EMU_EVENT
#undef O2C_EMU_STREAM
#undef O2C_EMU_STATUS
#undef O2C_EMU_NAME
#undef O2C_EMU_DIALECT
#undef O2C_EMU_ATTRIBUTE_TYPE
#undef O2C_EMU_LIMIT_TYPE
#undef O2C_EMU_PROPERTIES
#undef O2C_EMU_OWN_ERRORS
