/* An inclusive `scan`, which OpenMP allows only within one team. */
#include "parts.h"

static void scan(int n, const int *a, int *b) {
  int s = 0;
#pragma omp target map(tofrom: s)
#pragma omp parallel for reduction(inscan, +: s)
  for (int i = 0; i < n; i++) {
    s += a[i];
#pragma omp scan inclusive(s)
    b[i] = s;
  }
}

static void run(int n) {
  int *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), s = 0;
  for (int i = 0; i < n; i++) a[i] = sample(i);
#pragma omp target data map(to: a[:n]) map(from: b[:n])
  PART("scan", scan(n, a, b));
  for (int i = 0; i < n; i++) expect_exactly(b[i], s += a[i]);
}

int main(int argc, char **argv) {
  return run_parts("prefix_scan", run, argc, argv, 16384, 1 << 16, 1 << 26);
}
