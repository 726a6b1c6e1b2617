// The kernel language that CUDA and HIP share.
#ifndef O2C_EMULATOR_LANGUAGE_H
#define O2C_EMULATOR_LANGUAGE_H

#include "abi.h"
#include "redirect.h"

// nvcc and hipcc include these too, with C++'s overloads. The special functions of C++17, which
// no device has, would take longer to compile than most programs do.
#define _GLIBCXX_BITS_SPECFUN_H 1
#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define O2C_EMU_INLINE inline __attribute__((__always_inline__))

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ O2C_EMU_INLINE
// Empty, so that it is also valid inside __attribute__(()).
#define __noinline__
#define __align__(o2c_bytes) __attribute__((__aligned__(o2c_bytes)))

// All threads of a block are fibres of one host thread. Thread-local storage combines with
// `static`, works in templates, and is told from other host memory by its address. `used` keeps
// the compiler from assuming that a variable starts as zero.
#define __shared__ thread_local __attribute__((__used__))

// No other attribute carries a computed number to where a launch can read it.
#define O2C_EMU_FIRST(o2c_first, ...) (o2c_first)
#define O2C_EMU_NOPS(...) (O2C_EMU_NOPS_PER_THREAD * O2C_EMU_FIRST(__VA_ARGS__, 0))
#define __launch_bounds__(...) \
  __attribute__((__patchable_function_entry__(O2C_EMU_NOPS(__VA_ARGS__), O2C_EMU_NOPS(__VA_ARGS__))))

// The scheduler writes these at each switch, so to any one thread they are constant.
O2C_EMU_API const uint3 threadIdx O2C_EMU_SYMBOL(thread_index);
O2C_EMU_API const uint3 blockIdx O2C_EMU_SYMBOL(block_index);
O2C_EMU_API const dim3 blockDim O2C_EMU_SYMBOL(block_size);
O2C_EMU_API const dim3 gridDim O2C_EMU_SYMBOL(grid_size);
O2C_EMU_API const int warpSize O2C_EMU_SYMBOL(warp_size);

template <class o2c_to, class o2c_from> static O2C_EMU_INLINE o2c_to o2c_emu_cast(o2c_from o2c_value) {
  o2c_to o2c_result = 0;
  __builtin_memcpy(&o2c_result, &o2c_value, sizeof o2c_result < sizeof o2c_value ? sizeof o2c_result : sizeof o2c_value);
  return o2c_result;
}

// A barrier is known by its place in the source: the host compiler may duplicate or merge calls.
#define O2C_EMU_HERE                                               \
  (__extension__({                                                 \
    static const o2c_emu_site o2c_here = {__FILE__, __LINE__};     \
    &o2c_here;                                                     \
  }))
#define __syncthreads() ((void)o2c_emu_barrier(O2C_EMU_HERE, 0))
#define __syncthreads_count(o2c_vote) o2c_emu_barrier(O2C_EMU_HERE, (o2c_vote))
#define __syncthreads_or(o2c_vote) ((int)(o2c_emu_barrier(O2C_EMU_HERE, (o2c_vote)) != 0))
#define __syncthreads_and(o2c_vote) ((int)(o2c_emu_barrier(O2C_EMU_HERE, !(o2c_vote)) == 0))

static O2C_EMU_INLINE void __threadfence_block() { o2c_emu_fence(); }
static O2C_EMU_INLINE void __threadfence() { __threadfence_block(); }
static O2C_EMU_INLINE void __threadfence_system() { o2c_emu_fence(), __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class o2c_type>
static O2C_EMU_INLINE o2c_type o2c_emu_shuffle(int o2c_kind, const o2c_emu_bits *o2c_mask, o2c_type o2c_value,
                                               int o2c_lane, int o2c_width, int o2c_line) {
  static_assert(sizeof o2c_value <= 8, "a shuffle moves at most 8 bytes");
  return o2c_emu_cast<o2c_type>(
      o2c_emu_warp(o2c_kind, o2c_mask, o2c_emu_cast<o2c_emu_bits>(o2c_value), o2c_lane, o2c_width, o2c_line));
}

#endif
