/* cuBLAS and hipBLAS, which take the same arguments. Each lane has a handle that works in its stream. */
#pragma once
#include "core/blas.h"
#include "drivers/cuda_hip.h"

#ifdef O2C_CUDA
#define O2C_GPU_BLAS(o2c_name) "cublas" o2c_name "_v2"
enum { O2C_GPU_NO_TRANSPOSE = 0 };
#else
#define O2C_GPU_BLAS(o2c_name) "hipblas" o2c_name
enum { O2C_GPU_NO_TRANSPOSE = 111 };
#endif

typedef int o2c_gpu_create(void **);
typedef int o2c_gpu_set_stream(void *, void *);
typedef int o2c_gpu_gemm(void *, int, int, int, int, int, const void *, void *, int, void *, int, const void *, void *, int);
typedef int o2c_gpu_gemv(void *, int, int, int, const void *, void *, int, void *, int, const void *, void *, int);
typedef int o2c_gpu_axpy(void *, int, const void *, void *, int, void *, int);
typedef int o2c_gpu_dot(void *, int, void *, int, void *, int, void *);

typedef union {
  float single;
  double wide;
} o2c_gpu_real;

static o2c_any_function *o2c_gpu_blas_function(const o2c_lane *lane, const char *name) {
  char library[32] = "libhipblas.so";
#ifdef O2C_CUDA
  __builtin_snprintf(library, sizeof library, "libcublas.so.%d", CUDART_VERSION / 1000);
#endif
  return o2c_blas_function(lane, library, name);
}

static o2c_gpu_real o2c_gpu_scalar(const o2c_blas_call *call, double value) {
  o2c_gpu_real real;
  if (call->element == sizeof(double)) real.wide = value;
  else real.single = (float)value;
  return real;
}

static int o2c_gpu_call_blas(o2c_blas_call *call) {
  static const char *const names[][2] = {{O2C_GPU_BLAS("Sgemm"), O2C_GPU_BLAS("Dgemm")},
                                         {O2C_GPU_BLAS("Sgemv"), O2C_GPU_BLAS("Dgemv")},
                                         {O2C_GPU_BLAS("Saxpy"), O2C_GPU_BLAS("Daxpy")},
                                         {O2C_GPU_BLAS("Sdot"), O2C_GPU_BLAS("Ddot")}};
  const int is_wide = call->element == sizeof(double), flipped = call->a.transposed;
  o2c_any_function *function = o2c_gpu_blas_function(call->lane, names[call->routine][is_wide]);
  const o2c_gpu_real alpha = o2c_gpu_scalar(call, call->alpha), beta = o2c_gpu_scalar(call, call->beta);
  void *handle = call->lane->blas, *a = (void *)call->a.address, *b = (void *)call->b.address, *c = (void *)call->c.address;
  o2c_gpu_real result = o2c_gpu_scalar(call, 0);
  if (call->routine == O2C_BLAS_GEMM)
    return ((o2c_gpu_gemm *)function)(handle, O2C_GPU_NO_TRANSPOSE + flipped, O2C_GPU_NO_TRANSPOSE + call->b.transposed, call->m,
                                      call->n, call->k, &alpha, a, call->a.stride, b, call->b.stride, &beta, c, call->c.stride);
  if (call->routine == O2C_BLAS_GEMV)
    return ((o2c_gpu_gemv *)function)(handle, O2C_GPU_NO_TRANSPOSE + flipped, flipped ? call->k : call->m, flipped ? call->m : call->k,
                                      &alpha, a, call->a.stride, b, call->b.stride, &beta, c, call->c.stride);
  if (call->routine == O2C_BLAS_AXPY) return ((o2c_gpu_axpy *)function)(handle, call->m, &alpha, b, call->b.stride, c, call->c.stride);
  /* With its result in host memory, the call waits for it. */
  const int status = ((o2c_gpu_dot *)function)(handle, call->m, b, call->b.stride, c, call->c.stride, &result);
  call->result = is_wide ? result.wide : (double)result.single;
  return status;
}

static o2c_fault o2c_driver_blas(o2c_blas_call *call) {
  o2c_lane *lane = call->lane;
  O2C_GPU_SELECT(lane->device);
  int status = 0;
  if (fault) return fault;
  if (!lane->blas) {
    status = ((o2c_gpu_create *)o2c_gpu_blas_function(lane, O2C_GPU_BLAS("Create")))(&lane->blas);
    if (!status) status = ((o2c_gpu_set_stream *)o2c_gpu_blas_function(lane, O2C_GPU_BLAS("SetStream")))(lane->blas, lane->stream);
  }
  return o2c_blas_fault(status ? status : o2c_gpu_call_blas(call));
}

static int o2c_driver_holds(o2c_device *device, o2c_address address) {
#ifdef O2C_CUDA
  struct cudaPointerAttributes attributes;
#else
  hipPointerAttribute_t attributes;
#endif
  memset(&attributes, 0, sizeof attributes);
  if (device->meets & O2C_UNIFIED_SHARED_MEMORY) return 1;
  /* Older runtimes answer for the host's memory with an error, which the program must not find. */
  if (O2C_GPU(PointerGetAttributes)(&attributes, (const void *)address) != O2C_GPU(Success)) (void)O2C_GPU(GetLastError)();
  return attributes.devicePointer != NULL;
}
