/* Complex arithmetic with mixed operands, once on each side. */
#include <complex.h>
#include "../cases/expect.h"

typedef float complex sample;
struct wave { double complex amplitude; int order; };

static int check(struct wave wave, sample small) {
  double complex z = wave.amplitude * I + 2, list[2] = {1, CMPLX(0, wave.order)};
  double real = z;
  z += small;
  z = z * wave.order / 2.0f - small * list[1];
  __imag__ z += 1;
  int failed = real != -2 || creal(z) != 1 || cimag(z) != 3;
  failed |= (cabs(wave.amplitude) != 5 || conjf(small) != 1 - I || ~list[1] != -2 * I) << 1;
  failed |= (cabs(cexp(0) - 1) > 1e-12 || (wave.order ? z : 0) != z || !z) << 2;
  small += wave.amplitude;
  small *= 1e-40;
  small /= CMPLX(1e-40, 0);
  failed |= (cabsf(small - (4 + 5 * I)) > 1e-3) << 3;
  return failed;
}

int main(void) {
  struct wave wave = {3 + 4 * I, 2};
  sample small = 1 + I;
  int failed = -1;
#pragma omp target map(from: failed)
  failed = check(wave, small);
  EXPECT(failed == 0);
  EXPECT(check(wave, small) == 0);
}
