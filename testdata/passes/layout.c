/* The passes that change which thread touches which element: interchange, transposes and grids of several dimensions. */
#include "passes.h"

#define SIZE 8000
static float a[SIZE], b[SIZE], c[SIZE];

static void product_ikj(int n, int m, int p, const float *a, const float *b, float *c) {
  // Deepen: yes, the loop over `j` joins the grid
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float *row = c + i * m;
    for (int j = 0; j < m; j++) row[j] *= 2;
    for (int k = 0; k < p; k++)
      for (int j = 0; j < m; j++) row[j] += a[i * p + k] * b[k * m + j];
  }
}

static void shifted_ikj(int n, int m, int p, const float *a, float *c) {
  // Deepen: no
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int k = 0; k < p; k++)
      for (int j = 1; j < m; j++) c[i * m + j] = c[i * m + j - 1] - a[i * p + k];
}

static void transpose(int n, int m, const float *a, float *c) {
  // Transpose: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[j * n + i] = a[i * m + j];
}

static void guarded_transpose(int n, int m, const float *a, float *c) {
  // Transpose: no
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[j * n + i] = i ? a[(i - 1) * m + j] : 0;
}

static void box(int n, int m, int p, float *c) {
#pragma omp target teams distribute parallel for collapse(3)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < p; k++) c[(i * m + j) * p + k] += i + 2 * j + a[j * p + k] + b[i * p + k];
}

#define CASE(call)                              \
  FILL(a, SIZE, 0);                             \
  FILL(b, SIZE, 1);                             \
  FILL(c, SIZE, 2);                             \
  _Pragma("omp target data map(a, b, c)") call; \
  SHOW(#call, c, SIZE)

// Checks fail: product_ikj 1, transpose 1
int main(void) {
  CASE(product_ikj(21, 35, 9, a, b, c));
  CASE(product_ikj(21, 3, 3, c, b, c));
  CASE(shifted_ikj(21, 35, 3, a, c));
  CASE(transpose(45, 70, a, c));
  CASE(transpose(3, 70, a, c));
  CASE(guarded_transpose(45, 70, a, c));
  CASE(box(7, 11, 37, c));
  CASE(box(7, 0, 37, c));
}
