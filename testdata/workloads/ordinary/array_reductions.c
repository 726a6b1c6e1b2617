/* Reductions into arrays: three sums, as in k-means, and a histogram that is too large for shared memory. */
#include "parts.h"

#define BINS 65536

static void moments(int n, const double *x, double *sum) {
#pragma omp target teams distribute parallel for reduction(+: sum[:3])
  for (int i = 0; i < n; i++) {
    sum[0] += x[i];
    sum[1] += x[i] * x[i];
    sum[2] += 1;
  }
}

static void histogram(int n, int bins, const int *key, int *h) {
#pragma omp target teams distribute parallel for reduction(+: h[:bins])
  for (int i = 0; i < n; i++) h[key[i]]++;
}

static void run(int n) {
  int *key = malloc(n * sizeof *key), *h = calloc(BINS, sizeof *h);
  double *x = sample_doubles(n, 0), sum[3] = {0}, want = 0;
  for (int i = 0; i < n; i++) key[i] = i * 2654435761u >> 16, want += x[i] * x[i];
#pragma omp target data map(to: x[:n], key[:n]) map(tofrom: sum[:3], h[:BINS])
  {
    PART("moments", moments(n, x, sum));
    PART("histogram", histogram(n, BINS, key, h));
  }
  expect(sum[1], want);
  expect(sum[2], n);
  for (int i = 0; i < n; i++) h[key[i]]--;
  for (int b = 0; b < BINS; b++) expect_exactly(h[b], 0);
}

int main(int argc, char **argv) {
  return run_parts("array_reductions", run, argc, argv, 16384, 1 << 16, 1 << 26);
}
