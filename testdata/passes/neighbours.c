/* Loops over a point's neighbours in several spellings, and windows and transposes on grids of four loops or with
   extents in memory. */
#include "passes.h"
#include <limits.h>

#define SIZE 24000
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define CELLS _Pragma("omp target teams distribute parallel for collapse(2)")
static float a[SIZE], c[SIZE];

static int greater(int x, int y) { return x > y ? x : y; }

/* The order of the terms shows in the result. */
static void boxes(int n, int m, int r, const float *a, float *c) {
  // Normalize: yes, the loop over `v` counts offsets
  // Window: yes
  CELLS
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++) {
      const int top = y < r ? 0 : y - r, bottom = MIN(y + r, n - 1);
      float sum = 0;
      for (int u = top; u <= bottom; u++)
        for (int v = greater(0, x - r); v < MIN(m, x + r + 1); v++) sum = a[u * m + v] - sum / 2;
      c[y * m + x] = sum;
    }
  int u, v;
  // Window: yes
#pragma omp target teams distribute parallel for private(u, v)
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < m; x++) {
      int left = x - r / 2, right = x + r / 2 + 1;
      if (left < 0) left = 0;
      if (right > m) right = m;
      float sum = right - left;
      for (u = y - 1; u <= y + 1; u++)
        for (v = left; v < right; v++) sum += a[u * m + v];
      c[y * m + x] += sum;
    }
}

/* Filters that stop at the edge of the signal. `INT_MAX` taps stand for no limit. */
static void edges(int n, int taps, const float *a, float *c) {
  // Normalize: yes, tests for the edge in its body
  // Window: yes
#pragma omp target teams distribute parallel for map(to: a[:n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < taps && k <= i; k++) c[i] = a[i - k] - c[i] / 2;
  // Normalize: yes, tests for the edge in its body
  // Window: yes
#pragma omp target teams distribute parallel for map(to: a[:n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < taps && i + k < n; k++) c[i] += a[i + k];
  /* Later turns would pass this test again, but are never reached. */
  // Window: no, under a condition
#pragma omp target teams distribute parallel for map(to: a[:n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 9; k++) {
      if (i + k < n) break;
      c[i] += a[i + k];
    }
}

/* As an unsigned number, a negative `y` is not less than `r`. So the start is not the greater of 0 and `y - r`. */
static void unsigned_test(int n, int r, const float *a, float *c) {
#pragma omp target teams distribute parallel for
  for (int y = -5; y < n; y++)
    for (int u = (size_t)y < (size_t)r ? 0 : y - r; u <= y + r; u++) c[y + 5] += a[u + 20];
}

/* Neither start is the greater of two values. One counter is read after its loop, and one changes in it. */
static void not_offsets(int n, int m, const float *a, float *c) {
  // Lanes: no, may be short
  CELLS
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m - 4; x++) {
      float sum = 0;
      for (int v = x < 2 ? 3 : x - 1; v < x + 4; v++) sum += a[y * m + v];
      for (int v = MIN(x, 9); v < x + 2; v++) sum += a[y * m + v];
      c[y * m + x] = sum;
    }
  CELLS
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++) {
      int last;
      for (last = x; last < MIN(x + 3, 20); last++) c[y * m + x] += a[y * m + last];
      c[y * m + x] += last;
      for (int v = x; v < x + 5; v++) c[y * m + x] += a[y * m + v++];
    }
}

static void causal_filter(int n, int taps, const float *a, float *c) {
  // Window: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < taps; k++)
      if (i >= k) sum += a[i - k] * a[k];
    c[i] = sum;
  }
}

static void unsigned_counters(unsigned n, unsigned m, const float *a, float *c) {
  // Window: yes
  CELLS
  for (unsigned y = 1; y < n - 1; y++)
    for (unsigned x = 1; x < m - 1; x++) {
      float sum = 0;
      for (unsigned u = 0; u < 3; u++)
        for (unsigned v = 0; v < 3; v++) sum += a[(y + u - 1) * m + x + v - 1] * v;
      c[y * m + x] = sum;
    }
  // Coarsen: yes, loads for all of them first
  CELLS
  for (unsigned y = 1; y < n - 1; y++)
    for (unsigned x = 1; x < m; x++) c[y * m + x] += a[(y - 1) * m + x] - a[(y + 1) * m + x];
}

static void four_loops(int images, int planes, int n, int m, const float *a, float *c) {
  // Window: yes
#pragma omp target teams distribute parallel for collapse(4)
  for (int e = 0; e < images; e++)
    for (int p = 0; p < planes; p++)
      for (int y = 0; y < n - 2; y++)
        for (int x = 0; x < m - 2; x++) {
          float sum = 0;
          for (int u = 0; u < 3; u++)
            for (int v = 0; v < 3; v++) sum += a[((e * planes + p) * n + y + u) * m + x + v] * a[p * 9 + u * 3 + v];
          c[((e * planes + p) * n + y) * m + x] = sum;
        }
  // Transpose: yes
#pragma omp target teams distribute parallel for collapse(4)
  for (int e = 0; e < images; e++)
    for (int p = 0; p < planes; p++)
      for (int y = 0; y < n; y++)
        for (int x = 0; x < m; x++) c[((p * images + e) * m + x) * n + y] += a[((e * planes + p) * n + y) * m + x];
}

typedef struct { int rows, columns, reach; } Extents;

/* The device's extents are not the host's. */
static void extents_in_memory(int more, int reach, const float *a, float *c) {
  Extents own = {100, 130, 1}, *e = &own;
#pragma omp target data map(to: own)
  {
#pragma omp target
    e->rows += more, e->columns += more, e->reach = reach;
    // Window: yes
    CELLS
    for (int y = 1; y < e->rows - 1; y++)
      for (int x = 1; x < e->columns - 1; x++) {
        float sum = 0;
        for (int u = y - 1; u <= y + 1; u++)
          for (int v = x - 1; v < MIN(x + 3, e->columns); v++) sum += a[u * e->columns + v];
        c[y * e->columns + x] = sum;
      }
    // Window: yes
    CELLS
    for (int y = e->reach; y < e->rows - e->reach; y++)
      for (int x = e->reach; x < e->columns - e->reach; x++) {
        float sum = 0;
        for (int u = -e->reach; u <= e->reach; u++)
          for (int v = -e->reach; v <= e->reach; v++) sum += a[(y + u) * e->columns + x + v];
        c[y * e->columns + x] += sum;
      }
    // Transpose: yes
    CELLS
    for (int y = 0; y < e->rows; y++)
      for (int x = 0; x < e->columns; x++) c[x * e->rows + y] += a[y * e->columns + x];
  }
}

#define CASE(call)                           \
  FILL(a, SIZE, 0);                          \
  FILL(c, SIZE, 2);                          \
  _Pragma("omp target data map(a, c)") call; \
  SHOW(#call, c, SIZE)

// Checks fail: boxes 1, edges 2
int main(void) {
  CASE(boxes(101, 130, 2, a, c));
  CASE(boxes(101, 130, -1, a, c));
  CASE(not_offsets(20, 50, a, c));
  CASE(causal_filter(SIZE, 21, a, c));
  CASE(edges(SIZE, 21, a, c));
  CASE(edges(300, INT_MAX, a, c));
  CASE(unsigned_test(40, 2, a, c));
  CASE(unsigned_counters(101, 130, a, c));
  CASE(four_loops(5, 3, 19, 67, a, c));
  CASE(extents_in_memory(37, 2, a, c));
  CASE(extents_in_memory(-60, 9, a, c));
  CASE(extents_in_memory(-400, 1, a, c));
}
