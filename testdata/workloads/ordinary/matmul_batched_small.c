/* Batches of small products: 8 x 8 with only the batch marked, and 32 x 32 with `collapse(3)`.
   The size is the number of the former. */
#include "parts.h"

#define M 8

static void tiny(int count, const double *a, const double *b, double *c) {
#pragma omp target teams distribute parallel for
  for (int e = 0; e < count; e++)
    for (int i = 0; i < M; i++)
      for (int j = 0; j < M; j++) {
        double s = 0;
        for (int k = 0; k < M; k++) s += a[e * M * M + i * M + k] * b[e * M * M + k * M + j];
        c[e * M * M + i * M + j] = s;
      }
}

static void small(int count, int m, const float *a, const float *b, float *c) {
#pragma omp target teams distribute parallel for collapse(3)
  for (int e = 0; e < count; e++)
    for (int i = 0; i < m; i++)
      for (int j = 0; j < m; j++) {
        float s = 0;
        for (int k = 0; k < m; k++) s += a[(e * m + i) * m + k] * b[(e * m + k) * m + j];
        c[(e * m + i) * m + j] = s;
      }
}

static void run(int count) {
  int all = count * M * M, m = 32;
  double *a = sample_doubles(all, 0), *b = sample_doubles(all, 5), *c = sample_doubles(all, 9);
  float *p = sample_floats(all, 0), *q = sample_floats(all, 5), *r = sample_floats(all, 9);
#pragma omp target data map(to: a[:all], b[:all], p[:all], q[:all]) map(tofrom: c[:all], r[:all])
  {
    PART("tiny", tiny(count, a, b, c));
    PART("small", small(count / 16, m, p, q, r));
  }
  for (int t = 0; t < all; t += 7) {
    double s = 0;
    for (int k = 0; k < M; k++) s += a[t / M * M + k] * b[t / (M * M) * M * M + k * M + t % M];
    expect(c[t], s);
  }
  for (int t = 0; t < count / 16 * m * m; t += 7) {
    float s = 0;
    for (int k = 0; k < m; k++) s += p[t / m * m + k] * q[t / (m * m) * m * m + k * m + t % m];
    expect(r[t], s);
  }
}

int main(int argc, char **argv) {
  return run_parts("matmul_batched_small", run, argc, argv, 128, 1024, 1 << 18);
}
