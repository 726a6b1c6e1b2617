/* A transpose, of which either the loads or the stores cross the rows. */
#include "parts.h"

static void transpose(int n, int m, const float *a, float *b) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) b[j * n + i] = a[i * m + j];
}

static void run(int n) {
  int m = n;
  float *a = sample_floats(n * m, 0), *b = sample_floats(n * m, 1);
#pragma omp target data map(to: a[:n*m]) map(from: b[:n*m])
  PART("transpose", transpose(n, m, a, b));
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) expect(b[j * n + i], a[i * m + j]);
}

int main(int argc, char **argv) {
  return run_parts("transpose", run, argc, argv, 128, 256, 8192);
}
