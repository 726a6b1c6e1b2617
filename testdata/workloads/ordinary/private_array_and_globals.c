/* A column solver with a private work array and coefficients in `declare target` variables, and a triangular nest.
   The size is the number of columns, each of 64 levels. The covariance takes its samples from their start. */
#include "parts.h"

#pragma omp declare target
int levels = 64;
double diagonal = 4;
#pragma omp end declare target

static void thomas(int n, double *x) {
#pragma omp target teams distribute parallel for
  for (int c = 0; c < n; c++) {
    double w[128];
    w[0] = 1 / diagonal;
    x[c] *= w[0];
    for (int k = 1; k < levels; k++) {
      w[k] = 1 / (diagonal - w[k - 1]);
      x[k * n + c] = (x[k * n + c] - x[(k - 1) * n + c]) * w[k];
    }
    for (int k = levels - 2; k >= 0; k--) x[k * n + c] -= w[k] * x[(k + 1) * n + c];
  }
}

static void covariance(int m, int n, const double *x, double *s) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < m; i++)
    for (int j = i; j < m; j++) {
      double t = 0;
      for (int k = 0; k < n; k++) t += x[k * m + i] * x[k * m + j];
      s[i * m + j] = s[j * m + i] = t;
    }
}

static void run(int n) {
  int m = 8 * (int)cbrt(n + 0.5), terms = n < 8 ? m : 2 * m;
  double *x = sample_doubles(n * 64, 0), *s = sample_doubles(m * m, 0), t = 0;
#pragma omp target data map(tofrom: x[:n*64]) map(from: s[:m*m])
  {
    PART("thomas", thomas(n, x));
    PART("covariance", covariance(m, terms, x, s));
  }
  for (int i = n; i < 63 * n; i++) expect(1 + x[i - n] + 4 * x[i] + x[i + n], 1 + sample(i));
  for (int k = 0; k < terms; k++) t += x[k * m + 3] * x[k * m + 7];
  expect(s[7 * m + 3], t);
}

int main(int argc, char **argv) {
  return run_parts("private_array_and_globals", run, argc, argv, 128, 2048, 1 << 20);
}
