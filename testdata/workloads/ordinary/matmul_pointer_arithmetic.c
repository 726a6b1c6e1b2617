/* A product that is written with `*(a + k)` in place of `a[k]`, and keeps its sums in memory. */
#include "parts.h"

static void run(int n) {
  double *a = sample_doubles(n * n, 0), *b = sample_doubles(n * n, 5), *c = calloc(n * n, sizeof *c);
#pragma omp target data map(to: a[:n * n], b[:n * n]) map(c[:n * n])
  {
    begin_part("matmul");
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++) *(c + (i * n + j)) += *(a + (i * n + k)) * *(b + (k * n + j));
    end_part();
  }
  for (int t = 0; t < 200; t++) {
    int i = t * 37 % n, j = t * 101 % n;
    double s = 0;
    for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
    expect(c[i * n + j], s);
  }
}

int main(int argc, char **argv) {
  return run_parts("matmul_pointer_arithmetic", run, argc, argv, 72, 128, 4096);
}
