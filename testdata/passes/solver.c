/* Steepest descent, with a function for each kernel. Only the two sums of an iteration have to wait for the device. */
#include "passes.h"

#define N 100

static double dot(const double *x, const double *y) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < N; i++) sum += x[i] * y[i];
  return sum;
}

static void add(double factor, const double *x, double *y) {
  // Chain: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) y[i] += factor * x[i];
}

static void apply(const double *x, double *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) y[i] = (2 + i % 2) * x[i];
}

int main(void) {
  double x[N] = {0}, residual[N], product[N];
  for (int i = 0; i < N; i++) residual[i] = 6.01;
#pragma omp target data map(x) map(to: residual) map(alloc: product)
  for (int iteration = 0; iteration < 10; iteration++) {
    apply(residual, product);
    const double length = dot(residual, residual) / dot(residual, product);
    add(length, residual, x);
    add(-length, product, residual);
  }
  SHOW("x", x, N);
}
