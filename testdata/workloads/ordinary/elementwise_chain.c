/* Four element-wise loops in a row, as ports from array languages have them, which one kernel could run. */
#include "parts.h"

static void update(int n, const float *g, float *m, float *v, float *t, float *w) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) m[i] = 0.9f * m[i] + 0.1f * g[i];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) v[i] = 0.99f * v[i] + 0.01f * g[i] * g[i];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) t[i] = m[i] / (sqrtf(v[i]) + 1);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) w[i] += 0.01f * t[i];
}

static void fill(int n, float *t) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) t[i] = 0;
}

static void run(int n) {
  float *g = sample_floats(n, 0), *m = sample_floats(n, 1), *v = sample_floats(n, 2);
  float *t = sample_floats(n, 3), *w = sample_floats(n, 4);
#pragma omp target data map(to: g[:n], m[:n], v[:n]) map(alloc: t[:n]) map(tofrom: w[:n])
  {
    PART("fill", fill(n, t));
    PART("update", update(n, g, m, v, t, w));
  }
  for (int i = 0; i < n; i++) {
    double mean = 0.9 * sample(i + 1) + 0.1 * g[i], square = 0.99 * sample(i + 2) + 0.01 * g[i] * g[i];
    expect(w[i], sample(i + 4) + 0.01 * mean / (sqrt(square) + 1));
  }
}

int main(int argc, char **argv) {
  return run_parts("elementwise_chain", run, argc, argv, 16384, 1 << 16, 1 << 26);
}
