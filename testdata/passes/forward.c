/* Where the device's copy of a number differs from the host's, the build without OpenMP spells out the device's. */
#include "passes.h"

#ifdef _OPENMP
#define ON_DEVICE(value, stale) (value)
#else
#define ON_DEVICE(value, stale) (stale)
#endif
#define LOOP(...) PRAGMA(omp target teams distribute parallel for __VA_ARGS__)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define N 40
static float x[N * N];

/* A step of an elimination, whose rows only a host that knows `k` and `n` can share out. */
static void steps(int n) {
  for (int k = 0; k < 3; k++) {
    float sum = 0;
    // Forward: yes, `n` and `k` by value
    // Deepen: yes
    LOOP(map(to: n, k) map(x) reduction(+: sum))
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j < n; j++) sum += x[i * n + j] += k;
    x[k] = sum;
  }
}

static void by_default(int n, float factor) {
  int changed = 0;
  // Forward: yes, gets `n` and `factor` by value
  LOOP(defaultmap(tofrom: scalar))
  for (int i = 0; i < n; i++) {
    x[i] *= factor;
    if (i == 3) changed = 7;
  }
  x[0] = changed;
}

static void set_before_its_data_region(int count) {
  int n;
  n = count;
#pragma omp target data map(to: n) map(x)
  for (int turn = 0; turn < 2; turn++) {
    // Forward: yes, `n`
    LOOP(map(to: n))
    for (int i = 0; i < n; i++) x[i] += n;
  }
}

static void changed_on_the_host(void) {
  int shift = 1;
#pragma omp target data map(to: shift)
  {
    shift = 2;
    LOOP(map(to: shift))
    for (int i = 0; i < N; i++) x[i] += ON_DEVICE(shift, 1);
  }
}

/* The assignment stands before the directive, but runs again after it. */
static void changed_in_a_later_turn(void) {
  int shift;
  for (int turn = 0; turn < 2; turn++) {
    shift = 5 + turn;
#pragma omp target enter data map(to: shift) if(turn == 0)
    LOOP(map(to: shift))
    for (int i = 0; i < N; i++) x[i] += ON_DEVICE(shift, 5);
  }
#pragma omp target exit data map(delete: shift)
}

static void changed_on_the_device(void) {
  int shift = 1;
#pragma omp target data map(to: shift)
  {
#pragma omp target map(to: shift)
    shift = 3;
    LOOP(map(to: shift))
    for (int i = 0; i < N; i++) x[i] += shift;
  }
}

static void set_on_the_device(int *number) {
#pragma omp target enter data map(to: number[:1])
#pragma omp target
  *number = 4;
}

static void mapped_through_a_pointer(void) {
  int shift = 1, *same = &shift;
  set_on_the_device(same);
  LOOP(map(to: shift))
  for (int i = 0; i < N; i++) x[i] += shift;
#pragma omp target exit data map(delete: same[:1])
}

typedef struct {
  size_t rows;
  int columns;
  _Bool is_negative;
  enum { ADD, SCALE } how;
  struct { float factors[2]; } inner;
} Settings;
static Settings global_settings, kept_settings;

static void structs(Settings given) {
  float computed[3];
  for (int k = 0; k < 3; k++) computed[k] = given.columns + k;
  global_settings = given;
  global_settings.inner.factors[1] = 5;
  // Forward: yes, `global_settings`, `given` and `computed` by value
  // Deepen: yes
  LOOP()
  for (size_t i = 0; i < given.rows; i++)
    for (int j = 0; j < given.columns; j++) {
      const float term = global_settings.inner.factors[j % 2] * computed[j % 3];
      x[i * given.columns + j] += given.is_negative && given.how == SCALE ? -term : term;
    }
  // Forward: yes, `given` by value
  LOOP(map(to: given.rows, given.columns))
  for (size_t i = 0; i < given.rows; i++) x[i] += given.columns;
}

static void keep_settings(void) {
  kept_settings.columns = 3;
#pragma omp target enter data map(to: kept_settings)
  kept_settings.columns = 4;
}

/* Each struct's device copy differs from the host's, or changes in the region. */
static void structs_that_differ(Settings stale, Settings lent, Settings written) {
  keep_settings();
  float *factors = lent.inner.factors;
#pragma omp target data map(to: stale, factors[:2])
  {
    stale.inner.factors[0] = 8;
    factors[0] = 9;
    LOOP(map(to: lent.inner))
    for (int i = 0; i < N; i++) {
      x[i] += ON_DEVICE(kept_settings.columns, 3) + ON_DEVICE(stale.inner.factors[0], 2) + ON_DEVICE(lent.inner.factors[0], 2);
      if (i == 5) written.inner.factors[1] = 6;
    }
  }
  x[0] = written.inner.factors[1];
#pragma omp target exit data map(delete: kept_settings)
}

/* The first region's copy is what the second one reads. */
static void refreshed(int shift) {
#pragma omp target data map(alloc: shift)
  {
    LOOP(map(always, to: shift))
    for (int i = 0; i < N; i++) x[i] += shift;
    LOOP(map(to: shift) nowait)
    for (int i = 0; i < N; i++) x[i] *= shift;
#pragma omp taskwait
  }
}

/* `sum` and `row` should be private. `last` reaches the iterations that do not set it. */
static void forgotten_private(int n) {
  static float y[N];
  float sum, *row, last = 9;
  // Relax: yes, its own `sum` and `row`,
  // Lanes: yes
  LOOP(map(y))
  for (int i = 0; i < n; i++) {
    row = x + i * n;
    sum = 0;
    for (int j = 0; j < n; j++) sum += row[j];
    y[i] = sum;
  }
  LOOP(map(y))
  for (int i = 0; i < n; i++) {
    if (y[i] < 0) last = 1;
    y[i] += last;
  }
  SHOW("y", y, n);
}

/* The subscript is out of range where the program does not evaluate it, so the launch must not either. */
static void guarded_subscript(int turns, long far) {
  int starts[2] = {turns, 1};
  // Forward: yes, `starts`
  LOOP(map(x))
  for (int i = 0; i < N; i++)
    for (int turn = 0; turn < turns; turn++)
      for (int j = starts[far]; j < N; j++) x[j * N + i] += j;
}

#define CASE(call)    \
  FILL(x, N * N, 0);  \
  call;               \
  SHOW(#call, x, N * N)

int main(void) {
  CASE(steps(N));
  CASE(by_default(N, 2));
  CASE(set_before_its_data_region(N));
  CASE(changed_on_the_host());
  CASE(changed_in_a_later_turn());
  CASE(changed_on_the_device());
  CASE(mapped_through_a_pointer());
  const Settings settings = {N, N - 1, 1, SCALE, {{2, 3}}};
  CASE(structs(settings));
  CASE(structs_that_differ(settings, settings, settings));
  CASE(refreshed(3));
  CASE(forgotten_private(N));
  CASE(guarded_subscript(2, 1));
  CASE(guarded_subscript(0, 1L << 40));
}
