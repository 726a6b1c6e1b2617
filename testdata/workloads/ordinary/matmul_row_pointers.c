/* A product of `float **` matrices, each row of which is mapped and attached. */
#include "parts.h"

static float **matrix(int n, int seed) {
  float **m = malloc(n * sizeof *m);
  for (int i = 0; i < n; i++) m[i] = sample_floats(n, seed + i * n);
#pragma omp target enter data map(to: m[:n])
  for (int i = 0; i < n; i++) {
#pragma omp target enter data map(to: m[i][:n])
  }
  return m;
}

static void matmul(int n, float **a, float **b, float **c) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float s = 0;
      for (int k = 0; k < n; k++) s += a[i][k] * b[k][j];
      c[i][j] = s;
    }
}

static void run(int n) {
  float **a = matrix(n, 0), **b = matrix(n, 5), **c = matrix(n, 9);
  PART("matmul", matmul(n, a, b, c));
  for (int i = 0; i < n; i++) {
#pragma omp target update from(c[i][:n])
  }
  for (int t = 0; t < 200; t++) {
    int i = t * 37 % n, j = t * 101 % n;
    float s = 0;
    for (int k = 0; k < n; k++) s += a[i][k] * b[k][j];
    expect(c[i][j], s);
  }
}

int main(int argc, char **argv) {
  return run_parts("matmul_row_pointers", run, argc, argv, 72, 128, 4096);
}
