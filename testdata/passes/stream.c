#include "passes.h"

#define SIZE 40000
static float u[SIZE], v[SIZE];
#define LOOP _Pragma("omp target teams distribute parallel for")

static void updates(int n, const float *x, float *y) {
  // Stream: yes, 4 iterations at once, with wide accesses
  LOOP
  for (int i = 0; i < n; i++) y[i] = 2 * x[i] + y[i] * x[i];
  // Stream: yes, loads for 4 iterations
  LOOP
  for (int i = n - 1; i > 0; i -= 2) y[i] -= x[i] + 0.5;
}

static void stores_first(int n, float *x, float *y) {
  // Stream: yes, with wide accesses
  LOOP
  for (int i = 0; i < n; i++) {
    x[i] = i % 5;
    y[i] = y[i] + 1;
  }
  // Stream: no, no load can start early
  LOOP
  for (int i = n - 1; i >= 0; i--) {
    x[i] = i % 3;
    y[i] = y[i] + 1;
  }
}

static void only_stores(int n, float *y) {
  // Stream: yes, with wide accesses
  LOOP
  for (int i = 0; i < n; i++) y[i] = i % 9;
}

static void local_index(int n, const float *x, float *y) {
  // Stream: yes, loads for 4 iterations
  LOOP
  for (int i = 0; i < n / 2; i++) {
    const int at = 2 * i + 1;
    y[at] = x[at] + at % 3;
  }
}

static void under_a_condition(int n, const float *x, float *y) {
  // Stream: no, no load can start early
  LOOP
  for (int i = 0; i < n; i++) y[i] = i ? x[i - 1] : 0;
}

static void sometimes_stores(int n, const float *x, float *y) {
  // Stream: yes, loads for 4 iterations
  LOOP
  for (int i = 0; i < n; i++)
    if (x[i] > 3) y[i] = 0;
}

static void loads_enough(int n, const float *x, float *y) {
  // Stream: no, loads enough
  LOOP
  for (int i = 10; i < n - 10; i++) y[i] = x[i - 10] + x[i] + x[i + 10];
  // Stream: yes, loads for 4 iterations
  LOOP
  for (int i = 1; i < n - 1; i++) y[i] += x[i - 1] + x[i] + x[i + 1];
}

static void reductions(int n) {
  static unsigned char bytes[SIZE];
  int bins[64] = {0};
  long sum = 0;
  FILL(bytes, SIZE, 1);
  // Stream: yes, 16 iterations
#pragma omp target teams distribute parallel for reduction(+: bins, sum)
  for (int i = 0; i < n; i++) {
    bins[bytes[i]]++;
    sum += bytes[i];
  }
  SHOW("bins", bins, 64);
  SHOW("sum", &sum, 1);
}

static void either_branch(int n, const float *x, float *y) {
  // Stream: yes, wide accesses
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    if (x[i] > 4) y[i] = 1;
    else if (x[i] > 2) y[i] = x[i];
    else y[i] = -y[i];
  // Stream: yes, loads for 4 iterations
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    if (x[i] > 4) y[i] = 1;
    else if (x[i] > 2) y[i] = 5;
}

/* Only the outer loop is marked, so the launch has to find the arrays apart. */
static void whole_rows(int n, int m, const float *x, float *y) {
  // Stream: yes, wide accesses
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n; i++) {
    const float *above = x + (i - 1) * m;
    for (int j = 0; j < m; j++) {
      const int at = i * m + j;
      y[at] += 2 * above[j];
    }
  }
}

static void pixels(int n, unsigned char (*image)[50][3]) {
  int sum = 0;
  // Stream: yes, 16 iterations at once
#pragma omp target teams distribute parallel for collapse(3) reduction(+: sum) map(image[:n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 50; j++)
      for (int c = 0; c < 3; c++) sum += image[i][j][c] = 7 - image[i][j][c];
  SHOW("sum", &sum, 1);
  SHOW("pixels", &image[0][0][0], n * 150);
}

/* The first nest skips the last column, and the second needs its counters. */
static void no_line(int n, int m, const float *x, float *y) {
  // Coarsen: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m - 1; j++) y[i * m + j] += x[i * m + j];
  // Coarsen: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) y[i * m + j] += j;
}

static void unrolled_by_hand(int n, const float *x, float *y) {
  // Bundle: yes, `x` and `y`
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 3; i += 4) {
    y[i] = x[i] + 1;
    y[i + 1] = x[i + 1] + 2;
    y[i + 2] = x[i + 2] + 3;
    y[i + 3] = x[i + 3] + 4;
  }
}

#define CASE(call)                          \
  FILL(u, SIZE, 0);                         \
  FILL(v, SIZE, 3);                         \
  _Pragma("omp target data map(u, v)") call; \
  SHOW(#call, v, SIZE)

// Checks fail: stores_first 1
int main(void) {
  CASE(updates(SIZE - 3, u, v));
  CASE(updates(SIZE - 3, u + 1, v));
  CASE(updates(77, v, v));
  CASE(updates(-1, u, v));
  CASE(stores_first(SIZE, v, v));
  CASE(stores_first(SIZE, u, v));
  CASE(sometimes_stores(SIZE, u, v));
  CASE(under_a_condition(SIZE, u, v));
  CASE(only_stores(SIZE, v));
  CASE(local_index(SIZE, u, v));
  CASE(loads_enough(SIZE, u, v));
  CASE(reductions(SIZE - 1));
  CASE(either_branch(SIZE - 1, u, v));
  CASE(whole_rows(SIZE / 36, 36, u, v));
  CASE(whole_rows(SIZE / 37, 37, u, v));
  CASE(whole_rows(SIZE / 36, 36, u + 1, v));
  CASE(whole_rows(-2, -3, u, v));
  CASE(no_line(SIZE / 36, 36, u, v));
  CASE(unrolled_by_hand(SIZE, u, v));
  static unsigned char image[301][50][3];
  FILL(&image[0][0][0], sizeof image, 0);
  pixels(301, image);
}
