/* Small arrays of numbers that a kernel can have built in, and those that may change or whose address matters. */
#include "passes.h"

enum { ALL = 6000, N = 70 };
static float a[ALL], b[ALL], c[ALL];
#define LOOP(...) PRAGMA(omp target teams distribute parallel for __VA_ARGS__)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

static const int rows[4] = {-1, 1, 0, 0};
static int columns[] = {0, 0, -1, 1};
#pragma omp declare target
static float declared[2][2] = {{1, 2}, {3}};
#pragma omp end declare target
const float exported[3] = {1, 2.0 / 4, 3};
float exported_variable[2] = {1, 2};
static int changed_elsewhere[2] = {1, 2};

static void neighbours(int n, const float *a, float *c) {
  typedef float Weight;
  enum { CENTRE = 4 };
  const Weight weights[] = {1, 0.5f, 0.25, -CENTRE};
  static const unsigned char min[4] = {1, 'a', 0x10};
  // Forward: yes, `rows`, `columns`, `declared`, `exported`, `weights` and `min` built in
  LOOP(collapse(2))
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (unsigned q = 0; q < sizeof rows / sizeof rows[0]; q++)
        c[i * n + j] += weights[q] * a[(i + rows[q]) * n + j + columns[q]] + declared[q / 2][q % 2] * exported[q % 3] + min[q];
}

/* The array has the name of one in another function, and the clauses name it. */
static void with_clauses(int n, const float *a, float *c) {
  double weights[3] = {2, 3, 4};
  int length = 2;
  static const enum Side { LEFT, RIGHT } sides[2] = {RIGHT, 0};
  // Forward: yes, `weights` and `sides` built in
  LOOP(map(to: weights[0:++length]))
  for (int i = 0; i < n; i++) c[i] += weights[i % 3] + (sides[i % 2] == LEFT);
#ifndef _OPENMP
  ++length;
#endif
  // Forward: yes, `weights` built in
  LOOP(firstprivate(weights))
  for (int i = 0; i < n; i++) c[i] += weights[(int)a[i] % 3] * length;
#pragma omp target data map(to: weights)
  // Forward: yes, `weights` built in
#pragma omp target teams distribute shared(weights) nowait
  for (int i = 0; i < n; i++) {
#pragma omp parallel for
    for (int j = 0; j < 3; j++) c[3 * i + j] *= weights[j];
  }
#pragma omp taskwait
}

/* Each number is converted to its element's type, which C++ would refuse between braces. */
static void converted(int n, float *c) {
  const unsigned masks[2] = {-1, sizeof(long)};
  const int whole[2][2] = {1.5, -2.5f, 1 ? 3 : 4};
  const float rounded[2] = {16777217, 0x1p-2};
  const _Bool flags[2] = {2, 0.5};
  const signed char small[2] = {300, (char)'z'};
  // Forward: yes, `masks`, `whole`, `rounded`, `flags` and `small` built in
  LOOP()
  for (int i = 0; i < n; i++) {
    const int k = i % 2;
    c[i] += masks[k] % 7 + whole[k][i / 2 % 2] + (int)rounded[k] % 5 + flags[k] + small[k];
  }
}

static int linked[2] = {3, 4};
#pragma omp declare target link(linked)
static int last_linked(void) { return linked[1]; }

/* The function reads the copy that the region maps. */
static void with_a_callee(int n, float *c) {
  LOOP()
  for (int i = 0; i < n; i++) c[i] += linked[i % 2] * last_linked();
}

/* The pointer finds the array on the device only because the region maps it. */
static void with_a_pointer(int n, float *c) {
  const float steps[3] = {5, 6, 7}, *second = steps + 1;
  // Forward: yes, `steps` built in
  LOOP()
  for (int i = 0; i < n; i++) c[i] += steps[i % 3] * second[i % 2];
}

static void twice(int *number) { *number *= 2; }

/* None of these has the numbers of its initializer. */
static void changed(int n, float *c) {
  int stored[2] = {1, 2}, lent[2] = {3, 4}, element_lent[2] = {5, 6}, row_lent[2][2] = {{7}, {8}};
  int reduced[2] = {1, 1}, chosen[2] = {2, 3};
  const int computed[2] = {n, 1};
  (stored)[1]++, twice(lent), twice(&element_lent[1]), twice(row_lent[1]);
  _Generic(0, int: chosen[0]) = 9;
  LOOP(reduction(+: reduced))
  for (int i = 0; i < n; i++) reduced[i % 2] += 1;
  LOOP()
  for (int i = 0; i < n; i++) {
    const int k = i % 2;
    c[i] += stored[k] + lent[k] + element_lent[k] + row_lent[k][0] + reduced[k] + chosen[k] + computed[k];
    c[i] += changed_elsewhere[k] + exported_variable[k];
  }
}

/* The kernel takes an address, or the type of an element. */
static void not_only_loaded(int n, const float *a, float *c) {
  const float either[2] = {8, 9};
  float typed[2] = {1, 2};
  LOOP()
  for (int i = 0; i < n; i++) {
    __typeof__(typed[0]) sum = typed[i % 2];
    sum += either[0] + *(i % 2 ? either : a);
    c[i] += sum;
  }
}

int main(void) {
  FILL(a, ALL, 0);
  changed_elsewhere[1] = 7;
  INTO_C(neighbours(N, a, c));
  INTO_C(with_clauses(N, a, c));
  INTO_C(converted(N, c));
  INTO_C(with_a_callee(N, c));
  INTO_C(with_a_pointer(N, c));
  INTO_C(changed(N, c));
  INTO_C(not_only_loaded(N, a, c));
}
