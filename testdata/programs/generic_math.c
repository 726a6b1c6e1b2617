/* The macros of tgmath.h pick a function by the types of their arguments. */
#include <float.h>
#include <tgmath.h>
#include "../cases/expect.h"

typedef float real;

static real length(real x, real y) { return sqrt(pow(x, (real)2) + fabs(y * y)); }

int main(void) {
  double got[4];
  int sizes[3];
#pragma omp target map(from: got, sizes)
  {
    const float third = 1.0f / 3;
    int exponent;
    got[0] = length(3, -4);
    got[1] = fmax(third, 0.0f) + fmin(floor(7), DBL_MAX);
    got[2] = frexp(24.0f, &exponent);
    got[3] = ldexp(third, exponent) + lround(2.5f);
    sizes[0] = sizeof sqrt(third);
    sizes[1] = sizeof sqrt(2);
    sizes[2] = sizeof pow(third, 2);
  }
  EXPECT(fabs(got[0] - 5) < 1e-5 && got[1] == 1.0f / 3 + 7.0 && got[2] == 0.75 && got[3] == 32.0f / 3 + 3);
  EXPECT(sizes[0] == sizeof(float) && sizes[1] == sizeof(double) && sizes[2] == sizeof(double));
}
