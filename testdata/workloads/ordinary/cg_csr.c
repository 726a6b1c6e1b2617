/* Conjugate gradients in the style of HPCCG: a function for each kernel, and a thread for each sparse row.
   The size is the side of a cube whose points have 27 neighbours. */
#include "parts.h"

static double dot(int n, const double *x, const double *y) {
  double s = 0;
#pragma omp target teams distribute parallel for reduction(+: s)
  for (int i = 0; i < n; i++) s += x[i] * y[i];
  return s;
}

static void waxpby(int n, double a, const double *x, double b, const double *y, double *w) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) w[i] = a * x[i] + b * y[i];
}

static void spmv(int n, const int *start, const int *col, const double *a, const double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double s = 0;
    for (int k = start[i]; k < start[i + 1]; k++) s += a[k] * x[col[k]];
    y[i] = s;
  }
}

static void run(int m) {
  int n = m * m * m, nz = 0, *start = malloc((n + 1) * sizeof *start), *col = malloc(27L * n * sizeof *col);
  double *a = malloc(27L * n * sizeof *a), *x = calloc(n, sizeof *x), *r = calloc(n, sizeof *r);
  double *p = calloc(n, sizeof *p), *q = calloc(n, sizeof *q);
  for (int i = 0; i < n; i++) {
    start[i] = nz;
    for (int t = 0; t < 27; t++) {
      int u = i / (m * m) + t / 9 - 1, v = i / m % m + t / 3 % 3 - 1, w = i % m + t % 3 - 1;
      if (u < 0 || u >= m || v < 0 || v >= m || w < 0 || w >= m) continue;
      col[nz] = (u * m + v) * m + w;
      r[i] += a[nz++] = t == 13 ? 200 : -1;
    }
    p[i] = r[i];
  }
  start[n] = nz;
#pragma omp target data map(to: start[:n+1], col[:nz], a[:nz], r[:n], p[:n]) map(alloc: q[:n]) map(tofrom: x[:n])
  {
    PART("spmv", spmv(n, start, col, a, p, q));
    begin_part("solve");
    double rr = dot(n, r, r);
    for (int it = 0; it < 4 && rr > 1e-40; it++) {
      spmv(n, start, col, a, p, q);
      double alpha = rr / dot(n, p, q);
      waxpby(n, 1, x, alpha, p, x);
      waxpby(n, 1, r, -alpha, q, r);
      double next = dot(n, r, r);
      waxpby(n, 1, r, next / rr, p, p);
      rr = next;
    }
    end_part();
  }
  for (int i = 0; i < n; i++) expect(x[i], 1);
}

int main(int argc, char **argv) {
  return run_parts("cg_csr", run, argc, argv, 8, 12, 128);
}
