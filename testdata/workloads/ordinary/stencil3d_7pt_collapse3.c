/* The heat equation in three dimensions, with `collapse(3)`, extents known only at run time, and swapped arrays. */
#include "parts.h"

#define AT(i, j, k) (((i) * ny + (j)) * nz + (k))

static void sweep(int nx, int ny, int nz, const double *u, double *v) {
#pragma omp target teams distribute parallel for collapse(3)
  for (int i = 1; i < nx - 1; i++)
    for (int j = 1; j < ny - 1; j++)
      for (int k = 1; k < nz - 1; k++)
        v[AT(i, j, k)] = 0.25 * u[AT(i, j, k)] +
                         0.125 * (u[AT(i - 1, j, k)] + u[AT(i + 1, j, k)] + u[AT(i, j - 1, k)] +
                                  u[AT(i, j + 1, k)] + u[AT(i, j, k - 1)] + u[AT(i, j, k + 1)]);
}

static void run(int nx) {
  int ny = nx, nz = nx;
  long all = (long)nx * ny * nz;
  double *u = sample_doubles(all, 0), *v = sample_doubles(all, 0);
  double *p = sample_doubles(all, 0), *q = sample_doubles(all, 0);
#pragma omp target data map(tofrom: u[:all]) map(to: v[:all])
  {
    begin_part("sweep");
    for (int t = 0; t < 2; t++) {
      sweep(nx, ny, nz, u, v);
      sweep(nx, ny, nz, v, u);
    }
    end_part();
  }
  for (int t = 0; t < 4; t++) {
    for (int i = 1; i < nx - 1; i++)
      for (int j = 1; j < ny - 1; j++)
        for (int k = 1; k < nz - 1; k++)
          q[AT(i, j, k)] = 0.25 * p[AT(i, j, k)] +
                           0.125 * (p[AT(i - 1, j, k)] + p[AT(i + 1, j, k)] + p[AT(i, j - 1, k)] +
                                    p[AT(i, j + 1, k)] + p[AT(i, j, k - 1)] + p[AT(i, j, k + 1)]);
    double *swap = p;
    p = q;
    q = swap;
  }
  for (long i = 0; i < all; i++) expect(u[i], p[i]);
}

int main(int argc, char **argv) {
  return run_parts("stencil3d_7pt_collapse3", run, argc, argv, 20, 34, 384);
}
