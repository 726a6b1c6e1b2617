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

/* Both loops set `sum` before they read it. Only one iteration does, so that the program has no race. */
static void forgotten_private(int n) {
  float sum;
  // Unnest: yes
#pragma omp target map(tofrom: u, v)
  for (int t = 1; t < 3; t++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      if (i == t) sum = u[i] + t, v[i] = sum * sum;
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      if (i == 2 * t) sum = v[t], u[i] = sum - t;
  }
}

/* One iteration sets `found`, which the next loop reads. */
static void found_by_one_thread(int n) {
  float found = 0;
  // Unnest: no, the threads may write `found`
#pragma omp target map(tofrom: u, v)
  {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      if (i == 700) found = u[i] + 1;
#pragma omp parallel for
    for (int i = 0; i < n; i++) v[i] = found;
  }
}

/* Each loop of a `teams` is a kernel, and gets the passes of a combined directive. */
static void several_distributes(int n, int mode) {
  int i, j;
  // Unnest: yes
  // Deepen: yes
#pragma omp target teams map(tofrom: u, v)
  {
    const int rows = n / 50;
    float scale = 2;
    if (mode) {
      scale += mode;
#pragma omp distribute parallel for private(j)
      for (i = 0; i < rows; i++)
        for (j = 0; j < 50; j++) u[i * 50 + j] *= scale;
    }
#pragma omp distribute
    for (i = 0; i < rows; i++)
      for (j = 1; j < 50; j++) v[i * 50 + j] += scale + v[i * 50 + j - 1];
  }
}

static void clauses_of_teams(int n, int teams) {
  float sum = 5, shift = 1, top = 0;
  // Unnest: yes
#pragma omp target teams num_teams(teams) firstprivate(shift) reduction(+: sum) reduction(max: top) map(tofrom: u, v)
  {
#pragma omp distribute parallel for reduction(+: sum)
    for (int i = 0; i < n; i++) sum += u[i] + shift;
    shift++;
#pragma omp distribute parallel for reduction(+: sum) reduction(max: top)
    for (int i = 0; i < n; i++) sum += v[i] * shift, top = fmaxf(top, v[i]);
  }
  u[0] = sum, u[1] = top;
}

/* The same team runs the same iteration of both loops. */
static void carried_by_a_team(int n) {
  // Unnest: no, a team may carry its `kept`
#pragma omp target teams num_teams(4) map(tofrom: u, v)
  {
    float kept = 0;
#pragma omp distribute dist_schedule(static, 1)
    for (int i = 0; i < 4; i++) kept = u[0];
#pragma omp distribute parallel for
    for (int i = 0; i < n; i++) v[i] = kept;
  }
}

static void counted_teams(int n) {
  int teams = 0, arrivals = 0;
  // Unnest: no, each team runs code that needs the device's data
#pragma omp target teams num_teams(3) map(tofrom: u, teams, arrivals)
  {
#pragma omp atomic
    arrivals++;
#pragma omp distribute parallel for
    for (int i = 0; i < n; i++)
      if (i == 0) teams = omp_get_num_teams();
  }
  u[0] = arrivals - teams;
}

static void loop_around_distribute(int n) {
  // Unnest: no, takes only one launch
#pragma omp target teams map(tofrom: u)
  for (int k = 0; k < 3; k++) {
#pragma omp distribute parallel for
    for (int i = 0; i < n / 3; i++) u[k * (n / 3) + i] += k;
  }
}

static void clause_with_an_effect(int n) {
  int teams = 2;
  // Unnest: no, another value at a later launch
#pragma omp target teams num_teams(teams++) map(tofrom: u, v)
  {
#pragma omp distribute parallel for
    for (int i = 0; i < n; i++) u[i] += 1;
#pragma omp distribute parallel for
    for (int i = 0; i < n; i++) v[i] += 2;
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
  CASE(forgotten_private(N));
  CASE(found_by_one_thread(N));
  CASE(several_distributes(N, 0));
  CASE(several_distributes(N, 3));
  CASE(clauses_of_teams(N, 3));
  CASE(carried_by_a_team(N));
  CASE(counted_teams(N));
  CASE(loop_around_distribute(N));
  CASE(clause_with_an_effect(N));
}
