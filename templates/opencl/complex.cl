{#-
C's complex types and <complex.h>, for the real type `ty`. The square root, the tangents and the
inverse functions use Kahan's formulas, which keep a zero on its side of a branch cut.
-#}
{%- match (helper, arguments) %}

{% when ("complex", [ty]) %}
typedef {{ ty }}2 __attribute__((aligned(sizeof({{ ty }})))) {{ name }};

{% when ("direction", [ty]) %}
// For an infinite value, a finite one that points the same way. NaNs count as zeros.
{{ ty }}2 {{ name }}({{ ty }}2 z) { return any(isinf(z)) ? copysign(select(({{ ty }}2)0, ({{ ty }}2)1, isinf(z)), z) : select(z, ({{ ty }}2)0, isnan(z)); }

{% when ("times", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z, {{ ty }}2 w) { return ({{ ty }}2)(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x); }

{% when ("multiply", [ty]) %}
// Annex G of C wants an infinity where the formula gives NaNs.
{{ ty }}2 {{ name }}({{ ty }}2 z, {{ ty }}2 w) {
  const {{ ty }}2 result = {{ self.needs("times").of(ty) }}(z, w);
  if (!(result.x != result.x && result.y != result.y) || !any(isinf(z) | isinf(w))) return result;
  return {{ self.needs("times").of(ty) }}({{ self.needs("direction").of(ty) }}(z), {{ self.needs("direction").of(ty) }}(w)) * INFINITY;
}

{% when ("conj", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return ({{ ty }}2)(z.x, -z.y); }

{% when ("divide", [ty]) %}
// Dividing through by the divisor's larger part keeps its square from overflowing.
{{ ty }}2 {{ name }}({{ ty }}2 z, {{ ty }}2 w) {
  const bool wide = fabs(w.x) >= fabs(w.y);
  const {{ ty }} ratio = wide ? w.y / w.x : w.x / w.y;
  const {{ ty }}2 result = wide ? ({{ ty }}2)(z.x + z.y * ratio, z.y - z.x * ratio) / (w.x + w.y * ratio)
                          : ({{ ty }}2)(z.x * ratio + z.y, z.y * ratio - z.x) / (w.x * ratio + w.y);
  if (!all(isnan(result))) return result;
  if (all(w == 0)) return z * copysign(({{ ty }})INFINITY, w.x);
  const {{ ty }}2 towards = {{ self.needs("times").of(ty) }}({{ self.needs("direction").of(ty) }}(z), {{ self.needs("direction").of(ty) }}({{ self.needs("conj").of(ty) }}(w)));
  if (any(isinf(z)) && all(isfinite(w))) return towards * INFINITY;
  return any(isinf(w)) && all(isfinite(z)) ? towards * 0 : result;
}

{% when ("cabs", [ty]) %}
{{ ty }} {{ name }}({{ ty }}2 z) { return hypot(z.x, z.y); }

{% when ("carg", [ty]) %}
{{ ty }} {{ name }}({{ ty }}2 z) { return atan2(z.y, z.x); }

{% when ("cproj", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return any(isinf(z)) ? ({{ ty }}2)(INFINITY, copysign(({{ ty }})0, z.y)) : z; }

{% when ("scaled", [ty]) %}
// An exact zero stays one, whatever it is multiplied by.
{{ ty }} {{ name }}({{ ty }} factor, {{ ty }} x) { return x == 0 ? x * copysign(({{ ty }})1, factor) : factor * x; }

{% when ("cexp", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  if (isinf(z.x) && !isfinite(z.y)) return ({{ ty }}2)(exp(z.x), z.x < 0 ? 0 : NAN);
  return ({{ ty }}2)(exp(z.x) * cos(z.y), {{ self.needs("scaled").of(ty) }}(exp(z.x), sin(z.y)));
}

{% when ("clog", [ty]) %}
// Near the unit circle the radius has already lost the digits that its logarithm consists of.
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  const {{ ty }} radius = hypot(z.x, z.y), large = fmax(fabs(z.x), fabs(z.y)), small = fmin(fabs(z.x), fabs(z.y));
  const bool near_one = radius > 0.7f && radius < 1.4f;
  return ({{ ty }}2)(near_one ? log1p((large - 1) * (large + 1) + small * small) / 2 : log(radius), atan2(z.y, z.x));
}

{% when ("cpow", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z, {{ ty }}2 w) { return {{ self.needs("cexp").of(ty) }}({{ self.needs("multiply").of(ty) }}(w, {{ self.needs("clog").of(ty) }}(z))); }

{% when ("csqrt", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  if (isinf(z.y)) return ({{ ty }}2)(INFINITY, z.y);
  if (all(z == 0)) return ({{ ty }}2)(0, z.y);
  // Scaled by a power of four, the sum below neither overflows nor loses digits.
  const {{ ty }} scale = fmax(fabs(z.x), fabs(z.y)) > 1 ? 0.5f : 0x1p27f;
  const {{ ty }}2 w = z * (scale * scale);
  const {{ ty }} large = sqrt((fabs(w.x) + hypot(w.x, w.y)) / 2) / scale, small = fabs(z.y) / (2 * large);
  return z.x >= 0 ? ({{ ty }}2)(large, copysign(small, z.y)) : ({{ ty }}2)(small, copysign(large, z.y));
}

{% when ("csinh", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return ({{ ty }}2)(sinh(z.x) * cos(z.y), {{ self.needs("scaled").of(ty) }}(cosh(z.x), sin(z.y))); }

{% when ("ccosh", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return ({{ ty }}2)(cosh(z.x) * cos(z.y), {{ self.needs("scaled").of(ty) }}(sinh(z.x), sin(z.y))); }

{% when ("ctanh", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  if (fabs(z.x) > 22) return ({{ ty }}2)(copysign(({{ ty }})1, z.x), 4 * sin(z.y) * cos(z.y) * exp(-2 * fabs(z.x)));
  const {{ ty }} tangent = tan(z.y), secant2 = 1 + tangent * tangent, s = sinh(z.x);
  return ({{ ty }}2)(secant2 * cosh(z.x) * s, tangent) / (1 + secant2 * s * s);
}

{% when ("casin", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  const {{ ty }}2 a = {{ self.needs("csqrt").of(ty) }}(({{ ty }}2)(1 - z.x, -z.y)), b = {{ self.needs("csqrt").of(ty) }}(({{ ty }}2)(1 + z.x, z.y));
  return ({{ ty }}2)(atan2(z.x, a.x * b.x - a.y * b.y), asinh(a.x * b.y - a.y * b.x));
}

{% when ("cacos", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  const {{ ty }}2 a = {{ self.needs("csqrt").of(ty) }}(({{ ty }}2)(1 - z.x, -z.y)), b = {{ self.needs("csqrt").of(ty) }}(({{ ty }}2)(1 + z.x, z.y));
  return ({{ ty }}2)(2 * atan2(a.x, b.x), asinh(b.x * a.y - b.y * a.x));
}

{% when ("cacosh", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  const {{ ty }}2 a = {{ self.needs("csqrt").of(ty) }}(({{ ty }}2)(z.x - 1, z.y)), b = {{ self.needs("csqrt").of(ty) }}(({{ ty }}2)(z.x + 1, z.y));
  return ({{ ty }}2)(asinh(a.x * b.x + a.y * b.y), 2 * atan2(a.y, b.x));
}

{% when ("catanh", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) {
  const {{ ty }} x = fabs(z.x), gap = hypot(1 - x, z.y);
  return ({{ ty }}2)(copysign(log1p(4 * (x / gap) / gap) / 4, z.x), atan2(2 * z.y, (1 - x) * (1 + x) - z.y * z.y) / 2);
}

{% when ("csin", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return {{ self.needs("csinh").of(ty) }}(z.yx).yx; }

{% when ("ctan", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return {{ self.needs("ctanh").of(ty) }}(z.yx).yx; }

{% when ("casinh", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return {{ self.needs("casin").of(ty) }}(z.yx).yx; }

{% when ("catan", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return {{ self.needs("catanh").of(ty) }}(z.yx).yx; }

{% when ("ccos", [ty]) %}
{{ ty }}2 {{ name }}({{ ty }}2 z) { return {{ self.needs("ccosh").of(ty) }}(({{ ty }}2)(-z.y, z.x)); }

{% else %}
{% endmatch %}
