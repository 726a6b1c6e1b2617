// Checks fail: bytes 1
#include "passes.h"

#define SIZE 20000
static unsigned char key[SIZE];
static int count[4000];
#define LOOP _Pragma("omp target teams distribute parallel for")

static void bytes(int n, const unsigned char *key, int *count) {
  // Privatize: yes, 256 elements
  LOOP
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    count[key[i]]++;
  }
}

/* Most subscripts are negative or past the bins. */
static void far_apart(int n, int m, const unsigned char *key, int *count) {
  // Deepen: yes
  // Privatize: yes, 1024 elements
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
#pragma omp atomic
      count[key[i * m + j] * 400 - 500] -= j;
    }
}

/* All iterations update the same two counters. */
static void counters(int n, int at, const unsigned char *key, int *count) {
  long odd = 5;
  // Privatize: yes, what goes to `odd` and `count`
#pragma omp target teams distribute parallel for map(odd)
  for (int i = 0; i < n; i++) {
    if (key[i] % 2) {
#pragma omp atomic
      odd++;
    }
#pragma omp atomic
    count[at] -= key[i];
  }
  printf("%ld\n", odd);
}

/* The lanes of a row count it once. */
static void rows_counted(int n, int m, const unsigned char *key, int *count) {
  // Privatize: yes, one atomic update
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int j = 0; j < m; j++) sum += key[i * m + j];
#pragma omp atomic
    *count += sum * sum;
  }
}

/* Each iteration learns the counter's value, or updates one of two. */
static void counters_left_alone(int n, const unsigned char *key, int *count) {
  int next = 0;
#pragma omp target teams distribute parallel for map(next)
  for (int i = 0; i < n; i++) {
    int own;
#pragma omp atomic capture
    own = next++;
    count[own] = own;
  }
  LOOP
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    count[0] += key[i];
#pragma omp atomic
    count[1] += 2;
  }
}

/* An iteration reads its own count back, and a sum of floats keeps each term. */
static void left_alone(int n, const unsigned char *key, int *count) {
  float sums[8] = {0};
  // Restrict: no
#pragma omp target teams distribute parallel for map(sums)
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    count[i < 3999 ? i : 3999] += key[i];
    if (i < 3999) count[i] *= 2;
#pragma omp atomic
    sums[key[i]] += 1;
  }
  SHOW("sums", sums, 8);
}

#define CASE(call)                                 \
  FILL(key, SIZE, 0);                              \
  FILL(count, 4000, 2);                            \
  _Pragma("omp target data map(key, count)") call; \
  SHOW(#call, count, 4000)

int main(void) {
  CASE(bytes(SIZE - 3, key, count));
  CASE(bytes(100, key, count));
  CASE(far_apart(199, 100, key, count + 500));
  CASE(counters(SIZE - 1, 7, key, count));
  CASE(counters(0, 1 << 28, key, count));
  CASE(rows_counted(199, 100, key, count));
  CASE(counters_left_alone(3000, key, count));
  CASE(left_alone(SIZE, key, count));
}
