#include "passes.h"

#define SIZE 3000
static int u[SIZE], v[SIZE];

static void bare_loop(int n, const int *u, int *v) {
  // Relax: yes, shared among threads
#pragma omp target
#pragma omp loop
  for (int i = 0; i < n; i++) v[i] += u[i];
}

/* `simd` lets a later iteration store what an earlier one loads, as the second call's do. */
static void bare_simd(int n, const int *u, int *v) {
  long sum = 1;
  // Relax: yes, `simd` are shared among threads
#pragma omp target simd reduction(+: sum)
  for (int i = 0; i < n; i++) sum += v[i] = u[i + 1];
  printf("%ld\n", sum);
  // Relax: no, may meet in `v`
#pragma omp target simd safelen(4)
  for (int i = 4; i < n; i++) v[i] += v[i - 4];
}

static void conditional(int n, const int *u, int *v) {
  // Relax: yes, `if` is true
#pragma omp target teams distribute parallel for if(parallel: n > 100)
  for (int i = 0; i < n; i++) v[i] += u[i];
}

static void limited(int n, const int *u, int *v) {
  // Relax: yes, only bound the size of a block
#pragma omp target teams distribute parallel for thread_limit(96)
  for (int i = 0; i < n; i++) v[i] += u[i];
}

static void chunks(int n, const int *u, int *v) {
  // Relax: yes, whatever the schedule
#pragma omp target teams distribute parallel for schedule(static, 4)
  for (int i = 0; i < n; i++) v[i] += u[i];
  /* Each chunk is one thread's, so this is no race. */
  // Relax: no
#pragma omp target teams distribute parallel for dist_schedule(static, 64) schedule(static, 4)
  for (int i = 0; i < n; i++) v[i / 4] += u[i];
}

#define CASE(call)                           \
  FILL(u, SIZE, 0);                          \
  FILL(v, SIZE, 3);                          \
  _Pragma("omp target data map(u, v)") call; \
  SHOW(#call, v, SIZE)

// Checks fail: bare_simd 1, conditional 1
int main(void) {
  CASE(bare_loop(SIZE - 3, u, v));
  CASE(conditional(SIZE - 3, u, v));
  CASE(bare_simd(SIZE - 3, u, v));
  CASE(bare_simd(SIZE - 3, v, v));
  CASE(conditional(50, u, v));
  CASE(limited(SIZE - 3, u, v));
  CASE(chunks(SIZE - 3, u, v));
}
