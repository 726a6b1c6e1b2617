/* Sums along each axis of a matrix. The columns are also summed by a reduction into an array. */
#include "parts.h"

static void rows(int n, int m, const float *a, float *r) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float s = 0;
    for (int j = 0; j < m; j++) s += a[i * m + j];
    r[i] = s;
  }
}

static void columns(int n, int m, const float *a, float *c) {
#pragma omp target teams distribute parallel for
  for (int j = 0; j < m; j++) {
    float s = 0;
    for (int i = 0; i < n; i++) s += a[i * m + j];
    c[j] = s;
  }
}

static void columns_by_reduction(int n, int m, const float *a, float *c) {
#pragma omp target teams distribute parallel for reduction(+: c[:m])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[j] += a[i * m + j];
}

static void run(int n) {
  int m = n;
  float *a = sample_floats(n * m, 0), *r = sample_floats(n, 0), *c = sample_floats(m, 0), *d = calloc(m, sizeof *d);
#pragma omp target data map(to: a[:n*m]) map(from: r[:n], c[:m]) map(tofrom: d[:m])
  {
    PART("rows", rows(n, m, a, r));
    PART("columns", columns(n, m, a, c));
    PART("columns_by_reduction", columns_by_reduction(n, m, a, d));
  }
  for (int i = 0; i < n; i++) {
    float s = 0, t = 0;
    for (int j = 0; j < m; j++) s += a[i * m + j], t += a[j * m + i];
    expect(r[i], s), expect(c[i], t), expect(d[i], t);
  }
}

int main(int argc, char **argv) {
  return run_parts("row_and_column_sums", run, argc, argv, 128, 256, 8192);
}
