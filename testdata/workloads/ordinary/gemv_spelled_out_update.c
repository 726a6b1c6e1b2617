/* Polybench's spelling of a sum in memory, `y[j] = y[j] + ...`, beside the same with `+=`. */
#include "parts.h"

static void spelled_out(int n, float *a, float *x, float *y) {
#pragma omp target teams distribute parallel for
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) y[j] = y[j] + a[i * n + j] * x[i];
}

static void compound(int n, float *a, float *x, float *y) {
#pragma omp target teams distribute parallel for
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) y[j] += a[i * n + j] * x[i];
}

static void run(int n) {
  float *a = sample_floats(n * n, 0), *x = sample_floats(n, 3), *y = calloc(n, sizeof *y);
#pragma omp target data map(to: a[:n*n], x[:n]) map(tofrom: y[:n])
  {
    PART("spelled_out", spelled_out(n, a, x, y));
    PART("compound", compound(n, a, x, y));
  }
  for (int j = 0; j < n; j++) {
    float s = 0;
    for (int i = 0; i < n; i++) s += a[i * n + j] * x[i];
    expect(y[j], 2 * s);
  }
}

int main(int argc, char **argv) {
  return run_parts("gemv_spelled_out_update", run, argc, argv, 128, 256, 8192);
}
