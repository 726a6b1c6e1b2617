// The device helpers, in the order of the runtime header.
#include "harness.h"

#include "../../runtime/omp/types.h"
#include "../../runtime/device/cuda/base.h"
#include "../../runtime/device/cuda/atomic.h"
#include "../../runtime/device/cuda/team.h"
#include "../../runtime/device/cuda/lock.h"
#include "../../runtime/device/cuda/library.h"
#include "../../runtime/device/cuda/allocator.h"
#include "../../runtime/device/cuda/complex.h"
#include "../../runtime/device/cuda/complex_math.h"

// Out of line, because hipcc takes long over each printf.
static __device__ __attribute__((noinline)) void check_failed(int line) {
  printf("the check at line %d failed\n", line);
  o2c_abort();
}
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__LINE__))
