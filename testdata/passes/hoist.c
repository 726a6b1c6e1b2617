#include "passes.h"

#define N 100
static int fixed[N], table[N];

static void relax(int n, const int *from, int *to) {
  // Hoist: yes
#pragma omp target teams distribute parallel for map(to: from[:n]) map(from: to[:n])
  for (int i = 0; i < n; i++) to[i] = (from[i] + from[(i + 1) % n] + i) % 50;
}

static void swaps(int steps, int *u, int *v) {
  if (steps >= 0)
    for (int t = 0; t < steps; t++) {
      relax(N, u, v);
      int *const old = u;
      u = v, v = old;
      if (t == 6) break;
    }
}

static void reports(void) {
  int sum = 0;
  while (sum < 2000) {
    // Hoist: yes
#pragma omp target teams distribute parallel for reduction(+: sum)
    for (int i = 0; i < N; i++) sum += fixed[i]++;
    printf("sum %d\n", sum);
  }
}

/* The runtime has to give back what it keeps: sections grow, overlap, and serve as scratch space. */
static void changing_sections(int *u, int *same) {
  for (int t = 1; t < 5; t++) {
    // Hoist: yes
#pragma omp target teams distribute parallel for map(u[t:20 * t])
    for (int i = t; i < 21 * t; i++) u[i] += t;
#pragma omp target map(alloc: same[:30]) map(from: u[40:1])
    {
      const int old = same[9];
      same[9] = -t;
      u[40] = same[9];
#ifndef _OPENMP
      same[9] = old;
#endif
    }
#pragma omp target map(u[20:40])
    u[25]++;
#pragma omp target map(same[22:2])
    same[22] *= 2;
  }
}

static void host_reads(int *u) {
  int seen = 0;
  for (int t = 0; t < 3; t++) {
    // Hoist: no, may use the arrays
#pragma omp target teams distribute parallel for map(u[:N])
    for (int i = 0; i < N; i++) u[i] += seen;
    seen += u[1] + 1;
  }
}

static void bump(void) { table[3]++; }

static void callee_writes(int *u) {
  for (int t = 0; t < 3; t++) {
    for (int inner = 0; inner < 2; inner++) {
      // Hoist: yes
#pragma omp target teams distribute parallel for map(u[:N]) map(to: table)
      for (int i = 0; i < N; i++) u[i] += table[i];
    }
    bump();
  }
}

static void leaves_early(int *u) {
  for (int t = 0;; t++) {
    // Hoist: yes
#pragma omp target teams distribute parallel for map(u[:N])
    for (int i = 0; i < N; i++) u[i] += t;
    if (t == 2) return;
  }
}

static void reads_now_and_then(int *u) {
  for (int t = 0; t < 12; t++) {
    // Hoist: yes
#pragma omp target teams distribute parallel for map(u[:N])
    for (int i = 0; i < N; i++) u[i] += t;
    if (t % 4 == 1) {
      printf("seen %d\n", u[t]++);
      if (t == 9) goto out;
    }
  }
out:
  u[0]++;
}

static void neighbours(int *u, int *v) {
  // Hoist: yes, for the regions around it
#pragma omp target teams distribute parallel for map(to: u[:N]) map(from: v[:N])
  for (int i = 0; i < N; i++) v[i] = u[N - 1 - i];
#pragma omp target teams distribute parallel for map(to: v[:N]) map(u[:N])
  for (int i = 0; i < N; i++) u[i] += v[i / 2];
  v[1] = u[2];
#pragma omp target map(to: v[:N]) map(u[:N])
  u[3] = v[1];
}

static void has_a_new_array_in_each_turn(int *u) {
  for (int t = 0; t < 3; t++) {
    int own[N] = {t};
    // Hoist: no, may use the arrays
#pragma omp target teams distribute parallel for map(u[:N])
    for (int i = 0; i < N; i++) u[i] += own[i];
  }
}

static void clauses(int *u) {
  for (int t = 0; t < 3; t++) {
    // Hoist: no, a clause reads
#pragma omp target map(table, u[:table[0] + 20])
    u[table[0]++] = 1;
  }
  for (int t = 0; t < 3; t++) {
#pragma omp target map(table)
    table[1]++;
    // Hoist: no, firstprivate array
#pragma omp target firstprivate(table) map(u[:N])
    u[t] = table[1];
  }
#pragma GCC unroll 2
  for (int t = 0; t < 2; t++) {
#pragma omp target map(u[:N])
    u[t]++;
  }
}

/* Without OpenMP the store would last, so the program undoes it there. */
static void discards_a_store(int *u) {
  for (int t = 0; t < 3; t++) {
    // Hoist: no, not copied back
#pragma omp target map(u[:N]) map(to: table)
    {
      u[t] = ++table[2];
#ifndef _OPENMP
      table[2]--;
#endif
    }
  }
}

#define CASE(call)     \
  call;                \
  SHOW(#call, u, N);   \
  SHOW(#call, v, N);   \
  SHOW(#call, fixed, N)

int main(void) {
  int u[N], v[N];
  FILL(u, N, 0);
  FILL(v, N, 1);
  FILL(table, N, 2);
  CASE(swaps(0, u, v));
  CASE(swaps(9, u, v));
  CASE(reports());
  CASE(changing_sections(u, u));
  CASE(host_reads(u));
  CASE(callee_writes(u));
  CASE(leaves_early(u));
  CASE(reads_now_and_then(u));
  CASE(neighbours(u, v));
  CASE(has_a_new_array_in_each_turn(u));
  CASE(clauses(u));
  CASE(discards_a_store(u));
}
