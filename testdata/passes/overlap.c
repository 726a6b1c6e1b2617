#include "passes.h"

#define N 20000
static int a[N], b[N], c[N], d[N];

static void pipeline(void) {
  for (int lower = 0; lower < N; lower += N / 4) {
#pragma omp target update to(a[lower:N / 4]) nowait depend(out: a[lower:N / 4])
    // Overlap: yes
#pragma omp target teams distribute parallel for nowait depend(inout: a[lower:N / 4]) map(a[lower:N / 4])
    for (int i = lower; i < lower + N / 4; i++) a[i] = 2 * a[i] + 1;
#pragma omp target update from(a[lower:N / 4]) nowait depend(in: a[lower:N / 4])
  }
#pragma omp taskwait depend(inout: a[0:N / 4])
  printf("first part %d\n", a[1]);
#pragma omp taskwait
  printf("last part %d\n", a[N - 1]);
}

static void diamond(void) {
#pragma omp taskgroup
  {
#pragma omp target teams distribute parallel for nowait depend(out: a)
    for (int i = 0; i < N; i++) a[i] += i % 5;
#pragma omp target teams distribute parallel for nowait depend(in: a) depend(out: b)
    for (int i = 0; i < N; i++) b[i] = a[N - 1 - i];
#pragma omp target teams distribute parallel for nowait depend(in: a) depend(out: c)
    for (int i = 0; i < N; i++) c[i] = 3 * a[i];
#pragma omp target teams distribute parallel for nowait depend(in: b, c) depend(out: a)
    for (int i = 0; i < N; i++) a[i] = b[i] - c[i];
#pragma omp target update from(a) nowait depend(in: a)
  }
  SHOW("diamond", a, N);
}

void start(int *x, int amount) {
  // Overlap: yes
#pragma omp target teams distribute parallel for nowait map(x[:N]) depend(inout: x[0])
  for (int i = 0; i < N; i++) x[i] += amount;
}

static void finish(void) {
#pragma omp taskwait
}

static void across_calls(void) {
  void (*const volatile unknown)(void) = finish;
  static int e[N];
  start(d, 1);
  start(e, 2);
  start(d, 3);
  unknown();
  printf("calls %d %d\n", d[1], e[1]);
  for (int turn = 0;; turn++) {
    start(d, turn);
    if (turn == 2) break;
    if (turn == 1) continue;
    finish();
    printf("turn %d\n", d[1]);
  }
#pragma omp barrier
  printf("barrier %d\n", d[1]);
}

static void with_the_hosts_tasks(void) {
  int seen = 0, sum = 0, host[64];
  start(d, 1);
#pragma omp task depend(in: d[0]) depend(out: seen) shared(seen)
  seen = d[2];
#pragma omp target teams distribute parallel for nowait depend(in: seen) depend(out: sum) reduction(+: sum) map(to: seen)
  for (int i = 0; i < 100; i++) sum += seen;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 64; i++) host[i] = i;
#pragma omp target depend(inout: sum) map(sum) map(to: host)
  sum += host[63];
#pragma omp target nowait depend(out: seen) map(seen)
  seen += 1;
  // Overlap: yes
#pragma omp target nowait depend(in: seen) map(to: seen) map(sum) if (0)
  sum += seen;
#pragma omp taskwait
  printf("tasks %d %d\n", seen, sum);
}

static void in_a_parallel_region(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    start(d, 5);
    // Overlap: no, one of the host's tasks
#pragma omp target nowait depend(inout: d[0]) map(d)
    d[3] *= 2;
  }
  printf("parallel %d\n", d[3]);
}

static void over_an_iterator(void) {
  int parts[4] = {1, 2, 3, 4}, total = 0;
  for (int part = 0; part < 4; part++) {
#pragma omp target nowait depend(out: parts[part]) map(parts[part:1])
    parts[part] *= 10;
  }
#pragma omp target nowait depend(iterator(k = 0:4), in: parts[k]) map(to: parts) map(total)
  total = parts[0] + parts[1] + parts[2] + parts[3];
#pragma omp taskwait
  printf("iterator %d\n", total);
}

static void in_members(void) {
  static struct { int rows[2][8]; } whole;
  __typeof__(whole) *const p = &whole;
#pragma omp target nowait depend(out: p->rows[1][0:8]) map(p->rows[1][0:8])
  p->rows[1][3] = 4;
#pragma omp task depend(inout: whole.rows[1][0:8])
  printf("members %d\n", p->rows[1][3]);
#pragma omp taskwait
}

int main(void) {
  FILL(a, N, 0);
#pragma omp target data map(alloc: a, b, c)
  {
    pipeline();
    diamond();
  }
  across_calls();
  with_the_hosts_tasks();
  over_an_iterator();
  in_members();
  in_a_parallel_region();
}
