/* The runtime of programs that omp2cuda generates.

   Define O2C_CUDA, O2C_HIP or O2C_OPENCL before including it. Any number of files may hold the
   implementation, and they share one state; with O2C_DECLARATIONS_ONLY a file leaves it out. */
#ifndef O2C_RUNTIME_H
#define O2C_RUNTIME_H

/* The user's warning options are meant for the user's code. */
#ifndef O2C_RUNTIME_WARNINGS
#pragma GCC system_header
#endif

#if defined(__cplusplus) && (defined(__CUDACC__) || defined(__HIPCC__) || defined(O2C_EMULATOR))
#if defined(O2C_CUDA)
#define O2C_HAS_KERNELS
#include <cuda_runtime.h>
#include "drivers/cuda_calls.h"
#elif defined(O2C_HIP)
#define O2C_HAS_KERNELS
#include <hip/hip_runtime.h>
#endif
#endif

#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wvariadic-macros"
#endif
#include "api.h"
#include "omp/blas.h"
#ifndef __cplusplus
#pragma GCC diagnostic pop
#endif

#if defined(__has_include)
#if __has_include(<omp.h>)
#define O2C_HAS_OMP_H
#endif
#elif defined(_OPENMP)
#define O2C_HAS_OMP_H
#endif
#if defined(O2C_HAS_OMP_H) && defined(__STRICT_ANSI__) && !defined(__STDC_VERSION__) && !defined(__cplusplus)
/* LLVM's omp.h uses `inline`, which C89 lacks. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma push_macro("inline")
#undef inline
#define inline __inline__
#include <omp.h>
#undef inline
#pragma pop_macro("inline")
#pragma GCC diagnostic pop
#elif defined(O2C_HAS_OMP_H)
#include <omp.h>
#else
#include "omp/types.h"
#endif
#include "omp/devices.h"
#include "omp/interop.h"
#ifndef _OPENMP
#include "omp/serial.h"
#endif

#ifdef O2C_HAS_KERNELS
/* What kernels call. */
#include "device/cuda/base.h"
#include "device/cuda/atomic.h"
#include "device/cuda/ordered.h"
#include "device/cuda/team.h"
#include "device/cuda/reduce.h"
#include "device/cuda/lanes.h"
#include "device/cuda/scan.h"
#include "device/cuda/split.h"
#include "device/cuda/wide.h"
#include "device/cuda/records.h"
#include "device/cuda/lock.h"
#include "device/cuda/library.h"
#include "device/cuda/allocator.h"
#include "device/cuda/complex.h"
#include "device/cuda/complex_math.h"
#endif

/* With O2C_SPARK the implementation is omp2cuda_spark.c. */
#if defined(O2C_SPARK) && defined(__cplusplus)
#include "omp2cuda_spark.h"
#endif

#if !defined(O2C_DECLARATIONS_ONLY) && !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
#include "core/core.h"
#include "core/interop.h"
#ifdef O2C_OPENCL
#include "drivers/defaults.h"
#include "drivers/opencl_devices.h"
#include "drivers/opencl_memory.h"
#include "drivers/opencl_cache.h"
#include "drivers/opencl_kernels.h"
#else
#include "drivers/cuda_hip.h"
#endif
#include "core/blas.h"
#ifdef O2C_OPENCL
#include "drivers/opencl_blas.h"
#else
#include "drivers/cuda_hip_blas.h"
#endif
#endif

#if defined(O2C_HAS_KERNELS) && !defined(O2C_EMULATOR)
#include "device/cuda/qualifiers.h"
#endif

/* hipcc defaults to strict C++11, in which the user's <complex.h> would lack C's functions. */
#if defined(O2C_HIP) && defined(O2C_HAS_KERNELS)
#undef __STRICT_ANSI__
#endif

#endif
