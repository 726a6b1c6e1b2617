/* <complex.h>. Both precisions compute in double. The square root, the tangents and the inverse
   functions use Kahan's formulas, which put the sign of a zero on the right side of a branch cut. */
#pragma once
#include "device/cuda/complex.h"

template <class o2c_t> static O2C_ANYWHERE o2c_t o2c_creal(o2c_complex<o2c_t> o2c_z) { return o2c_z.o2c_re; }
template <class o2c_t> static O2C_ANYWHERE o2c_t o2c_cimag(o2c_complex<o2c_t> o2c_z) { return o2c_z.o2c_im; }
template <class o2c_t> static O2C_ANYWHERE o2c_t o2c_cabs(o2c_complex<o2c_t> o2c_z) { return hypot(o2c_z.o2c_re, o2c_z.o2c_im); }
template <class o2c_t> static O2C_ANYWHERE o2c_t o2c_carg(o2c_complex<o2c_t> o2c_z) { return atan2(o2c_z.o2c_im, o2c_z.o2c_re); }
template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_conj(o2c_complex<o2c_t> o2c_z) { return {o2c_z.o2c_re, -o2c_z.o2c_im}; }

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_cproj(o2c_complex<o2c_t> o2c_z) {
  return o2c_z.o2c_has_infinity() ? o2c_complex<o2c_t>(HUGE_VAL, copysign(0.0, (double)o2c_z.o2c_im)) : o2c_z;
}

