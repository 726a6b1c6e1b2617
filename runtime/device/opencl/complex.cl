// C's complex types and <complex.h>, for the real type T. The square root, the tangents and the
// inverse functions use Kahan's formulas, which keep a zero on its side of a branch cut.

//: complex<T>
typedef $T2 __attribute__((aligned(sizeof($T)))) $NAME;

//: direction<T>
// For an infinite value, a finite one that points the same way. NaNs count as zeros.
$T2 $NAME($T2 z) { return any(isinf(z)) ? copysign(select(($T2)0, ($T2)1, isinf(z)), z) : select(z, ($T2)0, isnan(z)); }

//: times<T>
$T2 $NAME($T2 z, $T2 w) { return ($T2)(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x); }

//: multiply<T>
// Annex G of C wants an infinity where the formula gives NaNs.
$T2 $NAME($T2 z, $T2 w) {
  const $T2 result = @times<$T>(z, w);
  if (!(result.x != result.x && result.y != result.y) || !any(isinf(z) | isinf(w))) return result;
  return @times<$T>(@direction<$T>(z), @direction<$T>(w)) * INFINITY;
}

//: conj<T>
$T2 $NAME($T2 z) { return ($T2)(z.x, -z.y); }

//: divide<T>
// Dividing through by the divisor's larger part keeps its square from overflowing.
$T2 $NAME($T2 z, $T2 w) {
  const bool wide = fabs(w.x) >= fabs(w.y);
  const $T ratio = wide ? w.y / w.x : w.x / w.y;
  const $T2 result = wide ? ($T2)(z.x + z.y * ratio, z.y - z.x * ratio) / (w.x + w.y * ratio)
                          : ($T2)(z.x * ratio + z.y, z.y * ratio - z.x) / (w.x * ratio + w.y);
  if (!all(isnan(result))) return result;
  if (all(w == 0)) return z * copysign(($T)INFINITY, w.x);
  const $T2 towards = @times<$T>(@direction<$T>(z), @direction<$T>(@conj<$T>(w)));
  if (any(isinf(z)) && all(isfinite(w))) return towards * INFINITY;
  return any(isinf(w)) && all(isfinite(z)) ? towards * 0 : result;
}

//: cabs<T>
$T $NAME($T2 z) { return hypot(z.x, z.y); }

//: carg<T>
$T $NAME($T2 z) { return atan2(z.y, z.x); }

//: cproj<T>
$T2 $NAME($T2 z) { return any(isinf(z)) ? ($T2)(INFINITY, copysign(($T)0, z.y)) : z; }

//: scaled<T>
// An exact zero stays one, whatever it is multiplied by.
$T $NAME($T factor, $T x) { return x == 0 ? x * copysign(($T)1, factor) : factor * x; }

//: cexp<T>
$T2 $NAME($T2 z) {
  if (isinf(z.x) && !isfinite(z.y)) return ($T2)(exp(z.x), z.x < 0 ? 0 : NAN);
  return ($T2)(exp(z.x) * cos(z.y), @scaled<$T>(exp(z.x), sin(z.y)));
}

//: clog<T>
// Near the unit circle the radius has already lost the digits that its logarithm consists of.
$T2 $NAME($T2 z) {
  const $T radius = hypot(z.x, z.y), large = fmax(fabs(z.x), fabs(z.y)), small = fmin(fabs(z.x), fabs(z.y));
  const bool near_one = radius > 0.7f && radius < 1.4f;
  return ($T2)(near_one ? log1p((large - 1) * (large + 1) + small * small) / 2 : log(radius), atan2(z.y, z.x));
}

//: cpow<T>
$T2 $NAME($T2 z, $T2 w) { return @cexp<$T>(@multiply<$T>(w, @clog<$T>(z))); }

//: csqrt<T>
$T2 $NAME($T2 z) {
  if (isinf(z.y)) return ($T2)(INFINITY, z.y);
  if (all(z == 0)) return ($T2)(0, z.y);
  // Scaled by a power of four, the sum below neither overflows nor loses digits.
  const $T scale = fmax(fabs(z.x), fabs(z.y)) > 1 ? 0.5f : 0x1p27f;
  const $T2 w = z * (scale * scale);
  const $T large = sqrt((fabs(w.x) + hypot(w.x, w.y)) / 2) / scale, small = fabs(z.y) / (2 * large);
  return z.x >= 0 ? ($T2)(large, copysign(small, z.y)) : ($T2)(small, copysign(large, z.y));
}

//: csinh<T>
$T2 $NAME($T2 z) { return ($T2)(sinh(z.x) * cos(z.y), @scaled<$T>(cosh(z.x), sin(z.y))); }

//: ccosh<T>
$T2 $NAME($T2 z) { return ($T2)(cosh(z.x) * cos(z.y), @scaled<$T>(sinh(z.x), sin(z.y))); }

//: ctanh<T>
$T2 $NAME($T2 z) {
  if (fabs(z.x) > 22) return ($T2)(copysign(($T)1, z.x), 4 * sin(z.y) * cos(z.y) * exp(-2 * fabs(z.x)));
  const $T tangent = tan(z.y), secant2 = 1 + tangent * tangent, s = sinh(z.x);
  return ($T2)(secant2 * cosh(z.x) * s, tangent) / (1 + secant2 * s * s);
}

//: casin<T>
$T2 $NAME($T2 z) {
  const $T2 a = @csqrt<$T>(($T2)(1 - z.x, -z.y)), b = @csqrt<$T>(($T2)(1 + z.x, z.y));
  return ($T2)(atan2(z.x, a.x * b.x - a.y * b.y), asinh(a.x * b.y - a.y * b.x));
}

//: cacos<T>
$T2 $NAME($T2 z) {
  const $T2 a = @csqrt<$T>(($T2)(1 - z.x, -z.y)), b = @csqrt<$T>(($T2)(1 + z.x, z.y));
  return ($T2)(2 * atan2(a.x, b.x), asinh(b.x * a.y - b.y * a.x));
}

//: cacosh<T>
$T2 $NAME($T2 z) {
  const $T2 a = @csqrt<$T>(($T2)(z.x - 1, z.y)), b = @csqrt<$T>(($T2)(z.x + 1, z.y));
  return ($T2)(asinh(a.x * b.x + a.y * b.y), 2 * atan2(a.y, b.x));
}

//: catanh<T>
$T2 $NAME($T2 z) {
  const $T x = fabs(z.x), gap = hypot(1 - x, z.y);
  return ($T2)(copysign(log1p(4 * (x / gap) / gap) / 4, z.x), atan2(2 * z.y, (1 - x) * (1 + x) - z.y * z.y) / 2);
}

//: csin<T>
$T2 $NAME($T2 z) { return @csinh<$T>(z.yx).yx; }

//: ctan<T>
$T2 $NAME($T2 z) { return @ctanh<$T>(z.yx).yx; }

//: casinh<T>
$T2 $NAME($T2 z) { return @casin<$T>(z.yx).yx; }

//: catan<T>
$T2 $NAME($T2 z) { return @catanh<$T>(z.yx).yx; }

//: ccos<T>
$T2 $NAME($T2 z) { return @ccosh<$T>(($T2)(-z.y, z.x)); }
