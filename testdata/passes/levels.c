/* The clauses that programs put on a `distribute` and on the `parallel for` loops in it, and loop transformations. */
// Checks fail: only_if 1, some_teams 1, some_threads 1
#include "passes.h"

enum { N = 150, ALL = N * N };
static float a[ALL], b[ALL], c[ALL];
#define OMP(...) PRAGMA(omp __VA_ARGS__)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define TEAMS(...) OMP(target teams distribute __VA_ARGS__)
#define PRODUCT(...)                                                 \
  for (int i = 0; i < n; i++) {                                      \
    OMP(parallel for __VA_ARGS__)                                    \
    for (int j = 0; j < n; j++) {                                    \
      float sum = 0;                                                 \
      for (int k = 0; k < 9; k++) sum += a[i * 9 + k] * b[k * n + j]; \
      c[i * n + j] += sum;                                           \
    }                                                                \
  }
#define ROW_SUMS(...)                                \
  for (int i = 0; i < n; i++) {                      \
    float sum = 0;                                   \
    OMP(parallel for reduction(+: sum) __VA_ARGS__)  \
    for (int j = 0; j < n; j++) sum += a[i * n + j]; \
    c[i] += sum;                                     \
  }
/* Each iteration needs the one before, so only one thread may run them. */
#define RUNNING_SUMS(...)           \
  for (int i = 0; i < n; i++) {     \
    OMP(parallel for __VA_ARGS__)   \
    for (int j = 1; j < n; j++) c[i * n + j] += c[i * n + j - 1] > 9 ? -5 : c[i * n + j - 1]; \
  }

static void schedules(int n) {
  // Normalize: yes, `schedule`
  // Tile: yes
  TEAMS()
  PRODUCT(schedule(static, 1))
  // Normalize: yes, `firstprivate`
  // Tile: yes
  TEAMS()
  PRODUCT(firstprivate(i, n), schedule(static))
  /* With no store, no two iterations can meet. */
  // Pack: yes
  TEAMS()
  ROW_SUMS(schedule(static, 4) num_threads(64))
  // Deepen: no, schedule
  TEAMS()
  RUNNING_SUMS(schedule(static, N))
  /* Iterations that are four apart are one thread's. */
  // Deepen: no, `num_threads`
  TEAMS()
  for (int i = 0; i < n; i++) {
#pragma omp parallel for num_threads(4) schedule(static, 1)
    for (int j = 0; j < n; j++) c[i * 4 + j % 4] += a[j];
  }
  TEAMS()
  for (int i = 0; i < n; i++) {
    int seen = 0;
#pragma omp parallel for firstprivate(seen) schedule(static, N)
    for (int j = 0; j < n; j++) c[i * n + j] += seen++;
    c[i * n] += seen < 0;
  }
}

static void sixty_four_threads(int n) {
  // Tile: yes, 32 values
  TEAMS()
  PRODUCT(num_threads(64))
  // Tile: yes, 32 values
  TEAMS(thread_limit(64))
  PRODUCT(num_threads(512))
  // Pack: yes
  TEAMS(thread_limit(256))
  ROW_SUMS(num_threads(64))
  // Deepen: yes, `j`
  TEAMS()
  for (int i = 0; i < n; i++) {
    float *row = c + i * N;
#pragma omp parallel for num_threads(64)
    for (int j = 0; j < n; j++) row[j] += a[j];
  }
}

static void some_threads(int n, int threads, int one) {
  // Tile: yes, 32 values
  TEAMS(thread_limit(threads))
  PRODUCT(num_threads(threads))
  // Deepen: yes, `j`
  TEAMS()
  RUNNING_SUMS(num_threads(one))
}

static void only_if(int n, int is_parallel) {
  // Pack: yes
  TEAMS()
  ROW_SUMS(if(n > 20))
  // Deepen: yes, `j`
  TEAMS()
  RUNNING_SUMS(if(is_parallel))
  TEAMS()
  RUNNING_SUMS(if(i < 0))
  TEAMS()
  RUNNING_SUMS(num_threads(1))
}

static void seven_teams(int n) {
  // Tile: yes
  TEAMS(num_teams(7))
  PRODUCT()
  // Pack: yes
  TEAMS(num_teams(7) thread_limit(128))
  ROW_SUMS()
  // Relax: yes, only give the grid
  TEAMS(num_teams(7))
  for (int i = 0; i < n * n; i++) c[i] += a[i];
  float total = 0;
  // Relax: yes, only give the grid
  TEAMS(num_teams(7) reduction(+: total))
  for (int i = 0; i < n * n; i++) total += a[i];
  printf("%g\n", total);
}

