/* Clauses that were tuned for another compiler or card, and should cost nothing here. */
#include "parts.h"

static void matmul(int n, const float *a, const float *b, float *c) {
#pragma omp target teams distribute parallel for collapse(2) thread_limit(256)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
}

static void static_one(int n, const float *x, float *y) {
#pragma omp target teams distribute parallel for schedule(static, 1)
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void static_plain(int n, const float *x, float *y) {
#pragma omp target teams distribute parallel for schedule(static)
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void old_card(int n, const float *x, float *y) {
#pragma omp target teams distribute parallel for num_teams(80) thread_limit(128)
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void dynamic(int n, const float *x, float *y) {
#pragma omp target teams distribute parallel for schedule(dynamic, 64)
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void one_team_static(int n, const float *x, float *y) {
#pragma omp target parallel for schedule(static)
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void chunked(int n, const float *x, float *y) {
#pragma omp target teams distribute parallel for dist_schedule(static, 256) schedule(static, 1)
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void run(int n) {
  int all = n * n;
  float *a = sample_floats(all, 0), *b = sample_floats(all, 5), *c = sample_floats(all, 9), *y = sample_floats(all, 1);
#pragma omp target data map(to: a[:all], b[:all]) map(from: c[:all]) map(tofrom: y[:all])
  {
    PART("matmul", matmul(n, a, b, c));
    PART("static_one", static_one(all, a, y));
    PART("static_plain", static_plain(all, a, y));
    PART("old_card", old_card(all, a, y));
    PART("dynamic", dynamic(all, a, y));
    PART("one_team_static", one_team_static(all, a, y));
    PART("chunked", chunked(all, a, y));
  }
  expect_exactly(is_product(a, b, c, n), 1);
  for (int i = 0; i < all; i++) expect(y[i], sample(i + 1) + 6 * a[i]);
}

int main(int argc, char **argv) {
  return run_parts("foreign_clauses", run, argc, argv, 72, 192, 4096);
}
