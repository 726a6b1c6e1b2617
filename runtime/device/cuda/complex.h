/* C's `T _Complex`, which device compilers lack, with its layout and its arithmetic. */
#pragma once
#include "device/cuda/base.h"

#define O2C_ANYWHERE __host__ __device__ inline

template <class o2c_t> struct o2c_complex;

static O2C_ANYWHERE bool o2c_is_infinite(double o2c_x) { return fabs(o2c_x) == HUGE_VAL; }

/* Valid as a type only where U converts to T without a cast, which no o2c_complex does. */
template <class o2c_t> __host__ __device__ int o2c_takes(o2c_t);
template <class o2c_t, class o2c_u> using o2c_if_real = decltype(o2c_takes<o2c_t>(o2c_u()));

template <class o2c_t> struct o2c_complex {
  o2c_t o2c_re, o2c_im;

  o2c_complex() = default;
  template <class o2c_u, o2c_if_real<o2c_t, o2c_u> = 0>
  O2C_ANYWHERE constexpr o2c_complex(o2c_u o2c_real) : o2c_re((o2c_t)o2c_real), o2c_im(0) {}
  template <class o2c_u, class o2c_v>
  O2C_ANYWHERE constexpr o2c_complex(o2c_u o2c_real, o2c_v o2c_imaginary) : o2c_re((o2c_t)o2c_real), o2c_im((o2c_t)o2c_imaginary) {}
  template <class o2c_u>
  O2C_ANYWHERE constexpr o2c_complex(const o2c_complex<o2c_u> &o2c_z) : o2c_re((o2c_t)o2c_z.o2c_re), o2c_im((o2c_t)o2c_z.o2c_im) {}

  O2C_ANYWHERE constexpr explicit operator bool() const { return o2c_re != 0 || o2c_im != 0; }
  template <class o2c_u, o2c_if_real<o2c_t, o2c_u> = 0> O2C_ANYWHERE constexpr explicit operator o2c_u() const { return (o2c_u)o2c_re; }

  /* As in C, a real operand has no imaginary part, not one of zero: that keeps signs and infinities. */
#define O2C_FRIEND friend O2C_ANYWHERE constexpr o2c_complex
  O2C_FRIEND operator+(o2c_complex o2c_z) { return o2c_z; }
  O2C_FRIEND operator-(o2c_complex o2c_z) { return {-o2c_z.o2c_re, -o2c_z.o2c_im}; }
  O2C_FRIEND operator+(o2c_complex o2c_z, o2c_complex o2c_w) { return {o2c_z.o2c_re + o2c_w.o2c_re, o2c_z.o2c_im + o2c_w.o2c_im}; }
  O2C_FRIEND operator+(o2c_complex o2c_z, o2c_t o2c_x) { return {o2c_z.o2c_re + o2c_x, o2c_z.o2c_im}; }
  O2C_FRIEND operator+(o2c_t o2c_x, o2c_complex o2c_z) { return {o2c_x + o2c_z.o2c_re, o2c_z.o2c_im}; }
  O2C_FRIEND operator-(o2c_complex o2c_z, o2c_complex o2c_w) { return {o2c_z.o2c_re - o2c_w.o2c_re, o2c_z.o2c_im - o2c_w.o2c_im}; }
  O2C_FRIEND operator-(o2c_complex o2c_z, o2c_t o2c_x) { return {o2c_z.o2c_re - o2c_x, o2c_z.o2c_im}; }
  O2C_FRIEND operator-(o2c_t o2c_x, o2c_complex o2c_z) { return {o2c_x - o2c_z.o2c_re, -o2c_z.o2c_im}; }
  O2C_FRIEND operator*(o2c_complex o2c_z, o2c_complex o2c_w) { return o2c_mended(o2c_times(o2c_z, o2c_w), o2c_z, o2c_w); }
  O2C_FRIEND operator*(o2c_complex o2c_z, o2c_t o2c_x) { return {o2c_z.o2c_re * o2c_x, o2c_z.o2c_im * o2c_x}; }
  O2C_FRIEND operator*(o2c_t o2c_x, o2c_complex o2c_z) { return {o2c_x * o2c_z.o2c_re, o2c_x * o2c_z.o2c_im}; }
  O2C_FRIEND operator/(o2c_complex o2c_z, o2c_t o2c_x) { return {o2c_z.o2c_re / o2c_x, o2c_z.o2c_im / o2c_x}; }
#undef O2C_FRIEND
  friend O2C_ANYWHERE o2c_complex operator/(o2c_complex o2c_z, o2c_complex o2c_w) { return o2c_complex<double>::o2c_quotient(o2c_z, o2c_w); }
  friend O2C_ANYWHERE o2c_complex operator/(o2c_t o2c_x, o2c_complex o2c_z) { return o2c_complex(o2c_x) / o2c_z; }
  friend O2C_ANYWHERE constexpr bool operator==(o2c_complex o2c_z, o2c_complex o2c_w) { return o2c_z.o2c_re == o2c_w.o2c_re && o2c_z.o2c_im == o2c_w.o2c_im; }
  friend O2C_ANYWHERE constexpr bool operator!=(o2c_complex o2c_z, o2c_complex o2c_w) { return !(o2c_z == o2c_w); }

  /* The operation is done in the wider of the two precisions. */
#define O2C_UPDATE(o2c_assign, o2c_op)                                                                      \
  template <class o2c_u> O2C_ANYWHERE o2c_complex &operator o2c_assign(o2c_complex<o2c_u> o2c_w) {          \
    using o2c_wide = o2c_complex<decltype(o2c_re + o2c_w.o2c_re)>;                                          \
    return *this = o2c_wide(*this) o2c_op o2c_wide(o2c_w);                                                  \
  }                                                                                                         \
  template <class o2c_u> O2C_ANYWHERE o2c_complex &operator o2c_assign(o2c_u o2c_x) {                       \
    return *this = o2c_complex<decltype(o2c_re + o2c_x)>(*this) o2c_op o2c_x;                               \
  }
  O2C_UPDATE(+=, +)
  O2C_UPDATE(-=, -)
  O2C_UPDATE(*=, *)
  O2C_UPDATE(/=, /)
#undef O2C_UPDATE

  /* ---- How products and quotients are made. Annex G of C wants infinities where the formulas give NaNs. ---- */

  O2C_ANYWHERE constexpr bool o2c_is_nan() const { return o2c_re != o2c_re && o2c_im != o2c_im; }
  O2C_ANYWHERE bool o2c_has_infinity() const { return o2c_is_infinite(o2c_re) || o2c_is_infinite(o2c_im); }

  /* For an infinite value, a finite one that points the same way. NaNs count as zeros. */
  O2C_ANYWHERE o2c_complex o2c_direction() const {
    if (!o2c_has_infinity()) return {o2c_re == o2c_re ? o2c_re : 0, o2c_im == o2c_im ? o2c_im : 0};
    return {copysign(o2c_is_infinite(o2c_re) ? 1.0 : 0.0, (double)o2c_re), copysign(o2c_is_infinite(o2c_im) ? 1.0 : 0.0, (double)o2c_im)};
  }

  static O2C_ANYWHERE constexpr o2c_complex o2c_times(o2c_complex o2c_z, o2c_complex o2c_w) {
    return {o2c_z.o2c_re * o2c_w.o2c_re - o2c_z.o2c_im * o2c_w.o2c_im, o2c_z.o2c_re * o2c_w.o2c_im + o2c_z.o2c_im * o2c_w.o2c_re};
  }

  static O2C_ANYWHERE constexpr o2c_complex o2c_mended(o2c_complex o2c_result, o2c_complex o2c_z, o2c_complex o2c_w) {
    return o2c_result.o2c_is_nan() && (o2c_z.o2c_has_infinity() || o2c_w.o2c_has_infinity())
               ? o2c_times(o2c_z.o2c_direction(), o2c_w.o2c_direction()) * (o2c_t)HUGE_VAL
               : o2c_result;
  }

  /* Only for double. Dividing through by the divisor's larger part keeps its square from overflowing. */
  static O2C_ANYWHERE o2c_complex o2c_quotient(o2c_complex o2c_z, o2c_complex o2c_w) {
    const bool o2c_wide = fabs(o2c_w.o2c_re) >= fabs(o2c_w.o2c_im);
    const o2c_t o2c_ratio = o2c_wide ? o2c_w.o2c_im / o2c_w.o2c_re : o2c_w.o2c_re / o2c_w.o2c_im;
    const o2c_complex o2c_result =
        o2c_wide ? o2c_complex(o2c_z.o2c_re + o2c_z.o2c_im * o2c_ratio, o2c_z.o2c_im - o2c_z.o2c_re * o2c_ratio) / (o2c_w.o2c_re + o2c_w.o2c_im * o2c_ratio)
              : o2c_complex(o2c_z.o2c_re * o2c_ratio + o2c_z.o2c_im, o2c_z.o2c_im * o2c_ratio - o2c_z.o2c_re) / (o2c_w.o2c_re * o2c_ratio + o2c_w.o2c_im);
    if (!o2c_result.o2c_is_nan()) return o2c_result;
    if (!o2c_w) return o2c_z * copysign(HUGE_VAL, o2c_w.o2c_re);
    const o2c_complex o2c_towards = o2c_times(o2c_z.o2c_direction(), o2c_complex(o2c_w.o2c_re, -o2c_w.o2c_im).o2c_direction());
    if (o2c_z.o2c_has_infinity() && o2c_w.o2c_is_finite()) return o2c_towards * HUGE_VAL;
    return o2c_w.o2c_has_infinity() && o2c_z.o2c_is_finite() ? o2c_towards * 0.0 : o2c_result;
  }

  O2C_ANYWHERE bool o2c_is_finite() const { return fabs(o2c_re) < HUGE_VAL && fabs(o2c_im) < HUGE_VAL; }
};
