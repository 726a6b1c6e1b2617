#include "passes.h"

#define SIZE 12000
static int a[SIZE], b[SIZE];
static double x[SIZE];

static void inclusive(int n, const int *a, int *b) {
  int sum = 5;
  // Scan: yes
#pragma omp target map(sum)
#pragma omp parallel for reduction(inscan, +: sum)
  for (int i = 0; i < n; i++) {
    sum += a[i];
#pragma omp scan inclusive(sum)
    b[i] = sum;
  }
  printf("%d\n", sum);
}

/* Keeps the odd elements. */
static void compact(int n, const int *a, int *b) {
  long kept = 0;
  // Scan: yes
#pragma omp target parallel for reduction(inscan, +: kept) map(kept)
  for (int i = n - 1; i >= 0; i--) {
    if (a[i] % 2) b[kept] = i;
#pragma omp scan exclusive(kept)
    const int is_odd = a[i] % 2;
    kept += is_odd;
  }
  printf("%ld\n", kept);
}

static void two_at_once(int n, const int *a, int *b) {
  double sum = 0.5;
  short most = -1;
  int value;
  // Scan: yes
#pragma omp target map(sum, most)
#pragma omp parallel for simd reduction(inscan, +: sum) reduction(inscan, max: most) private(value)
  for (int i = 0; i < n; i++) {
    value = a[i] + i / 50;
    sum += value;
    if (value > most) most = value;
#pragma omp scan inclusive(sum, most)
    x[i] = sum;
    b[i] = most;
  }
  printf("%g %d\n", sum, most);
}

/* It has more than one group of tiles. */
static void long_scan(int n) {
  static int sums[258 * 7 * 256];
  long long sum = 1LL << 40;
  // Scan: yes
#pragma omp target parallel for reduction(inscan, +: sum) map(sum, sums)
  for (int i = 0; i < n; i++) {
    sum += sample(i);
#pragma omp scan inclusive(sum)
    sums[i] = (int)sum;
  }
  printf("%lld\n", sum);
  SHOW("long", sums, n);
}

static void refused(int n, const int *a, int *b) {
  int sum = 0, value;
  // Scan: no, `value` passes from one phase
#pragma omp target parallel for reduction(inscan, +: sum) private(value) map(sum)
  for (int i = 0; i < n; i++) {
    value = a[i];
    sum += value;
#pragma omp scan inclusive(sum)
    b[i] = sum - value;
  }
  // Scan: no, the scan phase changes `sum`
#pragma omp target parallel for reduction(inscan, +: sum) map(sum)
  for (int i = 0; i < n; i++) {
    sum += a[i];
#pragma omp scan inclusive(sum)
    b[i] += sum++;
  }
}

/* Each team scans a row, and then uses the total. */
static void rows(int n, int m, const int *a, int *b) {
  // Pack: yes, which scan together
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    double sum = i;
    short most = 2;
#pragma omp parallel for reduction(inscan, +: sum) reduction(inscan, max: most)
    for (int j = 0; j < m; j++) {
      sum += a[i * m + j];
      if (a[i * m + j] + j / 40 > most) most = a[i * m + j] + j / 40;
#pragma omp scan inclusive(sum, most)
      x[i * m + j] = sum + most;
    }
#pragma omp parallel for
    for (int j = 0; j < m; j++) b[i * m + j] = sum - x[i * m + m - 1 - j];
  }
}

static void short_rows(int n, int *b) {
  // Pack: yes, 8 lanes of a warp, which scan together
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    int before = 1, own;
#pragma omp parallel for reduction(inscan, +: before) private(own)
    for (int j = 0; j < 7; j++) {
      b[7 * i + j] = before;
#pragma omp scan exclusive(before)
      own = a[7 * i + j];
      before += own;
    }
    x[i] = before;
  }
}

/* The scanned variable is the device's, of which lanes cannot each have a copy. */
static void rows_into_one(int m, int *b) {
  int sum = 0;
  // Pack: no, the lanes cannot each keep a copy of `sum`
#pragma omp target teams distribute map(sum)
  for (int i = 0; i < 1; i++) {
#pragma omp parallel for reduction(inscan, +: sum)
    for (int j = 0; j < m; j++) {
      sum += a[j];
#pragma omp scan inclusive(sum)
      b[j] = sum;
    }
  }
  printf("%d\n", sum);
}

#define CASE(call)                              \
  FILL(a, SIZE, 0);                             \
  FILL(b, SIZE, 1);                             \
  _Pragma("omp target data map(a, b, x)") call; \
  SHOW(#call, b, SIZE);                         \
  SHOW(#call, x, SIZE)

// Checks fail: compact 2, inclusive 4, two_at_once 2
int main(void) {
  static const int sizes[] = {0, 1, 300, 3840, 3841, SIZE - 1};
  for (int k = 0; k < 6; k++) {
    CASE(inclusive(sizes[k], a, b));
    CASE(inclusive(sizes[k], b, b));
    CASE(compact(sizes[k], a, b));
    CASE(two_at_once(sizes[k], a, b));
  }
  long_scan(258 * 7 * 256 - 5);
  CASE(refused(300, a, b));
  CASE(rows(19, 601, a, b));
  CASE(rows(300, 33, a, b));
  CASE(rows(3, 0, a, b));
  CASE(short_rows(333, b));
  CASE(rows_into_one(300, b));
}
