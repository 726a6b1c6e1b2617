/* Arrays and extents that are reached through structs, as applications hold them. */
#include "parts.h"

typedef struct { int n; float *data; } Matrix;
typedef struct { int nx, ny; double dt, *u, *v; } Grid;

static void matmul(const Matrix *a, const Matrix *b, Matrix *c) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < a->n; i++)
    for (int j = 0; j < a->n; j++) {
      float s = 0;
      for (int k = 0; k < a->n; k++) s += a->data[i * a->n + k] * b->data[k * b->n + j];
      c->data[i * c->n + j] = s;
    }
}

static void rows(Grid *g) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i < g->nx - 1; i++)
    for (int j = 1; j < g->ny - 1; j++)
      g->v[i * g->ny + j] = g->dt * (g->u[(i - 1) * g->ny + j] + g->u[(i + 1) * g->ny + j] +
                                     g->u[i * g->ny + j - 1] + g->u[i * g->ny + j + 1]);
}

static void axpy(Grid *g) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < g->nx * g->ny; i++) g->u[i] += g->dt * g->v[i];
}

static Matrix *matrix(int n, int seed) {
  Matrix *m = malloc(sizeof *m);
  m->n = n;
  m->data = sample_floats(n * n, seed);
#pragma omp target enter data map(to: m[:1]) map(to: m->data[:n*n])
  return m;
}

static void run(int n) {
  Matrix *a = matrix(n, 0), *b = matrix(n, 5), *c = matrix(n, 9);
  PART("matmul", matmul(a, b, c));
#pragma omp target update from(c->data[:n*n])
  expect_exactly(is_product(a->data, b->data, c->data, n), 1);
  Grid g = {n, n, 0.25, sample_doubles(n * n, 0), sample_doubles(n * n, 1)};
#pragma omp target data map(to: g) map(tofrom: g.u[:n*n]) map(to: g.v[:n*n])
  {
    PART("rows", rows(&g));
    PART("axpy", axpy(&g));
  }
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int t = i * n + j;
      expect(g.u[t], sample(t) + 0.0625 * (sample(t - n) + sample(t + n) + sample(t - 1) + sample(t + 1)));
    }
}

int main(int argc, char **argv) {
  return run_parts("struct_member_pointers", run, argc, argv, 72, 192, 4096);
}
