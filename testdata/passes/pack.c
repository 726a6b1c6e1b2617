// Checks fail: ragged_rows 1, short_rows 1
#include "passes.h"

#define SIZE 8000
static float u[SIZE], v[SIZE];

static void ragged_rows(int rows, const float *a, float *y) {
  // Pack: yes, 8 lanes
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
    float sum = 1, most = 0;
    const float *start = a + row * 50;
#pragma omp parallel for reduction(+: sum) reduction(max: most)
    for (int k = 0; k < 7 * (int)a[row]; k++) {
      sum += start[k];
      most = fmaxf(most, start[k] + k);
    }
    y[row] += sum * most;
  }
}

static void in_phases(int rows, int n, float *a, float *y) {
  double total = 0;
  int k;
  // Pack: yes, 32 lanes
#pragma omp target teams distribute reduction(+: total)
  for (int row = 0; row < rows; row++) {
    const float first = a[row * n];
    y[row * n] = first + 1;
#pragma omp parallel for reduction(+: total)
    for (k = 0; k < n; k++) total += a[row * n + k] += first + y[row * n];
#pragma omp parallel for
    for (k = 0; k < n; k++) y[row * n + k] = a[row * n + n - 1 - k];
    total += y[row * n + n - 1];
  }
  SHOW("total", &total, 1);
}

static void row_sums(int rows, int n, const float *a, float *y) {
  // Pack: yes, 8 lanes are enough for a row of at most 64 elements
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
    float sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int k = 0; k < n; k++) sum += a[row * n + k];
    y[row] = sum;
  }
}

static void few_columns(int n, const float *a, float *y) {
  // Pack: yes, 4 lanes
#pragma omp target teams distribute collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      char all = 1;
#pragma omp parallel for reduction(&&: all)
      for (int k = 0; k < 3; k++) all = all && a[i * n + j + k];
      y[i * n + j] = all;
    }
}

static void short_rows(int n, int m, const float *a, float *y) {
  // Pack: yes, in registers
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    float sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < m; j++) sum += a[i * m + j];
#pragma omp parallel for
    for (int j = 0; j < m; j++) y[i * m + j] = a[i * m + j] - sum;
  }
}

static void left_alone(int rows, const float *a, float *y) {
  // Pack: no, cannot each keep a copy of `tile`
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
    float tile[40];
#pragma omp parallel for
    for (int k = 0; k < 40; k++) tile[k] = a[row + k];
    y[row] += tile[39];
  }
  // Pack: no, cannot each keep a copy of `old`
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
    float old;
    old = y[row]++;
#pragma omp parallel for
    for (int k = 0; k < 40; k++) y[rows + row * 40 + k] += old;
  }
  // Pack: no, may ask for
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
    y[row] += omp_get_num_teams() > 0;
#pragma omp parallel for
    for (int k = 0; k < 40; k++) y[rows + row * 40 + k] += k;
  }
  // Pack: no, `num_threads`
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
    y[row]++;
#pragma omp parallel for num_threads(row % 8 + 1)
    for (int k = 0; k < 40; k++) y[rows + row * 40 + k] += k;
  }
}

static void reduced_elements(int rows, int n, const float *a, float *y) {
  // Normalize: yes, `y[row]` is reduced in a variable
  // Pack: yes
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++)
#pragma omp parallel for reduction(+: y[row:1])
    for (int k = 0; k < n; k++) y[row] += a[row * n + k];
  // Normalize: yes, `y[2 * row + 1]` is reduced in a variable
  // Lanes: yes
#pragma omp target teams distribute parallel for
  for (int row = 0; row < rows; row++) {
    y[2 * row + 1] = 3;
#pragma omp simd reduction(max: y[2 * row + 1])
    for (int k = 0; k < n; k++) y[2 * row + 1] = fmaxf(y[2 * row + 1], a[row * n + k] - row % 7);
  }
  // Two teams reduce into each element, so it keeps its atomic update.
  // Pack: no, not of a plain number
#pragma omp target teams distribute
  for (int row = 0; row < rows; row++) {
#pragma omp parallel for reduction(+: y[row / 2])
    for (int k = 0; k < n; k++) y[row / 2] += a[row * n + k];
  }
}

#define CASE(call)                          \
  FILL(u, SIZE, 0);                         \
  FILL(v, SIZE, 3);                         \
  _Pragma("omp target data map(u, v)") call; \
  SHOW(#call, u, SIZE);                     \
  SHOW(#call, v, SIZE)

int main(void) {
  CASE(ragged_rows(101, u, v));
  CASE(ragged_rows(3, u, v));
  CASE(in_phases(67, 45, u, v));
  CASE(row_sums(70, 45, u, v));
  CASE(row_sums(64, 65, u, v));
  CASE(few_columns(11, u, v));
  CASE(short_rows(70, 110, u, v));
  CASE(short_rows(3, 1500, u, v));
  CASE(reduced_elements(70, 45, u, v));
  CASE(left_alone(70, u, v));
}
