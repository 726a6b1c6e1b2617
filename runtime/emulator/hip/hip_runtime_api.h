/* The emulator's HIP runtime API, for C and C++. It follows HIP 5.3, the first that can set limits. */
#ifndef O2C_EMULATOR_HIP_RUNTIME_API_H
#define O2C_EMULATOR_HIP_RUNTIME_API_H

#include "../o2c_emulator/abi.h"

#define HIP_VERSION_MAJOR 5
#define HIP_VERSION_MINOR 3
#define HIP_VERSION_PATCH 0
#define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)

#define O2C_EMU_ATTRIBUTE(o2c_name) hipDeviceAttribute##o2c_name,
typedef enum hipDeviceAttribute_t {
  O2C_EMU_ATTRIBUTES(O2C_EMU_ATTRIBUTE) hipDeviceAttributeMultiprocessorCount
} hipDeviceAttribute_t;
#undef O2C_EMU_ATTRIBUTE

enum hipLimit_t { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize };
typedef enum hipMemoryType { hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeArray, hipMemoryTypeUnified } hipMemoryType;
typedef struct hipPointerAttribute_t {
  hipMemoryType memoryType;
  int device;
  void *devicePointer, *hostPointer;
  int isManaged;
} hipPointerAttribute_t;

#define hipStreamPerThread ((hipStream_t)2)
#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipHostMallocCoherent 0x40000000
#define hipHostMallocNonCoherent 0x80000000

#define O2C_EMU_NAME(o2c_name) hip##o2c_name
#define O2C_EMU_DIALECT O2C_EMU_HIP
#define O2C_EMU_ATTRIBUTE_TYPE hipDeviceAttribute_t
#define O2C_EMU_LIMIT_TYPE enum hipLimit_t
#define O2C_EMU_PROPERTIES hipDeviceProp_t
#define O2C_EMU_OWN_ERRORS \
  hipErrorOutOfMemory = 2, hipErrorNotInitialized = 3, hipErrorDeinitialized = 4, hipErrorNoBinaryForGpu = 209, \
  hipErrorInvalidHandle = 400
#include "../o2c_emulator/host_api.inc"

typedef struct hipDeviceProp_t hipDeviceProp_t;
typedef struct hipFuncAttributes hipFuncAttributes;
typedef enum hipMemcpyKind hipMemcpyKind;

O2C_EMU_API hipError_t hipHostMalloc(void **, size_t, unsigned O2C_EMU_DEFAULT(0)) O2C_EMU_SYMBOL(HostAlloc);
O2C_EMU_API hipError_t hipHostFree(void *) O2C_EMU_SYMBOL(FreeHost);
O2C_EMU_API hipError_t hipPointerGetAttributes(hipPointerAttribute_t *, const void *)
    O2C_EMU_SYMBOL(HipPointerGetAttributes);

#ifdef __cplusplus
extern "C++" template <class o2c_type>
hipError_t hipHostMalloc(o2c_type **o2c_result, size_t o2c_bytes, unsigned o2c_flags = 0) {
  return hipHostMalloc((void **)o2c_result, o2c_bytes, o2c_flags);
}
#endif

#endif
