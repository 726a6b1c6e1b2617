/* The style that NVIDIA's compiler recommends, `teams loop` outside and `loop` inside, and `distribute` with no
   `parallel`. */
#include "parts.h"

static void stencil(int n, const double *u, double *v) {
#pragma omp target teams loop
  for (int i = 1; i < n - 1; i++) {
#pragma omp loop
    for (int j = 1; j < n - 1; j++)
      v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
  }
}

static void gemv(int n, const double *a, const double *x, double *y) {
#pragma omp target teams loop
  for (int i = 0; i < n; i++) {
    double s = 0;
#pragma omp loop reduction(+: s)
    for (int j = 0; j < n; j++) s += a[i * n + j] * x[j];
    y[i] = s;
  }
}

static void gemv_bound(int n, const double *a, const double *x, double *y) {
#pragma omp target teams loop bind(teams)
  for (int i = 0; i < n; i++) {
    double s = 0;
#pragma omp loop bind(parallel) reduction(+: s)
    for (int j = 0; j < n; j++) s += a[i * n + j] * x[j];
    y[i] = s;
  }
}

static void distribute_only(int n, double *v) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) v[i] *= 2;
}

static void distribute_simd(int n, double *v) {
#pragma omp target teams distribute simd
  for (int i = 0; i < n; i++) v[i] *= 0.5;
}

static void run(int n) {
  double *u = sample_doubles(n * n, 0), *v = sample_doubles(n * n, 1);
  double *x = sample_doubles(n, 3), *y = sample_doubles(n, 0), *z = sample_doubles(n, 0);
#pragma omp target data map(to: u[:n*n], x[:n]) map(tofrom: v[:n*n]) map(from: y[:n], z[:n])
  {
    PART("stencil", stencil(n, u, v));
    PART("gemv", gemv(n, u, x, y));
    PART("gemv_bound", gemv_bound(n, u, x, z));
    PART("distribute_only", distribute_only(n * n, v));
    PART("distribute_simd", distribute_simd(n * n, v));
  }
  for (int i = 1; i < n - 1; i++) {
    double s = 0;
    for (int j = 0; j < n; j++) s += u[i * n + j] * x[j];
    expect(y[i], s), expect(z[i], s);
    for (int j = 1; j < n - 1; j++)
      expect(v[i * n + j], 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]));
  }
}

int main(int argc, char **argv) {
  return run_parts("teams_loop", run, argc, argv, 100, 256, 8192);
}
