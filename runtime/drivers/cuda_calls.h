/* nvcc links a copy of CUDA's runtime into each program and shared library, and a copy knows only
   the kernels that were linked with it. So a kernel carries its own file's entry points. */
#pragma once
#include <cuda_runtime_api.h>

typedef struct {
  cudaError_t (*o2c_FuncGetAttributes)(struct cudaFuncAttributes *, const void *);
  cudaError_t (*o2c_OccupancyMaxActiveBlocksPerMultiprocessor)(int *, const void *, int, size_t);
  cudaError_t (*o2c_LaunchKernel)(const void *, dim3, dim3, void **, size_t, cudaStream_t);
} o2c_cuda_calls;

__attribute__((__unused__)) static const o2c_cuda_calls o2c_calls_of_this_file = {
    cudaFuncGetAttributes, cudaOccupancyMaxActiveBlocksPerMultiprocessor, cudaLaunchKernel};
