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

static void in_place(int n, float *c) {
  // Transpose: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) {
      const float upper = c[i * n + j];
      c[i * n + j] = c[j * n + i];
      c[j * n + i] = upper;
    }
  // Transpose: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j <= i) {
        c[i * n + j] = c[i * n + j] + c[j * n + i];
        c[j * n + i] = j;
      }
  // On the diagonal, the last statement loads what the first has stored.
  // Transpose: no, would pass a store
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (j > i) continue;
      c[j * n + i] = j;
      c[i * n + j] += 1;
    }
}

static void crossing_stores(int n, int m, const float *a, const float *b, float *c) {
  // Transpose: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[j * n + i] = a[i * m + j] + b[i * m + j];
  // Transpose: no, under a condition
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      if (a[i * m + j] > b[i * m + j]) c[j * n + i] = 9;
}

static void by_one_counter(int n, int m, const float *a, float *c) {
  // Normalize: yes, loops over `row` and `column`
  // Transpose: yes
#pragma omp target teams distribute parallel for
  for (int t = 0; t < n * m; t++) c[t % m * n + t / m] = a[t];
  // Normalize: yes, loops over `row_1` and `column`
#pragma omp target teams distribute parallel for
  for (int t = 0; t < n * m; t++) {
    int row;
    row = t / m + t / 7;
    c[t] += row * (t % m);
  }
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
  CASE(in_place(77, c));
  CASE(crossing_stores(45, 70, a, b, c));
  CASE(by_one_counter(45, 70, a, c));
  CASE(box(7, 11, 37, c));
  CASE(box(7, 0, 37, c));
}
