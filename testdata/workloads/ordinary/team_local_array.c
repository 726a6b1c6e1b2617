/* A team for each element, with an array of its own between two parallel loops, as in spectral-element codes. */
#include "parts.h"

#define P 8

static void derivative(int count, const double *d, const double *u, double *w) {
#pragma omp target teams distribute
  for (int e = 0; e < count; e++) {
    double s[P * P];
#pragma omp parallel for
    for (int t = 0; t < P * P; t++) s[t] = u[e * P * P + t];
#pragma omp parallel for collapse(2)
    for (int i = 0; i < P; i++)
      for (int j = 0; j < P; j++) {
        double sum = 0;
        for (int k = 0; k < P; k++) sum += d[i * P + k] * s[k * P + j];
        w[e * P * P + i * P + j] = sum;
      }
  }
}

static void run(int count) {
  int all = count * P * P;
  double *d = sample_doubles(P * P, 3), *u = sample_doubles(all, 0), *w = sample_doubles(all, 1);
#pragma omp target data map(to: d[:P*P], u[:all]) map(from: w[:all])
  PART("derivative", derivative(count, d, u, w));
  for (int t = 0; t < all; t++) {
    double s = 0;
    for (int k = 0; k < P; k++) s += d[t / P % P * P + k] * u[t / (P * P) * P * P + k * P + t % P];
    expect(w[t], s);
  }
}

int main(int argc, char **argv) {
  return run_parts("team_local_array", run, argc, argv, 128, 1024, 1 << 18);
}
