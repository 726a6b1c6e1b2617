/* The emulator's CUDA runtime API, for C and C++. */
#ifndef O2C_EMULATOR_CUDA_RUNTIME_API_H
#define O2C_EMULATOR_CUDA_RUNTIME_API_H

#include "o2c_emulator/abi.h"

#define CUDART_VERSION 13000

#define O2C_EMU_ATTRIBUTE(o2c_name) cudaDevAttr##o2c_name,
enum cudaDeviceAttr { O2C_EMU_ATTRIBUTES(O2C_EMU_ATTRIBUTE) cudaDevAttrMultiProcessorCount };
#undef O2C_EMU_ATTRIBUTE

enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
struct cudaPointerAttributes {
  enum cudaMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
};

#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4

#define O2C_EMU_NAME(o2c_name) cuda##o2c_name
#define O2C_EMU_DIALECT O2C_EMU_CUDA
#define O2C_EMU_ATTRIBUTE_TYPE enum cudaDeviceAttr
#define O2C_EMU_LIMIT_TYPE enum cudaLimit
#define O2C_EMU_PROPERTIES cudaDeviceProp
#define O2C_EMU_OWN_ERRORS \
  cudaErrorCudartUnloading = 4, cudaErrorNoKernelImageForDevice = 209, cudaErrorInvalidResourceHandle = 400
#include "o2c_emulator/host_api.inc"

O2C_EMU_API cudaError_t cudaHostAlloc(void **, size_t, unsigned) O2C_EMU_SYMBOL(HostAlloc);
O2C_EMU_API cudaError_t cudaFreeHost(void *) O2C_EMU_SYMBOL(FreeHost);
O2C_EMU_API cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *, const void *)
    O2C_EMU_SYMBOL(PointerGetAttributes);
static __inline__ cudaError_t cudaMallocHost(void **o2c_result, size_t o2c_bytes) {
  return cudaHostAlloc(o2c_result, o2c_bytes, cudaHostAllocDefault);
}

#ifdef __cplusplus
extern "C++" {
template <class o2c_type> cudaError_t cudaHostAlloc(o2c_type **o2c_result, size_t o2c_bytes, unsigned o2c_flags) {
  return cudaHostAlloc((void **)o2c_result, o2c_bytes, o2c_flags);
}
template <class o2c_type> cudaError_t cudaMallocHost(o2c_type **o2c_result, size_t o2c_bytes, unsigned o2c_flags = 0) {
  return cudaHostAlloc((void **)o2c_result, o2c_bytes, o2c_flags);
}
}
#endif

#endif
