// test: with c_declarations_other.c
/* Old and new ways to declare things, and symbols that another file links with. */
#include <stdalign.h>
#include <stdbool.h>
#include "../cases/expect.h"
#include "c_declarations.h"

extern double fabs();
int total;
int total;
int total = 1;
const int limit = 40;
static const int nothing;
static _Thread_local int calls;
_Alignas(32) static char aligned[3];
_Static_assert(sizeof(bool) == 1, "a flag is a byte");
static int add();

inline int thrice(int x) { return 3 * x; }
extern int thrice(int);

static int add(left, right)
  int left;
  char *right;
{
  return left + *right;
}

static count(void) {
  register int before = calls;
  auto int step = 1;
  calls = before + step;
}

static _Noreturn void stop(void) { exit(1); }

static double trace(int n, double matrix[restrict static 1][n], const double weights[n]) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum) map(to: matrix[:n], weights[:n])
  for (int i = 0; i < n; i++) sum += matrix[i][i] * weights[i];
  return sum;
}

static int scattered_specifiers(void) {
  int bytes = 0;
#pragma omp target map(from: bytes)
  {
    long const long one = 1;
    long register unsigned long two = 2;
    bytes = sizeof one + sizeof two;
  }
  return bytes;
}

int main(void) {
  extern int delete(void);
  int n = 2;
  double (*matrix)[n] = malloc(sizeof(double[n][n])), weights[] = {1, 10};
  __auto_type copy = n;
  typeof(copy < 1) wide = 300;
  alignas(16) char byte = 2;
  if (!matrix) stop();
  matrix[0][0] = 3, matrix[1][1] = 4;
  count();
  EXPECT(trace(n, matrix, weights) == 43 && calls == 1 && wide == 300 && fabs(-2.0) == 2);
  EXPECT(add(total, &byte) == 3 && !nothing && (unsigned long)aligned % 32 == 0 && alignof(int) == 4);
  EXPECT(from_other_file() == 3 * limit + total && delete() == 5);
  EXPECT(scattered_specifiers() == 16);
  free(matrix);
}
