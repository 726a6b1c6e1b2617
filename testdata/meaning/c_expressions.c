/* Expressions and statements that C++ reads otherwise or refuses. Each runs as host code and as device code. */
#include "both_sides.h"
#include <complex.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

enum direction { NORTH, EAST, SOUTH, WEST };
enum mask { LOW = 1, TOP = 0x80000000 };
struct pair { int a, b; };
struct __attribute__((packed)) tight { char c; enum direction d; };
struct list { int n, v[4]; };
union number { int i; float f; };

enum { HOST_GCC = __GNUC__ };

/* An enum with no negative value is unsigned, but its enumerators are `int`s. From gcc 13 on, that is only so if all fit. */
static int enums(enum direction d) {
  enum direction invalid = -1;
  struct tight t = {0, EAST};
  long sum = 0;
  CHECK((d - 1) % 4 == WEST);
  CHECK(d - 1 > 0 && -(d + 1) > 0 && ~d >> 31 == 1);
  CHECK(NORTH - 1 < 0 && (LOW - 2 < 0) == (HOST_GCC < 13) && sizeof(LOW) == sizeof(int));
  CHECK(invalid > WEST && invalid != -1L && (d ? d : -1) > 0);
  const long widened = invalid, picked = d ? d : invalid;
  CHECK(widened == 0xffffffff && picked == widened && (double)invalid == 4294967295.0);
  sum += invalid;
  invalid /= 2;
  CHECK(sum == 0xffffffff && invalid == 0x7fffffff);
  CHECK(t.d++ == EAST && t.d == SOUTH);
  return 0;
}

static int labels(unsigned u, int i) {
  switch (u) {
    case -1: break;
    default: return __LINE__;
  }
  switch (i) {
    case 0xffffffff: return 0;
    default: return __LINE__;
  }
}

static int volatile_structs(void) {
  volatile struct pair v = {1, 2}, w;
  struct pair c = v;
  w = v;
  c.a = 5;
  v = c;
  CHECK(c.b == 2 && v.a == 5 && w.a == 1);
  return 0;
}

static int infinities(double x) {
  CHECK(isinf(x) == -1 && isinf(-x) == 1 && isinf((float)x) < 0 && !isinf(1 / x));
  return 0;
}

static int inferred_types(int x) {
  __auto_type truth = x < 2;
  __auto_type letter = 'a';
  __typeof__(EAST) plain = 1000;
  truth += 5, letter *= 4, plain++;
  CHECK(truth == 6 && letter == 388 && plain == 1001);
  return 0;
}

static void nothing(int *count) { return (void)++*count; }

static int casts(int x) {
  double complex z = 1 + 2 * I;
  union number n = (union number)1.5f;
  char bytes[2];
  void *p = bytes;
  CHECK((double)z == 1 && (int)z == 1 && n.f == 1.5f);
  CHECK((char *)&p[1] == bytes + 1 && sizeof(void) == 1);
  CHECK(offsetof(struct list, v[x]) == 8);
  x ? nothing(&x) : x++;
  CHECK(x == 2);
  return 0;
}

static int initializers(void) {
  struct pair braced = {{1}, {2}};
  char full[3] = "a\n\377";
  CHECK(braced.b == 2 && full[1] == '\n' && full[2] == '\377');
  return 0;
}

static int jumps(int x) {
  if (!x) goto out;
  struct point { int v; } p = {1};
  __typeof__(x) step = p.v;
  x -= step;
out:
  return x ? __LINE__ : 0;
}

/* Tags and members have name spaces of their own. */
static int names(void) {
  int buffer[10];
  {
    struct buffer { char c; };
    struct sizes { char WEST; int of_each[WEST]; } s = {1, {2}};
    CHECK(sizeof(buffer) == 40 && sizeof(struct buffer) == 1 && s.WEST + s.of_each[0] == WEST);
  }
  return 0;
}

static int thrice(int x) { return 3 * x; }
static int twice(int x) { return 2 * x; }
#define twice(x) (twice)(twice(x))

static int strings_and_macros(void) {
  int cell = 3;
  char *tail = "abc" + 2 - 1;
  CHECK(*tail == 'b');
  /* The macro's own name is not expanded again, in the source or in the output. */
  CHECK(twice(cell) == 12);
  CHECK((twice)(cell) == 6 && ((thrice))(cell) == 9);
  return 0;
}

static int check_all(void) {
  RUN(strings_and_macros());
  RUN(enums(NORTH));
  RUN(labels(-1, -1));
  RUN(volatile_structs());
  RUN(infinities(-INFINITY));
  RUN(inferred_types(1));
  RUN(casts(1));
  RUN(initializers());
  RUN(jumps(1));
  return names();
}

static int sum(const int *p) { return p[0] + p[1]; }

/* Each thread has its own compound literal, with or without braces around its statement. */
static int literals(void) {
  int in_region[64], on_host[64], once, wrong = 0;
#pragma omp target teams distribute parallel for map(from: in_region)
  for (int i = 0; i < 64; i++) in_region[i] = sum((int[]){i, 1});
#pragma omp target map(from: once)
  once = sum((int[]){2, 3});
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 64; i++) on_host[i] = sum((int[]){i, 1});
  for (int i = 0; i < 64; i++) wrong |= in_region[i] != i + 1 || on_host[i] != i + 1;
  return wrong || once != 5;
}

/* C++ gives this definition a prototype, under which a `void *` is no argument for it. */
static int first_of(cells) int *cells; { return *cells; }

int main(void) {
  int in_region;
  void *address = &in_region;
#pragma omp target map(from: in_region)
  in_region = check_all();
  return report(check_all(), first_of(address)) || literals();
}
