/* DGEMM: a product in double precision, scaled and added to its old value. */
#include "parts.h"

static void dgemm(int n, double alpha, const double *a, const double *b, double beta, double *c) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = alpha * s + beta * c[i * n + j];
    }
}

static void run(int n) {
  double *a = sample_doubles(n * n, 0), *b = sample_doubles(n * n, 5), *c = sample_doubles(n * n, 9);
#pragma omp target data map(to: a[:n*n], b[:n*n]) map(tofrom: c[:n*n])
  PART("dgemm", dgemm(n, 2, a, b, 3, c));
  for (int t = 0; t < 200; t++) {
    int i = t * 37 % n, j = t * 101 % n;
    double s = 0;
    for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
    expect(c[i * n + j], 2 * s + 3 * sample(i * n + j + 9));
  }
}

int main(int argc, char **argv) {
  return run_parts("matmul_double", run, argc, argv, 72, 256, 4096);
}
