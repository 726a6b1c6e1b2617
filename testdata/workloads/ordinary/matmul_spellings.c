/* One product in the spellings that programs use: a row pointer, VLA parameters, the order i-k-j, `size_t`
   counters, C89 declarations, and an inner `simd`. */
#include "parts.h"

static void hoisted_row(int n, const float *a, const float *b, float *c) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      const float *row = a + i * n;
      float s = 0;
      for (int k = 0; k < n; k++) s += row[k] * b[k * n + j];
      c[i * n + j] = s;
    }
}

static void vla(int n, float a[n][n], float b[n][n], float c[n][n]) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += a[i][k] * b[k][j];
      c[i][j] = s;
    }
}

static void ikj(int n, const float *a, const float *b, float *c) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void sized(size_t n, const float *a, const float *b, float *c) {
#pragma omp target teams distribute parallel for
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      float s = 0;
      for (size_t k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
}

static void c89(int n, float *a, float *b, float *c) {
  int i, j, k;
  float s;
#pragma omp target teams distribute parallel for private(j, k, s)
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++) {
      s = 0;
      for (k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
}

static void inner_simd(int n, const float *a, const float *b, float *c) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
#pragma omp simd reduction(+: s)
      for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
}

static void run(int n) {
  float *a = sample_floats(n * n, 0), *b = sample_floats(n * n, 5);
  for (int form = 0; form < 6; form++) {
    float *c = calloc(n * n, sizeof *c);
#pragma omp target data map(to: a[:n*n], b[:n*n]) map(tofrom: c[:n*n])
    switch (form) {
    case 0: PART("hoisted_row", hoisted_row(n, a, b, c)); break;
    case 1: PART("vla", vla(n, (void *)a, (void *)b, (void *)c)); break;
    case 2: PART("ikj", ikj(n, a, b, c)); break;
    case 3: PART("sized", sized(n, a, b, c)); break;
    case 4: PART("c89", c89(n, a, b, c)); break;
    case 5: PART("inner_simd", inner_simd(n, a, b, c)); break;
    }
    expect_exactly(is_product(a, b, c, n), 1);
    free(c);
  }
}

int main(int argc, char **argv) {
  return run_parts("matmul_spellings", run, argc, argv, 72, 128, 4096);
}
