#include "passes.h"

#define N 64
static int u[N], v[N];

static void in_a_loop(int steps) {
  if (steps > 0)
    for (int t = 0; t < steps; t++) {
      if (t == 4) break;
      // Chain: yes
#pragma omp target teams distribute parallel for
      for (int i = 0; i < N; i++) u[i] += t;
    }
  else
    steps = 0;
}

static void in_a_row(int *sum) {
  int total = 0;
  // Chain: yes
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < N; i++) total += u[i];
  total *= 2;
#pragma omp target update from(u)
  u[3]++;
#pragma omp target update to(u)
  // Chain: no, the host may do something else
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) v[i] += total + u[i];
  *sum = total;
}

static void around_a_call(void) {
  for (int t = 0; t < 2; t++) {
    // Chain: no, the host may do something else
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) u[i] += v[i];
    printf("step %d\n", t);
  }
}

static void with_a_return(int steps) {
  for (int t = 0;; t++) {
    if (t == steps) return;
    // Chain: no, the host may do something else
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) u[i] += 1;
  }
}

static void that_prints(void) {
  for (int t = 0; t < 2; t++) {
    // Chain: no, may print
#pragma omp target
    printf("on the device %d\n", u[t]);
    printf("on the host %d\n", t);
    fflush(stdout);
  }
}

static void with_a_condition(void) {
  int w[N] = {0};
  for (int t = 0; t < 2; t++) {
    // Chain: no, `if`
#pragma omp target teams distribute parallel for if (t)
    for (int i = 0; i < N; i++) w[i] += i;
  }
  SHOW("w", w, N);
}

int main(void) {
  int sum;
  FILL(u, N, 0);
#pragma omp target data map(tofrom: u, v)
  {
    in_a_loop(6);
    in_a_row(&sum);
    around_a_call();
    with_a_return(2);
    fflush(stdout);
    that_prints();
    with_a_condition();
  }
  SHOW("u", u, N);
  SHOW("v", v, N);
  SHOW("sum", &sum, 1);
}
