/* The emulator's cuBLAS: gemm, gemv, axpy and dot, with scalars in host memory, and the copies. */
#ifndef O2C_EMULATOR_CUBLAS_V2_H
#define O2C_EMULATOR_CUBLAS_V2_H

#include "cuda_runtime_api.h"

typedef struct cublasContext *cublasHandle_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15
} cublasStatus_t;

#define O2C_EMU_BLAS(o2c_name, o2c_parameters) \
  O2C_EMU_API cublasStatus_t cublas##o2c_name o2c_parameters O2C_EMU_SYMBOL(blas##o2c_name)
O2C_EMU_BLAS(Create, (cublasHandle_t *));
O2C_EMU_BLAS(Destroy, (cublasHandle_t));
O2C_EMU_BLAS(SetStream, (cublasHandle_t, cudaStream_t));
O2C_EMU_BLAS(SetVector, (int, int, const void *, int, void *, int));
O2C_EMU_BLAS(GetVector, (int, int, const void *, int, void *, int));
O2C_EMU_BLAS(SetMatrix, (int, int, int, const void *, int, void *, int));
O2C_EMU_BLAS(GetMatrix, (int, int, int, const void *, int, void *, int));

#define O2C_EMU_BLAS_IN(o2c_letter, o2c_t)                                                                            \
  O2C_EMU_BLAS(o2c_letter##gemm, (cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const o2c_t *, \
                                  const o2c_t *, int, const o2c_t *, int, const o2c_t *, o2c_t *, int));              \
  O2C_EMU_BLAS(o2c_letter##gemv, (cublasHandle_t, cublasOperation_t, int, int, const o2c_t *, const o2c_t *, int,     \
                                  const o2c_t *, int, const o2c_t *, o2c_t *, int));                                  \
  O2C_EMU_BLAS(o2c_letter##axpy, (cublasHandle_t, int, const o2c_t *, const o2c_t *, int, o2c_t *, int));             \
  O2C_EMU_BLAS(o2c_letter##dot, (cublasHandle_t, int, const o2c_t *, int, const o2c_t *, int, o2c_t *))
O2C_EMU_BLAS_IN(S, float);
O2C_EMU_BLAS_IN(D, double);
#undef O2C_EMU_BLAS_IN
#undef O2C_EMU_BLAS

#endif
