/* Stencils as they are written for a CPU, with only the rows marked: bare, with an offset or pointers hoisted,
   with a residual, with an index function, and with an inner `simd`. */
#include "parts.h"

static void bare(int n, const double *u, double *v) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
}

static void hoisted_offset(int n, const double *u, double *v) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++) {
    const int row = i * n;
    for (int j = 1; j < n - 1; j++)
      v[row + j] = 0.25 * (u[row - n + j] + u[row + n + j] + u[row + j - 1] + u[row + j + 1]);
  }
}

static void hoisted_pointer(int n, const double *u, double *v) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++) {
    const double *in = u + i * n;
    double *out = v + i * n;
    for (int j = 1; j < n - 1; j++) out[j] = 0.25 * (in[j - n] + in[j + n] + in[j - 1] + in[j + 1]);
  }
}

static double residual(int n, const double *u, double *v) {
  double err = 0;
#pragma omp target teams distribute parallel for reduction(max: err)
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
      double d = fabs(v[i * n + j] - u[i * n + j]);
      if (d > err) err = d;
    }
  return err;
}

static inline int idx(int i, int j, int n) { return i * n + j; }

static void helper(int n, const double *u, double *v) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      v[idx(i, j, n)] = 0.25 * (u[idx(i - 1, j, n)] + u[idx(i + 1, j, n)] + u[idx(i, j - 1, n)] + u[idx(i, j + 1, n)]);
}

static void inner_simd(int n, const double *u, double *v) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++) {
#pragma omp simd
    for (int j = 1; j < n - 1; j++)
      v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
  }
}

static void run(int n) {
  double *u = sample_doubles(n * n, 0), err = 0, want = 0;
  for (int form = 0; form < 6; form++) {
    double *v = sample_doubles(n * n, 1);
#pragma omp target data map(to: u[:n*n]) map(tofrom: v[:n*n])
    switch (form) {
    case 0: PART("bare", bare(n, u, v)); break;
    case 1: PART("hoisted_offset", hoisted_offset(n, u, v)); break;
    case 2: PART("hoisted_pointer", hoisted_pointer(n, u, v)); break;
    case 3: PART("residual", err = residual(n, u, v)); break;
    case 4: PART("helper", helper(n, u, v)); break;
    case 5: PART("inner_simd", inner_simd(n, u, v)); break;
    }
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        expect(v[i * n + j], 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]));
        want = fmax(want, fabs(v[i * n + j] - u[i * n + j]));
      }
    free(v);
  }
  expect(err, want);
}

int main(int argc, char **argv) {
  return run_parts("stencil2d_outer_only", run, argc, argv, 100, 256, 8192);
}
