// Options: --use-blas
#include "passes.h"

#define SIZE 4000
static float a[SIZE], b[SIZE], c[SIZE];
static double p[40][45], q[50][45], r[50][40];
#define LOOP _Pragma("omp target teams distribute parallel for")

static void scaled(int n, int m, int terms, float alpha, const float *a, const float *b, float *c) {
  // Blas: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++) {
      const float *row = a + i * terms;
      float sum = 0.0f;
      for (int k = 2; k < terms; k++) sum += row[k] * b[k * m + j];
      c[i * m + j] = alpha * sum + 3 * c[i * m + j];
    }
}

static void interchanged(int n, const float *a, const float *b, float *c) {
  // Blas: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++) {
      const float factor = 2 * a[k * 2 * n + i];
      for (int j = 0; j < n; j++) c[i * 2 * n + j] -= factor * b[k * n + j];
    }
}

static void square_arrays(void) {
  // Blas: yes
  LOOP
  for (int i = 0; i < 40; i++)
    for (int j = 1; j < 50; j++) {
      r[j][i] = 0;
      for (int k = 0; k < 45; k++) r[j][i] += p[i][k] * q[j][k];
    }
}

static void refused(int n, const float *a, const float *b, float *c) {
  // Blas: no, the loop is not
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 1;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  // Blas: no, the loop is not
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j] * (k % 2);
  // Blas: no, an operand is not a matrix
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[2 * (i * n + k)] * b[k * n + j];
}

#define CASE(call)                              \
  FILL(a, SIZE, 0);                             \
  FILL(b, SIZE, 1);                             \
  FILL(c, SIZE, 2);                             \
  _Pragma("omp target data map(a, b, c)") call; \
  SHOW(#call, c, SIZE)

// Checks fail: interchanged 1, scaled 2
int main(void) {
  CASE(scaled(41, 37, 53, 0.5f, a, b, c));
  CASE(scaled(41, 37, 9, 0.5f, a, b, c));
  CASE(scaled(0, 37, 53, 0.5f, a, b, c));
  CASE(interchanged(35, a, b, c));
  CASE(interchanged(35, c + 35, b, c));
  CASE(refused(35, a, b, c));
  FILL(&p[0][0], 40 * 45, 0);
  FILL(&q[0][0], 50 * 45, 1);
  square_arrays();
  SHOW("square_arrays", &r[0][0], 50 * 40);
}
