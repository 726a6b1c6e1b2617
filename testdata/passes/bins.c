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
  CASE(left_alone(SIZE, key, count));
}
