/* Loops whose `num_teams` leaves each thread many iterations. */
// Checks fail: stencil 1, volume 1
#include "passes.h"

enum { SIZE = 40000 };
static float x[SIZE + 1], y[SIZE + 1];
static double u[SIZE];
static int list[SIZE];

static void add(int n, const float *x, float *y) {
  // Stream: yes, takes 32 iterations at once
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(64)
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void squares(int n, const double *u) {
  double sum = 0;
  // Stream: yes, takes 8 iterations at once
#pragma omp target teams distribute parallel for num_teams(256) reduction(+: sum) map(sum)
  for (int i = 0; i < n; i++) sum += u[i] * u[i];
  printf("%g\n", sum);
}

/* Its stride keeps the loads from being wide. */
static void every_other(int n, const float *x, const int *list, float *y) {
  // Stream: yes, loads for 8 iterations
#pragma omp target teams distribute parallel for num_teams(2) num_threads(32) schedule(static)
  for (int i = 0; i < n; i++) y[i] = x[2 * i] + x[list[i]];
}

/* There may be a thread for each iteration, so none holds more than one run. */
static void as_many_as_asked(int n, int teams, const float *x, float *y) {
  // Stream: yes, takes 4 iterations at once
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(32)
  for (int i = 0; i < n; i++) y[i] -= x[i];
}

static void stencil(int n, int m, const float *x, float *y) {
  // Coarsen: yes
#pragma omp target teams distribute parallel for collapse(2) num_teams(5) thread_limit(96)
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < m - 1; j++) y[i * m + j] = x[(i - 1) * m + j] + 2 * x[(i + 1) * m + j] - x[i * m + j + 1];
}

static void volume(int n, const float *x, float *y) {
  float most = 0;
  // Coarsen: yes
#pragma omp target teams distribute parallel for collapse(3) num_teams(7) reduction(max: most) map(most)
  for (int k = 1; k < n; k++)
    for (int i = n - 1; i > 0; i--)
      for (int j = 2; j < n; j++) {
        y[(k * n + i) * n + j] = x[((k - 1) * n + i) * n + j] * j + x[(k * n + i) * n + j] * i;
        most = fmaxf(most, x[(k * n + i) * n + j] + k);
      }
  printf("%g\n", most);
}

#define CASE(call)                                    \
  FILL(x, SIZE + 1, 0);                               \
  FILL(y, SIZE + 1, 1);                               \
  _Pragma("omp target data map(x, y, u, list)") call; \
  SHOW(#call, y, SIZE + 1)

int main(void) {
  FILL(u, SIZE, 2);
  FILL(list, SIZE, 3);
  static const int sizes[] = {0, 100, 3 * 64 * 32, SIZE - 1};
  for (int each = 0; each < 4; each++) {
    CASE(add(sizes[each], x, y));
    CASE(add(sizes[each], x + 1, y));
    CASE(every_other(sizes[each] / 2, x, list, y));
  }
  CASE(squares(SIZE - 1, u));
  CASE(as_many_as_asked(SIZE, 2, x, y));
  CASE(as_many_as_asked(64, 9, x, y));
  CASE(stencil(193, 201, x, y));
  CASE(stencil(9, 9, x, y));
  CASE(volume(34, x, y));
  CASE(volume(2, x, y));
}
