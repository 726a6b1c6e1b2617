/* Subscripts whose arithmetic has 32 bits and no sign: those that stay in range, and those that really wrap round. */
// Checks fail: backwards 1, shifted 2
#include "passes.h"
#include <stdint.h>

enum { ALL = 30000 };
static float a[ALL], b[ALL], c[ALL];
#define LOOP _Pragma("omp target teams distribute parallel for")
#define NEST _Pragma("omp target teams distribute parallel for collapse(2)")

static void product(uint32_t n, const float *a, const float *b, float *c) {
  // Unwrap: yes, each launch checks
  // Tile: yes
  LOOP
  for (uint32_t i = 0; i < n; i++)
    for (uint32_t k = 0; k < n; k++)
      for (uint32_t j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void gapless(unsigned rows, unsigned columns, const float *a, float *c) {
  // Unwrap: yes
  // Stream: yes
  NEST
  for (unsigned i = 0; i < rows; i++)
    for (unsigned j = 0; j < columns; j++) c[i * columns + j] += a[i * columns + j];
}

/* The offsets are widened in three ways: as a subscript, in a sum with a pointer, and in a variable. */
static void stencil(unsigned n, const float *a, float *c) {
  // Unwrap: yes
  // Deepen: yes
  LOOP
  for (unsigned i = 1; i < n - 1; i++) {
    const float *above = a + (i - 1) * n;
    for (unsigned j = 1; j < n - 1; j++) {
      const size_t below = (i + 1) * n + j;
      c[i * n + j] = above[j] + a[below] + a[i * n + j - 1];
    }
  }
}

/* The counters convert the `int`. */
static void mixed(int n, const float *a, float *c) {
  // Unwrap: yes
  // Coarsen: yes
  NEST
  for (unsigned i = 1; i < n - 1; i++)
    for (unsigned j = 1; j < n; j++) c[i * n + j] = a[(i - 1) * n + j] + a[(i + 1) * n + j];
}

static void short_rows(unsigned n, float *c) {
  // Unwrap: yes
  // Coalesce: yes
  LOOP
  for (unsigned i = 0; i < n; i++)
    for (unsigned k = 1; k < 7; k++) c[7 * i + k] += c[7 * i + k - 1];
}

static void team_rows(unsigned n, const float *a, float *c) {
  // Unwrap: yes
  // Pack: yes
#pragma omp target teams distribute
  for (unsigned i = 0; i < n; i++) {
    float sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (unsigned j = 0; j < 48; j++) sum += a[i * 48 + j];
    c[i] = sum;
  }
}

/* A counter of 64 bits is cut down to an `int`. */
static void narrowed(size_t n, const float *a, float *c) {
  // Unwrap: yes
  // Deepen: yes
  LOOP
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      const int at = i * n + j;
      c[at] += a[at];
    }
}

/* With a shift of `-1u`, each iteration loads what the one before has stored, if the two arrays are one. */
static void shifted(unsigned n, unsigned shift, const float *from, float *to) {
  // Unwrap: yes
  // Deepen: yes
  LOOP
  for (unsigned i = 0; i < 3; i++)
    for (unsigned j = 1; j < n; j++) to[i * n + j] += from[i * n + j + shift];
}

/* A stride of `-1u` goes back through the array. */
static void backwards(unsigned n, unsigned stride, const float *a, float *c) {
  // Unwrap: yes
  // Lanes: yes
  LOOP
  for (unsigned i = 0; i < n; i++) {
    float sum = 0;
    for (unsigned j = 0; j < n; j++) sum += a[n + i * stride + j];
    c[i] = sum;
  }
}

/* The first row's subscript would wrap round but for the test. */
static void guarded(unsigned n, const float *a, float *c) {
  // Unwrap: no
  NEST
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < n; j++) c[i * n + j] = i > 0 ? a[(i - 1) * n + j] : 0;
}

static void hashed(unsigned n, const float *a, float *c) {
  // Unwrap: no
  NEST
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < n; j++) {
      const uint64_t hash = (i + j) * 2654435761u;
      c[i * n + j] = a[i * n + j] + (hash >> 29);
    }
}

/* No pass has a use for the check, so there is one kernel. */
static void plain(unsigned n, float *c) {
  LOOP
  for (unsigned i = 0; i < n; i++) c[i * 40 + 1] = i;
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  INTO_C(product(100, a, b, c));
  INTO_C(gapless(70, 90, a, c));
  INTO_C(stencil(150, a, c));
  INTO_C(mixed(170, a, c));
  INTO_C(short_rows(4000, c));
  INTO_C(team_rows(600, a, c));
  INTO_C(narrowed(100, a, c));
  INTO_C(shifted(100, 2, a, c));
  INTO_C(shifted(100, -1u, a, c));
  INTO_C(shifted(100, -1u, c, c));
  INTO_C(backwards(100, 100, a, c));
  INTO_C(backwards(100, -1u, a, c));
  INTO_C(guarded(100, a, c));
  INTO_C(hashed(100, a, c));
  INTO_C(plain(100, c));
}
