/* A 27-point stencil with loops over the offsets, a table of weights, and `size_t` subscripts. */
#include "parts.h"

#define AT(i, j, k) (((size_t)(i) * n + (j)) * n + (k))

static void apply(int n, const float *w, const float *u, float *v) {
#pragma omp target teams distribute parallel for collapse(3)
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) {
        float s = 0;
        for (int a = -1; a <= 1; a++)
          for (int b = -1; b <= 1; b++)
            for (int c = -1; c <= 1; c++) s += w[(a + 1) * 9 + (b + 1) * 3 + c + 1] * u[AT(i + a, j + b, k + c)];
        v[AT(i, j, k)] = s;
      }
}

static void run(int n) {
  long all = (long)n * n * n;
  float *u = sample_floats(all, 0), *v = sample_floats(all, 3), *w = sample_floats(27, 5);
#pragma omp target data map(to: u[:all], w[:27]) map(tofrom: v[:all])
  PART("apply", apply(n, w, u, v));
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) {
        float s = 0;
        for (int t = 0; t < 27; t++) s += w[t] * u[AT(i + t / 9 - 1, j + t / 3 % 3 - 1, k + t % 3 - 1)];
        expect(v[AT(i, j, k)], s);
      }
}

int main(int argc, char **argv) {
  return run_parts("stencil3d_27pt_collapse3", run, argc, argv, 20, 34, 384);
}
