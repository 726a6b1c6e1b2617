// o2c_complex in a kernel, against the host's _Complex and its math library.
#include "helpers.h"

typedef o2c_complex<double> Complex;
static_assert(sizeof(Complex) == 16 && alignof(o2c_complex<float>) == 4, "C's layout");
static_assert(__is_trivial(Complex), "it can be __shared__");
static constexpr Complex constant = Complex(1, 2) * Complex(0, 1) + 1.0;
static_assert(constant.o2c_re == -1 && constant.o2c_im == 1, "it can initialise a static variable");

#define FUNCTIONS(each)                                                                                      \
  each(cproj) each(conj) each(cexp) each(clog) each(csqrt) each(csin) each(ccos) each(ctan) each(csinh)      \
  each(ccosh) each(ctanh) each(casin) each(cacos) each(catan) each(casinh) each(cacosh) each(catanh)
#define OPERATIONS(each) each(z + w) each(z - w) each(z * w) each(z / w) each(x - w) each(z * x) each(z / x) each(x / w)

// Under other names, since C++ has no <complex.h> of C's.
#define DECLARE(name) extern "C" _Complex double host_##name(_Complex double) __asm__(#name);
FUNCTIONS(DECLARE)
extern "C" _Complex double host_cpow(_Complex double, _Complex double) __asm__("cpow");

#define NAME(name) #name,
static const char *const names[] = {OPERATIONS(NAME) FUNCTIONS(NAME) "cpow", "cabs, carg"};
enum { results = sizeof names / sizeof *names, operations = 8 };

template <class T> static __global__ void evaluate(o2c_complex<T> z, o2c_complex<T> w, o2c_complex<T> *out) {
  const T x = o2c_creal(z);
#define OPERATION(expression) *out++ = expression;
#define ON_DEVICE(name) *out++ = o2c_##name(z);
  OPERATIONS(OPERATION)
  FUNCTIONS(ON_DEVICE)
  *out++ = o2c_cpow(z, w);
  *out++ = {o2c_cabs(z), o2c_carg(z)};
}

static bool is_close(double got, double wanted, double tolerance) {
  return got == wanted || (got != got && wanted != wanted) || fabs(got - wanted) <= tolerance;
}

// Compares the first `count` results.
template <class T> static void compare(o2c_complex<T> first, o2c_complex<T> second, int count, double precision) {
  static o2c_complex<T> *device = fresh<o2c_complex<T>>(results);
  RUN(evaluate<T>, 1, 1, first, second, device);
  const _Complex double z = {first.o2c_re, first.o2c_im}, w = {second.o2c_re, second.o2c_im};
  const double x = first.o2c_re;
  _Complex double wanted[results], *out = wanted;
#define ON_HOST(name) *out++ = host_##name(z);
  OPERATIONS(OPERATION)
  FUNCTIONS(ON_HOST)
  *out++ = host_cpow(z, w);
  __real__ *out = hypot(x, __imag__ z), __imag__ *out = atan2(__imag__ z, x);
  for (int i = 0; i < count; i++) {
    const Complex got = get(device + i);
    const double re = (T) __real__ wanted[i], im = (T) __imag__ wanted[i];
    const double size = fmax(fabs(re) < HUGE_VAL ? fabs(re) : 0, fabs(im) < HUGE_VAL ? fabs(im) : 0);
    if (is_close(got.o2c_re, re, size * precision) && is_close(got.o2c_im, im, size * precision)) continue;
    printf("%s of (%g, %g), (%g, %g) is (%.17g, %.17g), not (%.17g, %.17g)\n", names[i], x, __imag__ z, __real__ w,
           __imag__ w, got.o2c_re, got.o2c_im, re, im);
    exit(3);
  }
}

static __global__ void conversions() {
  __shared__ Complex z;
  z = 2;
  z += Complex(1, 4), z -= 1.0, z *= Complex(0, 1), z /= 2.0;
  CHECK(z == Complex(-2, 1) && z != -2.0 && -z == Complex(2, -1) && +z == z && 3.0 == Complex(3));
  const o2c_complex<float> narrow = z;
  CHECK(o2c_cimag(narrow) == 1 && (int)narrow == -2 && (double)z == -2 && (Complex)narrow == z);
  CHECK((bool)Complex(0, 1) && !Complex(0) && Complex(true) == 1.0);
}

int main() {
  RUN(conversions, 1, 1);
  const double parts[] = {0.0, -0.0, 1e-9, -0.3, 0.5, 1, -1, 1.0000001, 2.5, -7, 30, -30};
  for (double re : parts)
    for (double im : parts) {
      compare<double>({re, im}, {0.75, -1.5}, results, 1e-14);
      compare<float>({re, im}, {-2, 0.5}, results, 1e-6);
    }
  const double extremes[] = {0, -2, HUGE_VAL, -HUGE_VAL, nan("")};
  for (double a : extremes)
    for (double b : extremes)
      for (double c : extremes)
        for (double d : extremes) compare<double>({a, b}, {c, d}, operations, 1e-14);
  EXPECT(Complex(1e300, 1e300) / Complex(1e300, -1e300) == Complex(0, 1));
  EXPECT(o2c_csqrt(Complex(-HUGE_VAL, 1)) == Complex(0, HUGE_VAL) && o2c_cexp(Complex(1000)) == HUGE_VAL);
}
