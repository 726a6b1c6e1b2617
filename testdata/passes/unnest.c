#include "passes.h"

#define N 1500
static float u[N], v[N];

static void time_loop(int n, int steps) {
  int t = -1;
  // Unnest: yes
#pragma omp target map(tofrom: u, v)
  for (t = 0; t < steps; t++) {
    const int shift = 2 * t;
    if (t == 3) continue;
#pragma omp parallel for
    for (int i = 1; i < n; i++) v[i] = u[i - 1] + shift;
    if (t % 2) {
#pragma omp parallel for
      for (int i = 0; i < n; i++) u[i] = v[n - 1 - i];
    } else
      u[0] = v[7] + t;
  }
}

static void team_variables(int n) {
  int i;
  double carried = 3;
  // Unnest: yes
#pragma omp target map(tofrom: u, v) firstprivate(carried)
  {
    double sum = 1;
#pragma omp parallel for reduction(+: sum)
    for (i = 0; i < n; i++) sum += u[i];
    const double mean = floor(sum / n);
    for (i = 0; i < 4; i++) carried += v[i];
#pragma omp parallel for
    for (i = 0; i < n; i++) v[i] = u[i] - mean + carried;
  }
}

static void control_from_the_device(int n) {
  // Unnest: no, the control flow needs the device's data
#pragma omp target map(tofrom: u)
  for (int t = 0; t < 9 && u[5] < 40; t++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) u[i] += 9;
  }
}

static void control_from_a_reduction(int n) {
  // Unnest: no, the control flow needs the device's data
#pragma omp target map(tofrom: u)
  {
    float least = 0;
    for (int t = 0; t < 20 && least < 70; t++) {
      least = 1e9f;
#pragma omp parallel for reduction(min: least)
      for (int i = 0; i < n; i++) least = fminf(least, u[i] += 9);
    }
  }
}

static void loop_with_a_schedule(int n) {
  // Unnest: yes
#pragma omp target map(tofrom: u, v)
  {
#pragma omp parallel for schedule(static, 4)
    for (int i = 0; i < n; i++) v[i] = u[i] + 1;
#pragma omp parallel for
    for (int i = 0; i < n; i++) u[i] = v[n - 1 - i];
  }
}

static void swapped_pointers(int n, float *from, float *to) {
  // Unnest: no, not a plain number
#pragma omp target map(tofrom: from[:n], to[:n])
  for (int t = 0; t < 2; t++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) to[i] = from[n - 1 - i] + t;
    float *swap = from;
    from = to;
    to = swap;
  }
}

static void short_loops(void) {
  // Unnest: no, short enough
#pragma omp target map(tofrom: u, v)
  {
#pragma omp parallel for
    for (int i = 0; i < 100; i++) v[i] = u[i] + 1;
#pragma omp parallel for
    for (int i = 0; i < 100; i++) u[i] = v[99 - i];
  }
}

#define CASE(call)   \
  FILL(u, N, 0);     \
  FILL(v, N, 3);     \
  call;              \
  SHOW(#call, u, N); \
  SHOW(#call, v, N)

int main(void) {
  CASE(time_loop(N, 6));
  CASE(time_loop(N, 0));
  CASE(team_variables(N));
  CASE(control_from_the_device(N));
  CASE(control_from_a_reduction(N));
  CASE(loop_with_a_schedule(N));
  CASE(swapped_pointers(N, u, v));
  CASE(short_loops());
}
