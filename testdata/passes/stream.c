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
}
