// The device helpers, in the order of the runtime header.
#include "harness.h"

#include "device/cuda/base.h"
#include "device/cuda/atomic.h"
#include "device/cuda/team.h"
#include "device/cuda/reduce.h"
#include "device/cuda/lock.h"
#include "device/cuda/library.h"
#include "device/cuda/allocator.h"
#include "device/cuda/complex.h"
#include "device/cuda/complex_math.h"

// Out of line, because hipcc takes long over each printf.
static __device__ __attribute__((noinline)) void check_failed(int line) {
  printf("the check at line %d failed\n", line);
  o2c_abort();
}
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__LINE__))
