#include "passes.h"

#define TEAMS 20
static int a[TEAMS * 100], c[TEAMS * 100];

static void reverse(void) {
  // Fit: yes, 128 threads
#pragma omp target teams distribute
  for (int e = 0; e < TEAMS; e++) {
    int line[100];
#pragma omp parallel for collapse(2)
    for (int i = 0; i < 10; i++)
      for (int j = 0; j < 10; j++) line[i * 10 + j] = a[e * 100 + j * 10 + i];
#pragma omp parallel for
    for (int t = 0; t < 50; t++) {
      if (t % 7 == 0) continue;
      c[e * 100 + t] = line[99 - t];
    }
  }
}

static void with_clauses(int threads) {
  // Fit: yes, 64 threads
#pragma omp target teams distribute thread_limit(64)
  for (int e = 0; e < TEAMS; e++) {
    int line[100];
#pragma omp parallel
    {
#pragma omp for
      for (int t = 0; t < 64; t++) line[t] = a[e * 100 + t];
#pragma omp for
      for (int t = 0; t < 100; t++) c[e * 100 + t] += line[t % 64];
    }
  }
  // Fit: no, the number of threads is not a constant
#pragma omp target teams distribute thread_limit(threads)
  for (int e = 0; e < TEAMS; e++) {
    int line[64];
#pragma omp parallel for
    for (int t = 0; t < 64; t++) line[t] = a[e * 100 + t];
#pragma omp parallel for
    for (int t = 0; t < 64; t++) c[e * 100 + t] += line[63 - t];
  }
}

int main(void) {
  FILL(a, TEAMS * 100, 0);
  reverse();
  SHOW("reverse", c, TEAMS * 100);
  with_clauses(24);
  SHOW("with_clauses", c, TEAMS * 100);
}