static void some_teams(int n, int one) {
  // Relax: yes, only give the grid
  TEAMS(num_teams(one))
  for (int i = 1; i < n; i++) c[i] += c[i - 1];
  TEAMS(num_teams(1))
  for (int i = 1; i < n; i++) c[i] -= c[i - 1] / 2;
}

/* The inner `parallel` has one thread, so its loop runs in order unless a pass proves that it need not. */
static void nested(int n) {
  // Normalize: yes, becomes a `simd`
  // Tile: yes
  TEAMS(parallel for)
  PRODUCT(shared(c) num_threads(8))
  // Lanes: yes
  TEAMS(parallel for)
  ROW_SUMS()
#ifdef _OPENMP
  TEAMS(parallel for)
  for (int i = 0; i < n; i++) {
#pragma omp parallel for num_threads(1)
    for (int j = 0; j < n; j++) c[i * n + j] += omp_get_thread_num();
  }
#endif
  // Deepen: no, may meet
  TEAMS(parallel for)
  RUNNING_SUMS(num_threads(1))
}

#define BLUR                                                                  \
  for (int i = 0; i < n - 2; i++)                                             \
    for (int j = 0; j < n - 2; j++) {                                         \
      float sum = 0;                                                          \
      for (int u = 0; u < 3; u++)                                             \
        for (int v = 0; v < 3; v++) sum += a[(i + u) * n + j + v] * b[u * 3 + v]; \
      c[i * n + j] += sum;                                                    \
    }
#define TRANSPOSE                \
  for (int i = 0; i < n; i++)    \
    for (int j = 0; j < m; j++) c[j * n + i] += a[i * m + j];
#define SHORT_ROWS                                        \
  for (int i = 0; i < n * n / 9; i++)                     \
    for (int q = 1; q < 9; q++) c[i * 9 + q] += c[i * 9 + q - 1];

static void five_teams(int n, int m) {
  // Window: yes
  TEAMS(parallel for collapse(2) num_teams(5))
  BLUR
  // Transpose: yes
  TEAMS(parallel for collapse(2) num_teams(5))
  TRANSPOSE
  // Transpose: yes
  TEAMS(parallel for collapse(3) num_teams(5) thread_limit(128))
  for (long batch = 0; batch < 3; batch++)
    for (long i = 0; i < n / 3; i++)
      for (long j = 0; j < m; j++) c[batch * (ALL / 3) + j * (n / 3) + i] += a[batch * (ALL / 3) + i * m + j];
  // Coalesce: yes
  TEAMS(parallel for num_teams(5))
  SHORT_ROWS
  // Window: yes, in strips
  TEAMS(parallel for num_teams(5))
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++) c[i * m + j] = sum += a[i * m + j];
  }
}

static void hundred_threads(int n, int m) {
  // Window: yes
  TEAMS(parallel for collapse(2) thread_limit(100))
  BLUR
  // Transpose: yes
  TEAMS(parallel for collapse(2) num_threads(100))
  TRANSPOSE
  // Coalesce: yes
  TEAMS(parallel for thread_limit(100))
  SHORT_ROWS
  // Transpose: no, allows only 63
  TEAMS(parallel for collapse(2) thread_limit(63))
  TRANSPOSE
}

static void transformed(int n) {
  // Relax: yes, not in tiles
  // Tile: yes
  TEAMS(parallel for collapse(2))
#pragma omp tile sizes(8, 8, 4)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < 9; k++) c[i * n + j] += a[i * 9 + k] * b[k * n + j];
  // Tile: yes
  TEAMS(parallel for)
  for (int i = 0; i < n; i++) {
#pragma omp unroll partial(2)
    for (int j = 0; j < n; j++) {
#pragma omp unroll full
      for (int k = 0; k < 9; k++) c[i * n + j] += a[i * 9 + k] * b[k * n + j];
    }
  }
  /* Each odd iteration needs the one before, which is in its tile. */
  // Relax: no, may meet
  TEAMS(parallel for)
#pragma omp unroll partial(2)
  for (int i = 0; i < n * n; i++) c[i] += c[i / 2 * 2];
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  INTO_C(schedules(N));
  INTO_C(sixty_four_threads(N));
  INTO_C(some_threads(N, 128, 1));
  INTO_C(only_if(N, 0));
  INTO_C(seven_teams(N));
  INTO_C(some_teams(N, 1));
  INTO_C(nested(N));
  INTO_C(five_teams(N, N - 9));
  INTO_C(hundred_threads(N, N - 9));
  INTO_C(transformed(N));
}
