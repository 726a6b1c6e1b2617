/* What a kernel file for Spark needs besides omp2cuda_runtime.h, which includes this file. */

#include "spark/calls.h"
#include "spark/builtins.h"
#include "device/cuda/base.h"
#include "device/cuda/library.h"
#include "device/cuda/complex.h"
#include "device/cuda/complex_math.h"
#include "spark/one_thread.h"
#include "device/cuda/allocator.h"
#include "spark/spans.h"
#include "spark/loops.h"
