// What CUDA and HIP add to the math library. The rest of it is the host's.
#pragma once
#include "language.h"

static inline int __popc(unsigned o2c_x) { return __builtin_popcount(o2c_x); }
static inline int __popcll(unsigned long long o2c_x) { return __builtin_popcountll(o2c_x); }
static inline int __clz(int o2c_x) { return o2c_x ? __builtin_clz(o2c_x) : 32; }
static inline int __clzll(long long o2c_x) { return o2c_x ? __builtin_clzll(o2c_x) : 64; }
static inline int __ffs(int o2c_x) { return __builtin_ffs(o2c_x); }
static inline int __ffsll(long long o2c_x) { return __builtin_ffsll(o2c_x); }
static inline unsigned __umulhi(unsigned o2c_x, unsigned o2c_y) { return (unsigned)((o2c_emu_bits)o2c_x * o2c_y >> 32); }

static inline int __float_as_int(float o2c_x) { return o2c_emu_cast<int>(o2c_x); }
static inline unsigned __float_as_uint(float o2c_x) { return o2c_emu_cast<unsigned>(o2c_x); }
static inline float __int_as_float(int o2c_x) { return o2c_emu_cast<float>(o2c_x); }
static inline float __uint_as_float(unsigned o2c_x) { return o2c_emu_cast<float>(o2c_x); }
static inline long long __double_as_longlong(double o2c_x) { return o2c_emu_cast<long long>(o2c_x); }
static inline double __longlong_as_double(long long o2c_x) { return o2c_emu_cast<double>(o2c_x); }

static inline float rsqrtf(float o2c_x) noexcept { return 1 / sqrtf(o2c_x); }
static inline double rsqrt(double o2c_x) noexcept { return 1 / sqrt(o2c_x); }
static inline float __fdividef(float o2c_x, float o2c_y) { return o2c_x / o2c_y; }
static inline float __fmaf_rn(float o2c_x, float o2c_y, float o2c_z) { return fmaf(o2c_x, o2c_y, o2c_z); }
static inline double __fma_rn(double o2c_x, double o2c_y, double o2c_z) { return fma(o2c_x, o2c_y, o2c_z); }

template <class o2c_left, class o2c_right>
static inline auto min(o2c_left o2c_x, o2c_right o2c_y) -> decltype(o2c_x + o2c_y) {
  const decltype(o2c_x + o2c_y) o2c_a = o2c_x, o2c_b = o2c_y;
  return o2c_b < o2c_a || o2c_a != o2c_a ? o2c_b : o2c_a;
}
template <class o2c_left, class o2c_right>
static inline auto max(o2c_left o2c_x, o2c_right o2c_y) -> decltype(o2c_x + o2c_y) {
  const decltype(o2c_x + o2c_y) o2c_a = o2c_x, o2c_b = o2c_y;
  return o2c_b > o2c_a || o2c_a != o2c_a ? o2c_b : o2c_a;
}

template <class o2c_type> static O2C_EMU_INLINE o2c_type __ldg(const o2c_type *o2c_address) { return *o2c_address; }
// The emulated clock runs at 1 GHz.
static inline long long clock64() { return (long long)o2c_emu_nanoseconds(); }