/* An exact zero stays one, whatever it is multiplied by. */
static O2C_ANYWHERE double o2c_scaled(double o2c_factor, double o2c_x) { return o2c_x == 0 ? o2c_x * copysign(1.0, o2c_factor) : o2c_factor * o2c_x; }

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_cexp(o2c_complex<o2c_t> o2c_z) {
  const double o2c_x = o2c_z.o2c_re, o2c_y = o2c_z.o2c_im;
  if (o2c_is_infinite(o2c_x) && !(fabs(o2c_y) < HUGE_VAL)) return {exp(o2c_x), o2c_x < 0 ? 0 : o2c_y - o2c_y};
  return {exp(o2c_x) * cos(o2c_y), o2c_scaled(exp(o2c_x), sin(o2c_y))};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_clog(o2c_complex<o2c_t> o2c_z) {
  const double o2c_x = o2c_z.o2c_re, o2c_y = o2c_z.o2c_im, o2c_radius = hypot(o2c_x, o2c_y);
  const double o2c_large = fmax(fabs(o2c_x), fabs(o2c_y)), o2c_small = fmin(fabs(o2c_x), fabs(o2c_y));
  /* Near the unit circle the radius has already lost the digits that its logarithm consists of. */
  const bool o2c_near_one = o2c_radius > 0.7 && o2c_radius < 1.4;
  return {o2c_near_one ? log1p((o2c_large - 1) * (o2c_large + 1) + o2c_small * o2c_small) / 2 : log(o2c_radius), atan2(o2c_y, o2c_x)};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_cpow(o2c_complex<o2c_t> o2c_z, o2c_complex<o2c_t> o2c_w) {
  return o2c_cexp(o2c_complex<double>(o2c_w) * o2c_clog(o2c_complex<double>(o2c_z)));
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_csqrt(o2c_complex<o2c_t> o2c_z) {
  const double o2c_x = o2c_z.o2c_re, o2c_y = o2c_z.o2c_im;
  if (o2c_is_infinite(o2c_y)) return {HUGE_VAL, o2c_y};
  if (!o2c_z) return {0, o2c_y};
  /* Scaled by a power of four, the sum below neither overflows nor loses digits. */
  const double o2c_scale = fmax(fabs(o2c_x), fabs(o2c_y)) > 1 ? 0.5 : 134217728.0;
  const double o2c_a = fabs(o2c_x) * o2c_scale * o2c_scale, o2c_b = o2c_y * o2c_scale * o2c_scale;
  const double o2c_large = sqrt((o2c_a + hypot(o2c_a, o2c_b)) / 2) / o2c_scale, o2c_small = fabs(o2c_y) / (2 * o2c_large);
  return o2c_x >= 0 ? o2c_complex<o2c_t>(o2c_large, copysign(o2c_small, o2c_y)) : o2c_complex<o2c_t>(o2c_small, copysign(o2c_large, o2c_y));
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_csinh(o2c_complex<o2c_t> o2c_z) {
  const double o2c_x = o2c_z.o2c_re, o2c_y = o2c_z.o2c_im;
  return {sinh(o2c_x) * cos(o2c_y), o2c_scaled(cosh(o2c_x), sin(o2c_y))};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_ccosh(o2c_complex<o2c_t> o2c_z) {
  const double o2c_x = o2c_z.o2c_re, o2c_y = o2c_z.o2c_im;
  return {cosh(o2c_x) * cos(o2c_y), o2c_scaled(sinh(o2c_x), sin(o2c_y))};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_ctanh(o2c_complex<o2c_t> o2c_z) {
  const double o2c_x = o2c_z.o2c_re, o2c_y = o2c_z.o2c_im;
  if (fabs(o2c_x) > 22) return {copysign(1.0, o2c_x), 4 * sin(o2c_y) * cos(o2c_y) * exp(-2 * fabs(o2c_x))};
  const double o2c_tangent = tan(o2c_y), o2c_secant2 = 1 + o2c_tangent * o2c_tangent, o2c_s = sinh(o2c_x), o2c_divisor = 1 + o2c_secant2 * o2c_s * o2c_s;
  return {o2c_secant2 * cosh(o2c_x) * o2c_s / o2c_divisor, o2c_tangent / o2c_divisor};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_casin(o2c_complex<o2c_t> o2c_z) {
  const o2c_complex<double> o2c_w = o2c_z, o2c_a = o2c_csqrt(1.0 - o2c_w), o2c_b = o2c_csqrt(1.0 + o2c_w);
  return {atan2(o2c_w.o2c_re, o2c_a.o2c_re * o2c_b.o2c_re - o2c_a.o2c_im * o2c_b.o2c_im), asinh(o2c_a.o2c_re * o2c_b.o2c_im - o2c_a.o2c_im * o2c_b.o2c_re)};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_cacos(o2c_complex<o2c_t> o2c_z) {
  const o2c_complex<double> o2c_w = o2c_z, o2c_a = o2c_csqrt(1.0 - o2c_w), o2c_b = o2c_csqrt(1.0 + o2c_w);
  return {2 * atan2(o2c_a.o2c_re, o2c_b.o2c_re), asinh(o2c_b.o2c_re * o2c_a.o2c_im - o2c_b.o2c_im * o2c_a.o2c_re)};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_cacosh(o2c_complex<o2c_t> o2c_z) {
  const o2c_complex<double> o2c_w = o2c_z, o2c_a = o2c_csqrt(o2c_w - 1.0), o2c_b = o2c_csqrt(o2c_w + 1.0);
  return {asinh(o2c_a.o2c_re * o2c_b.o2c_re + o2c_a.o2c_im * o2c_b.o2c_im), 2 * atan2(o2c_a.o2c_im, o2c_b.o2c_re)};
}

template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_catanh(o2c_complex<o2c_t> o2c_z) {
  const double o2c_x = fabs((double)o2c_z.o2c_re), o2c_y = o2c_z.o2c_im, o2c_gap = hypot(1 - o2c_x, o2c_y);
  return {copysign(log1p(4 * (o2c_x / o2c_gap) / o2c_gap) / 4, (double)o2c_z.o2c_re), atan2(2 * o2c_y, (1 - o2c_x) * (1 + o2c_x) - o2c_y * o2c_y) / 2};
}

/* An odd function and its hyperbolic twin differ by a reflection in the diagonal. */
template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_mirror(o2c_complex<o2c_t> o2c_z) { return {o2c_z.o2c_im, o2c_z.o2c_re}; }
template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_csin(o2c_complex<o2c_t> o2c_z) { return o2c_mirror(o2c_csinh(o2c_mirror(o2c_z))); }
template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_ctan(o2c_complex<o2c_t> o2c_z) { return o2c_mirror(o2c_ctanh(o2c_mirror(o2c_z))); }
template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_casinh(o2c_complex<o2c_t> o2c_z) { return o2c_mirror(o2c_casin(o2c_mirror(o2c_z))); }
template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_catan(o2c_complex<o2c_t> o2c_z) { return o2c_mirror(o2c_catanh(o2c_mirror(o2c_z))); }
template <class o2c_t> static O2C_ANYWHERE o2c_complex<o2c_t> o2c_ccos(o2c_complex<o2c_t> o2c_z) { return o2c_ccosh(o2c_mirror(o2c_conj(o2c_z))); }
