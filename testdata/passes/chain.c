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
    // Chain: yes
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) u[i] += 1;
  }
}

static int is_done(int t) { return puts("asked") && t == 2; }

static void with_observers_on_some_paths(void) {
  for (int t = 0; t < 9; t++) {
    // Chain: yes
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) u[i] += t;
    if (t % 4 == 3) printf("step %d\n", t);
    switch (t) {
    case 5: puts("five");
    case 6: continue;
    case 7: goto out;
    }
  }
out:
  for (int t = 0; !is_done(t); t++) {
    // Chain: no, the host may do something else
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) u[i] += t;
    if (t) continue;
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

struct field { int steps, *cells; };

static void with_settings_behind_a_pointer(const struct field *field) {
  int *cells = field->cells;
  for (int t = 0; t < field->steps; t++) {
    // Chain: yes
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) cells[i] += t;
  }
}

/* The stored pointer might lead to memory that the host shares. */
static void with_a_stored_pointer(const struct field *field) {
  for (int t = 0; t < field->steps; t++) {
    // Chain: no, the host may do something else
#pragma omp target teams distribute parallel for map(to: field[:1]) map(field->cells[:N])
    for (int i = 0; i < N; i++) field->cells[i] += t;
  }
}

static int larger(int a, int b) { return a > b ? a : b; }

static void around_quiet_calls(void) {
  for (int t = 0; t < 3; t++) {
    const int first = larger(1, (int)sqrt(t));
    // Chain: yes
#pragma omp target teams distribute parallel for
    for (int i = first; i < N; i++) u[i] += t;
  }
}

/* Some of its callers wait for it. */
static void add(int amount) {
  if (!amount) return;
  // Chain: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) v[i] += amount;
}

static int total_after_adding(int amount) {
  int total = 0;
  add(amount);
  // Chain: yes
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < N; i++) total += v[i];
  return total;
}

static void called_through_a_pointer(void) {
  // Chain: yes, a caller
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) v[i] += 2;
}

static int called_among_arguments(void) {
  // Chain: yes, a caller
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) v[i] += 3;
  return 1;
}

static int called_in_a_header(void) {
  // Chain: yes, a caller
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) v[i] += 4;
  return 0;
}

void called_from_other_files(void) {
  // Chain: yes, a caller
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) v[i] += 5;
}

static void across_calls(void) {
  void (*const pointer)(void) = called_through_a_pointer;
  for (int t = 0; t < 3; t++) {
    add(total_after_adding(t) % 5);
    called_through_a_pointer(), called_among_arguments(), called_in_a_header(), called_from_other_files();
  }
  pointer();
  if (called_among_arguments()) add(1);
  printf("%d\n", called_among_arguments());
  for (int t = called_in_a_header(); t < 1; t++) puts("once");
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
    with_observers_on_some_paths();
    fflush(stdout);
    that_prints();
    with_a_condition();
    around_quiet_calls();
    with_settings_behind_a_pointer(&(struct field){3, u});
    with_a_stored_pointer(&(struct field){2, v});
    across_calls();
  }
  SHOW("u", u, N);
  SHOW("v", v, N);
  SHOW("sum", &sum, 1);
}
