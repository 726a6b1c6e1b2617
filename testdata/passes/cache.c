// Checks fail: gradient 1
#include "passes.h"

#define P 6
#define ELEMENTS 40
#define ALL (ELEMENTS * P * P)
static double d[P * P], u[ALL], w[ALL];
static const float weights[P][P] = {{1, 2}, {3, 0, 1}, {0, 0, 2, 1}, {4}, {1, 1, 1, 1, 1, 1}, {0, 0, 0, 0, 0, 5}};

/* A table that neighbouring threads read in different rows, and the element's own block. */
static void gradient(int count, const double *d, const double *u, double *w) {
  // Cache: yes, `d` and `u`
#pragma omp target teams distribute
  for (int e = 0; e < count; e++) {
    const double *own = u + e * P * P;
    double s[P][P];
#pragma omp parallel for collapse(2)
    for (int i = 0; i < P; i++)
      for (int j = 0; j < P; j++) {
        s[i][j] = 0;
        for (int k = 0; k < P; k++) s[i][j] += d[j * P + k] * own[i * P + k] + d[i * P + k] * own[k * P + j];
      }
#pragma omp parallel for
    for (int t = 0; t < P * P; t++) w[e * P * P + t] = s[t % P][t / P];
  }
}

/* A constant of two dimensions, counters that fall or have no sign, and a block that does not start at its element. */
static void other_spellings(int count) {
  // Cache: yes, `u` and `weights`
#pragma omp target teams distribute collapse(2)
  for (long half = 0; half < 2; half++)
    for (size_t e = 1; e < count / 2; e++) {
      double s[P];
#pragma omp parallel for
      for (size_t j = 0; j < P; j++) {
        s[j] = 0;
        for (int k = P - 1; k >= 0; k--) s[j] += weights[j][P - 1 - k] * u[(half * 20 + e) * P * P + 2 - k];
      }
#pragma omp parallel for
      for (int j = 0; j < P; j++) w[(half * 20 + e) * P + j] = s[P - 1 - j];
    }
}

/* One `parallel` with a thread count of its own, whose loop was collapsed by hand. */
static void flat(int count) {
  int t;
  // Normalize: yes, each `for` of a `parallel` becomes a `parallel for`
  // Cache: yes, of `d` in
#pragma omp target teams distribute
  for (int e = 0; e < count; e++) {
    double s[P * P];
#pragma omp parallel num_threads(20) private(t) shared(s)
    {
#pragma omp for
      for (t = 0; t < P * P; t++) s[t] = u[e * P * P + t];
#pragma omp for nowait
      for (t = 0; t < P * P; t++) {
        const int i = t / P, j = t % P;
        for (int k = 0; k < P; k++) w[e * P * P + t] += d[j * P + k] * s[i * P + k] + d[k * P + i];
      }
    }
  }
}

static void refused(int count, int used, const double *d, double *u) {
  // Cache: no, the loads of `d` are under a condition
#pragma omp target teams distribute map(to: d[:used]) map(u[:ALL])
  for (int e = 0; e < count; e++) {
    double s[P];
#pragma omp parallel for
    for (int j = 0; j < P; j++) {
      s[j] = 0;
      for (int k = 0; k < P; k++)
        if (j * P + k < used) s[j] += d[j * P + k];
    }
#pragma omp parallel for
    for (int j = 0; j < P; j++) u[e * P + j] += s[P - 1 - j];
  }
  // The second loop has to see what the first one has stored.
  // Cache: yes, rereads of `d` in
#pragma omp target teams distribute map(to: d[:P*P]) map(u[:ALL])
  for (int e = 0; e < count; e++) {
    double s[P];
#pragma omp parallel for
    for (int j = 0; j < P; j++) s[j] = u[e * 2 * P + j] += j;
#pragma omp parallel for
    for (int j = 0; j < P; j++)
      for (int k = 0; k < P; k++) u[e * 2 * P + P + j] += d[j * P + k] * u[e * 2 * P + k] + s[k];
  }
  // Cache: no, `w` is too large for shared memory
#pragma omp target teams distribute map(u[:ALL])
  for (int e = 0; e < count; e++) {
    double s[3600];
#pragma omp parallel for collapse(2)
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 1200; j++) s[i * 1200 + j] = w[j] * i;
#pragma omp parallel for
    for (int j = 0; j < P; j++) u[e * P + j] += s[3599 - 7 * j - e];
  }
}

int main(void) {
  FILL(d, P * P, 3);
  FILL(u, ALL, 0);
#pragma omp target data map(d, u, w)
  {
    gradient(ELEMENTS, d, u, w);
    // With no element, there need be no table.
    gradient(0, NULL, u, w);
    gradient(ELEMENTS, d, w, w);
  }
  SHOW("gradient", w, ALL);
  other_spellings(ELEMENTS);
  SHOW("other_spellings", w, ALL);
  flat(ELEMENTS);
  SHOW("flat", w, ALL);
  refused(3, 20, d, u);
  SHOW("refused", u, ALL);
}
