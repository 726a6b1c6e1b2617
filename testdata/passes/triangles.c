/* Triangular products as Polybench writes them, and stores beside an inner loop. */
#include "passes.h"

#define SIDE 135
static float a[SIDE * SIDE], c[SIDE * SIDE];
#define LOOP _Pragma("omp target teams distribute parallel for")

static void correlation(int terms, const float *a, float *c) {
  // Deepen: yes, the loop over `j` joins the grid
  // Tile: yes
  LOOP
  for (int i = 1; i < SIDE - 1; i++) {
    c[i * SIDE + i] = 1;
    for (int j = i + 1; j < SIDE; j++) {
      c[i * SIDE + j] = 0;
      for (int k = 0; k < terms; k++) c[i * SIDE + j] += a[k * SIDE + i] * a[k * SIDE + j];
      c[j * SIDE + i] = c[i * SIDE + j];
    }
  }
}

/* The first row has no cell, and so never loads its `a[-1][k]`. */
static void lower_half(int n, int terms, const float *a, float *c) {
  // Tile: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) {
      float sum = 0;
      for (int k = 0; k < terms; k++) sum += a[(i - 1) * terms + k] * a[j * terms + k];
      c[i * n + j] = sum;
    }
}

/* Under `collapse`, a test picks the triangle. The first row and the last column load nothing, and do not exist. */
static void picked(int n, int terms, const float *a, float *c) {
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j < i) {
        float sum = 0;
        for (int k = 0; k < terms; k++) sum += a[(i - 1) * terms + k] * a[k * (n - 1) + j];
        c[i * n + j] = sum;
      }
  // Tile: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (i + j >= n - 2) continue;
      for (int k = 0; k < terms; k++) c[i * n + j] += a[i * terms + k] * a[j * terms + k];
    }
  // Tile: no, the body is not `for` loops in turn
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j % 7 < i % 5)
        for (int k = 0; k < terms; k++) c[i * n + j] += a[i * terms + k] * a[j * terms + k];
}

static void both_halves(int n, int terms, const float *a, float *c) {
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      const int cell = i * n + j;
      if (j > i) {
        c[cell] = -j;
        continue;
      }
      for (int k = 0; k < terms; k++) c[cell] += a[i * terms + k] * a[j * terms + k];
    }
  // Tile: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j >= i + 2) {
        float sum = 0;
        for (int k = 0; k < terms; k++) sum += a[i * terms + k] * a[j * terms + k];
        c[i * n + j] += sum;
      } else {
        c[i * n + j] *= 2;
      }
  // Tile: no, both sides of the triangle's test use `sum`
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = c[i * n + j];
      if (j > i) {
        c[i * n + j] = sum + 1;
      } else {
        for (int k = 0; k < terms; k++) sum += a[i * terms + k] * a[j * terms + k];
        c[i * n + j] = sum;
      }
    }
}

/* Each operand is packed, and has no element that the loops do not load. */
static void of_triangles(int n, const float *a, float *c) {
  const int all = n * (n + 1) / 2;
  float *packed = malloc(all * sizeof *packed);
  FILL(packed, all, 4);
  // Tile: yes
#pragma omp target teams distribute parallel for map(to: packed[:all])
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k <= j; k++) c[i * n + j] += packed[all - (i + 1) * (i + 2) / 2 + k] * packed[j * (j + 1) / 2 + k];
  // Tile: yes
#pragma omp target teams distribute parallel for map(to: packed[:all])
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++) {
      float sum = 0;
      for (int k = i; k <= j; k++) sum += packed[k * (k + 1) / 2 + i] * packed[j * (j + 1) / 2 + k];
      c[i * n + j] -= sum;
    }
  // Tile: no, the bounds of `k`
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = i; k < n; k++) c[i * n + j] += a[k * n + i] * a[k * n + j];
  free(packed);
}

static void band(int n, int terms, const float *a, float *c) {
  // Tile: no, not shared by rows and by columns
  LOOP
  for (int i = 0; i < n - 9; i++)
    for (int j = i; j < i + 9; j++)
      for (int k = 0; k < terms; k++) c[i * n + j] += a[i * terms + k] * a[j * terms + k];
}

static void edges(int n, int m, const float *a, float *c) {
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++) {
    c[i * SIDE] += 3;
    for (int j = 1; j < m; j++) c[i * SIDE + j] = a[i * SIDE + j - 1] + 1;
  }
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < n; i++) {
    c[i * SIDE] += 3;
    for (int j = 1; j < m; j++) c[i * SIDE + j] += c[i * SIDE];
  }
}

/* All cells but those of a diagonal. The diagonal alone may miss the corners of a tile that it crosses. */
static void off_diagonal(int n, int terms, const float *a, float *c) {
#define DISTANCE                                                                 \
  float sum = 0;                                                                 \
  for (int k = 0; k < terms; k++) sum += fabsf(a[i * terms + k] - a[j * terms + k]); \
  c[i * n + j] += sum + 1;
  // Tile: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (i != j + 7) { DISTANCE }
  // Tile: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (i == j) {
        c[i * n + j] = -1;
        continue;
      }
      DISTANCE
    }
  // Tile: no
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (i == j + 7) { DISTANCE }
}

#define CASE(call)                           \
  FILL(a, SIDE * SIDE, 0);                   \
  FILL(c, SIDE * SIDE, 2);                   \
  _Pragma("omp target data map(a, c)") call; \
  SHOW(#call, c, SIDE * SIDE)

// Checks fail: both_halves 1, edges 1, picked 1
int main(void) {
  CASE(correlation(19, a, c));
  CASE(correlation(3, a, c));
  CASE(lower_half(SIDE, 12, a, c));
  CASE(lower_half(60, 9, a, c));
  CASE(lower_half(9, 9, a, c));
  CASE(picked(SIDE, 12, a, c));
  CASE(both_halves(SIDE, 12, a, c));
  CASE(of_triangles(100, a, c));
  CASE(off_diagonal(SIDE, 9, a, c));
  CASE(band(SIDE, 9, a, c));
  CASE(edges(SIDE, SIDE, a, c));
  CASE(edges(SIDE, 0, a, c));
}
