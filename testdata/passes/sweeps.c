// Checks fail: tridiagonal 1
#include "passes.h"

#define SIZE 7000
static float a[SIZE], c[SIZE], spare[SIZE];
#define LOOP _Pragma("omp target teams distribute parallel for")
#define AT(k) ((k) * n + j)

/* The second sweep skips the last element of both private arrays, which the statement between them uses. */
static void tridiagonal(int levels, int n, const float *a, float *c) {
  // Carry: yes, up to 64 elements of `upper` and `right` stay in registers
  LOOP
  for (int j = 0; j < n; j++) {
    float upper[128], right[128];
    upper[0] = a[j], right[0] = c[j];
    for (int k = 1; k < levels; k++) {
      upper[k] = (int)(a[AT(k)] + upper[k - 1]) % 5;
      right[k] = (int)(c[AT(k)] + right[k - 1] * upper[k]) % 13;
    }
    c[AT(levels - 1)] = right[levels - 1];
    for (int k = levels - 2; k >= 0; k--) c[AT(k)] = (int)(right[k] + upper[k] * c[AT(k + 1)]) % 17;
  }
}

/* Upwards first, with a constant length. The second sweep overwrites all of `c`, but `spare` has to reach memory. */
static void in_place(int n) {
  // Carry: yes, up to 24 elements of `c` and `spare` stay in registers
  LOOP
  for (int j = 0; j < n; j++) {
    for (int k = 19; k >= 0; k--) {
      spare[AT(k)] = a[AT(k)] + k;
      c[AT(k)] += c[AT(k + 1)] / 2;
    }
    for (int k = 1; k <= 20; k++) c[AT(k)] += spare[AT(k - 1)] - c[AT(k - 1)] / 2;
  }
}

/* The second sweep stops early, and later code loads the private array. So both need all of the first sweep's stores. */
static void still_needed(int levels, int n) {
  // Carry: yes, up to 48 elements of `c` and `own` stay in registers
  LOOP
  for (int j = 0; j < n; j++) {
    float own[48];
    for (int k = 0; k < levels; k++) own[k] = c[AT(k)] += a[AT(k)];
    for (int k = levels - 1; k >= 5; k--) c[AT(k)] *= own[k];
    spare[j] = own[2];
  }
}

/* The statement between the sweeps changes an element that would be in a register. */
static void changed_between(int levels, int n) {
  // Carry: yes, the last element of `c` stays in a register.
  LOOP
  for (int j = 0; j < n; j++) {
    for (int k = 1; k < levels; k++) c[AT(k)] += c[AT(k - 1)] / 2;
    c[AT(3)] = 0;
    for (int k = levels - 2; k >= 0; k--) c[AT(k)] += c[AT(k + 1)] / 2;
  }
}

#define CASE(call)                           \
  FILL(a, SIZE, 0);                          \
  FILL(c, SIZE, 2);                          \
  _Pragma("omp target data map(a, c)") call; \
  SHOW(#call, c, SIZE);                      \
  SHOW(#call, spare, SIZE)

int main(void) {
  CASE(tridiagonal(40, 70, a, c));
  CASE(tridiagonal(65, 70, a, c));
  CASE(tridiagonal(66, 70, a, c));
  CASE(tridiagonal(97, 70, a, c));
  CASE(tridiagonal(98, 70, a, c));
  CASE(tridiagonal(1, 70, a, c));
  CASE(tridiagonal(40, 70, c, c));
  CASE(in_place(70));
  CASE(still_needed(40, 70));
  CASE(changed_between(40, 70));
}
