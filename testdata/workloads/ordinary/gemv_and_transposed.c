/* A matrix and its transpose times a vector, with a thread for each result. The first is also written with an
   inner `simd` reduction and with a team for each row, both of which free the order of its sums. */
#include "parts.h"

static void gemv(int n, const double *a, const double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double s = 0;
    for (int j = 0; j < n; j++) s += a[i * n + j] * x[j];
    y[i] = s;
  }
}

static void gemv_t(int n, const double *a, const double *x, double *z) {
#pragma omp target teams distribute parallel for
  for (int j = 0; j < n; j++) {
    z[j] = 0;
    for (int i = 0; i < n; i++) z[j] += a[i * n + j] * x[i];
  }
}

static void gemv_simd(int n, const double *a, const double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double s = 0;
#pragma omp simd reduction(+: s)
    for (int j = 0; j < n; j++) s += a[i * n + j] * x[j];
    y[i] = s;
  }
}

static void gemv_teams(int n, const double *a, const double *x, double *y) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    double s = 0;
#pragma omp parallel for reduction(+: s)
    for (int j = 0; j < n; j++) s += a[i * n + j] * x[j];
    y[i] = s;
  }
}

static void run(int n) {
  double *a = sample_doubles(n * n, 0), *x = sample_doubles(n, 3);
  double *y = sample_doubles(n, 0), *z = sample_doubles(n, 0), *p = sample_doubles(n, 0), *q = sample_doubles(n, 0);
#pragma omp target data map(to: a[:n*n], x[:n]) map(from: y[:n], z[:n], p[:n], q[:n])
  {
    PART("gemv", gemv(n, a, x, y));
    PART("gemv_t", gemv_t(n, a, x, z));
    PART("gemv_simd", gemv_simd(n, a, x, p));
    PART("gemv_teams", gemv_teams(n, a, x, q));
  }
  for (int i = 0; i < n; i++) {
    double s = 0, t = 0;
    for (int j = 0; j < n; j++) s += a[i * n + j] * x[j], t += a[j * n + i] * x[j];
    expect(y[i], s), expect(z[i], t), expect(p[i], s), expect(q[i], s);
  }
}

int main(int argc, char **argv) {
  return run_parts("gemv_and_transposed", run, argc, argv, 128, 256, 8192);
}
