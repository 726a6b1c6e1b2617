/* What the helpers for CUDA and HIP kernels build on. They are C++11, which is hipcc's default, and
   are right for any block size and for warps of 32 and 64. Grids and blocks use x alone. */
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define O2C_ON_DEVICE static __device__ inline

/* For a lambda, so that the constants of each call reach its loops. */
#define O2C_AT_EACH_CALL __attribute__((__always_inline__))

#ifdef O2C_EMULATOR
#define O2C_UNROLL
#define O2C_KEEP_ROLLED
#else
#define O2C_UNROLL _Pragma("unroll")
#define O2C_KEEP_ROLLED _Pragma("unroll 1")
#endif

/* hipcc also parses device functions while it compiles for the host, where these are missing. */
#if defined(O2C_HIP) && (defined(__HIP_DEVICE_COMPILE__) || defined(O2C_EMULATOR))
#define O2C_AMD_BUILTINS
#endif

template <class o2c_t> struct o2c_unqualified { typedef o2c_t o2c_type; };
template <class o2c_t> struct o2c_unqualified<const o2c_t> { typedef o2c_t o2c_type; };
template <class o2c_t> struct o2c_unqualified<volatile o2c_t> { typedef o2c_t o2c_type; };
template <class o2c_t> struct o2c_unqualified<const volatile o2c_t> { typedef o2c_t o2c_type; };
/* As a parameter's type it also keeps the argument out of deduction, so that it is converted. */
template <class o2c_t> using o2c_plain = typename o2c_unqualified<o2c_t>::o2c_type;

template <int o2c_bytes> struct o2c_unsigned_of { typedef unsigned long long o2c_type; };
template <> struct o2c_unsigned_of<4> { typedef unsigned o2c_type; };
template <> struct o2c_unsigned_of<2> { typedef unsigned short o2c_type; };
template <> struct o2c_unsigned_of<1> { typedef unsigned char o2c_type; };

/* A value as an array of unsigned words, for code that must move it in pieces. */
template <class o2c_t, class o2c_word> struct o2c_pieces {
  enum { o2c_length = (sizeof(o2c_t) + sizeof(o2c_word) - 1) / sizeof(o2c_word) };
  o2c_word o2c_at[o2c_length];

  __device__ static o2c_pieces o2c_of(o2c_t o2c_value) {
    o2c_pieces o2c_result = {};
    __builtin_memcpy(o2c_result.o2c_at, &o2c_value, sizeof o2c_value);
    return o2c_result;
  }
  __device__ o2c_t o2c_get() const {
    o2c_t o2c_value;
    __builtin_memcpy(&o2c_value, o2c_at, sizeof o2c_value);
    return o2c_value;
  }
  /* Volatile accesses pass the caches that belong to one multiprocessor. */
  __device__ static o2c_pieces o2c_load(const volatile void *o2c_address) {
    o2c_pieces o2c_result;
    for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++) o2c_result.o2c_at[o2c_i] = ((const volatile o2c_word *)o2c_address)[o2c_i];
    return o2c_result;
  }
  __device__ void o2c_store(volatile void *o2c_address) const {
    for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++) ((volatile o2c_word *)o2c_address)[o2c_i] = o2c_at[o2c_i];
  }
};

O2C_ON_DEVICE void o2c_fence() { __threadfence(); }

/* Atomic instructions do not work on a thread's own memory, which no other thread can see anyway. */
O2C_ON_DEVICE bool o2c_is_local(const volatile void *o2c_address) {
#if !defined(O2C_HIP)
  return __isLocal((const void *)o2c_address);
#elif defined(O2C_AMD_BUILTINS)
  return __builtin_amdgcn_is_private((const void *)o2c_address);
#else
  return (void)o2c_address, false;
#endif
}

/* A warp's lanes run in lockstep before sm_70, and CUDA 12 builds for sm_52 unless it is told otherwise. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define O2C_CUDA_LOCKSTEP 1
#else
#define O2C_CUDA_LOCKSTEP 0
#endif

/* For a kernel whose threads may wait for a lock outside the loop below. In lockstep, the lane that
   waits would hold up the lane that has the lock, so there each team has one thread. */
#if O2C_CUDA_LOCKSTEP || defined(O2C_HIP)
#define O2C_WAITS_FOR_LOCKS __launch_bounds__(1)
#else
#define O2C_WAITS_FOR_LOCKS
#endif

/* In lockstep, as on all of AMD's cards, a lane that left a loop would wait there for the others, with
   any lock that it holds. In this loop they all stay until each has had its turn:

     for (int waiting = 1; o2c_any_lane(waiting);)
       if (waiting && o2c_try_lock(lock)) { ...; o2c_unlock(lock); waiting = 0; } */
O2C_ON_DEVICE bool o2c_any_lane(bool o2c_vote) {
#ifdef O2C_HIP
  return __any(o2c_vote);
#elif O2C_CUDA_LOCKSTEP
  return __any_sync(__activemask(), o2c_vote);
#else
  return o2c_vote;
#endif
}

/* ---- Operators ---- */

/* C compares the values of an enum in its own integer type, where C++ would promote them to `int`. */
template <class o2c_t, bool = __is_enum(o2c_t)> struct o2c_integer_of { typedef o2c_t o2c_type; };
template <class o2c_t> struct o2c_integer_of<o2c_t, true> { typedef __underlying_type(o2c_t) o2c_type; };
template <class o2c_t> using o2c_compared = typename o2c_integer_of<o2c_t>::o2c_type;

#define O2C_OPERATOR(o2c_name, o2c_expression)                                           \
  struct o2c_name {                                                                      \
    template <class o2c_t> __device__ o2c_t operator()(o2c_t o2c_a, o2c_t o2c_b) const { \
      const auto o2c_result = o2c_expression;                                            \
      return (o2c_t)o2c_result;                                                          \
    }                                                                                    \
  };
O2C_OPERATOR(o2c_sum, o2c_a + o2c_b)
O2C_OPERATOR(o2c_difference, o2c_a - o2c_b)
O2C_OPERATOR(o2c_product, o2c_a * o2c_b)
O2C_OPERATOR(o2c_min, (o2c_compared<o2c_t>)o2c_b < (o2c_compared<o2c_t>)o2c_a ? o2c_b : o2c_a)
O2C_OPERATOR(o2c_max, (o2c_compared<o2c_t>)o2c_b > (o2c_compared<o2c_t>)o2c_a ? o2c_b : o2c_a)
O2C_OPERATOR(o2c_bit_and, o2c_a & o2c_b)
O2C_OPERATOR(o2c_bit_or, o2c_a | o2c_b)
O2C_OPERATOR(o2c_bit_xor, o2c_a ^ o2c_b)
O2C_OPERATOR(o2c_nand, ~(o2c_a & o2c_b))
O2C_OPERATOR(o2c_and, o2c_a && o2c_b)
O2C_OPERATOR(o2c_or, o2c_a || o2c_b)
O2C_OPERATOR(o2c_replace, ((void)o2c_a, o2c_b))
#undef O2C_OPERATOR

/* nvcc registers a file's kernels in this constructor, which it defines after the user's. With a
   priority it runs first, so that a region in one of those finds its kernel. */
#if defined(__NVCC__) && !defined(__CUDACC_RDC__) && !defined(__clang__) && !defined(__NVCOMPILER) && __GNUC__ >= 9
#pragma nv_diagnostic push
#pragma nv_diag_suppress 114, 1674
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"
static void __sti____cudaRegisterAll(void) __attribute__((__constructor__(100), __used__));
#pragma GCC diagnostic pop
#pragma nv_diagnostic pop
#endif
