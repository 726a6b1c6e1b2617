/* Many short launches: Floyd-Warshall with a region for each k, and an edit distance by anti-diagonals. */
#include "parts.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void floyd(int n, int *d) {
  for (int k = 0; k < n; k++) {
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        if (d[i * n + k] + d[k * n + j] < d[i * n + j]) d[i * n + j] = d[i * n + k] + d[k * n + j];
  }
}

static int larger(int a, int b) { return a > b ? a : b; }

static void wavefront(int n, int *h) {
  for (int diag = 2; diag <= 2 * n - 2; diag++) {
    int lo = larger(1, diag - n + 1), hi = MIN(n - 1, diag - 1);
#pragma omp target teams distribute parallel for
    for (int i = lo; i <= hi; i++) {
      int j = diag - i;
      h[i * n + j] += MIN(h[(i - 1) * n + j - 1], MIN(h[(i - 1) * n + j], h[i * n + j - 1]));
    }
  }
}

static void run(int n) {
  int *d = malloc(n * n * sizeof *d), *e = malloc(n * n * sizeof *e);
  int *h = malloc(n * n * sizeof *h), *g = malloc(n * n * sizeof *g);
  for (int t = 0; t < n * n; t++) d[t] = e[t] = t / n == t % n ? 0 : 1 + 9 * sample(t), h[t] = g[t] = sample(t);
#pragma omp target data map(tofrom: d[:n*n], h[:n*n])
  {
    PART("floyd", floyd(n, d));
    PART("wavefront", wavefront(n, h));
  }
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) e[i * n + j] = MIN(e[i * n + j], e[i * n + k] + e[k * n + j]);
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) g[i * n + j] += MIN(g[(i - 1) * n + j - 1], MIN(g[(i - 1) * n + j], g[i * n + j - 1]));
  for (int t = 0; t < n * n; t++) expect_exactly(d[t], e[t]), expect_exactly(h[t], g[t]);
}

int main(int argc, char **argv) {
  return run_parts("floyd_and_wavefront", run, argc, argv, 40, 96, 1024);
}
