/* Heat spreads from the top edge of a square plate. docs/tutorial.md finds and mends this program's three mistakes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Moves each inner cell to the mean of its neighbours, and returns the largest change. */
static double relax(int n, double *u) {
  double change = 0;
#pragma omp target teams distribute parallel for collapse(2) map(u[:n * n])
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      const double mean = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
      change = fmax(change, fabs(mean - u[i * n + j]));
      u[i * n + j] = mean;
    }
  return change;
}

int main(void) {
  const int n = 32;
  const int centre = n / 2 * n + n / 2;
  double *u = calloc(n * n, sizeof *u);
  for (int j = 0; j < n; j++) u[j] = 100;

  for (int step = 0; step < 100; step++) {
    const double change = relax(n, u);
    const double heat = u[centre];
    if (step % 50 == 49) {
      printf("step %d: centre %.3f, change %.3f\n", step, heat, change);
    }
  }
  free(u);
}
