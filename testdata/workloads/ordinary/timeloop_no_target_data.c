/* A first port: maps on every region, and no data region round the time loop. The time includes all transfers. */
#include "parts.h"

static void run(int n) {
  double *u = sample_doubles(n * n, 0), *v = sample_doubles(n * n, 0);
  double *p = sample_doubles(n * n, 0), *q = sample_doubles(n * n, 0);
  begin_part("steps");
  for (int t = 0; t < 20; t++) {
#pragma omp target teams distribute parallel for collapse(2) map(to: u[:n*n]) map(tofrom: v[:n*n])
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
#pragma omp target teams distribute parallel for collapse(2) map(to: v[:n*n]) map(tofrom: u[:n*n])
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) u[i * n + j] = v[i * n + j];
  }
  end_part();
  for (int t = 0; t < 20; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        q[i * n + j] = 0.25 * (p[(i - 1) * n + j] + p[(i + 1) * n + j] + p[i * n + j - 1] + p[i * n + j + 1]);
    double *swap = p;
    p = q;
    q = swap;
  }
  for (int i = 0; i < n * n; i++) expect(u[i], p[i]);
}

int main(int argc, char **argv) {
  return run_parts("timeloop_no_target_data", run, argc, argv, 40, 96, 4096);
}
