// test: no-oclgrind, options -DSCALE=3
/* A kernel leaves its function, and takes along the types and macros that it had there. */
#define _GNU_SOURCE
#include <float.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/time.h>
#include "../cases/expect.h"

#ifndef LENGTH
#define LENGTH 4
#endif
#define STEP 1
#define unit 100

typedef struct list list;
struct list { list *next; uint8_t bytes[LENGTH]; /* the payload */ };
#pragma pack(push, 1)
struct wire { char tag; int32_t value; };
#pragma pack(pop)
static struct { int scale; } settings = {SCALE};

static int later(int);

static int first(void) {
  typedef short cell;
  struct pair { cell a, b; } pair = {1, 2};
  enum { BIAS = 10 };
#undef STEP
#define STEP 2
#undef unit
  int unit = 1, sum = 0;
#pragma omp target map(sum)
  sum = pair.a + pair.b + BIAS + STEP * unit + sizeof(cell) + later(1);
  return sum;
}

static int second(void) {
  typedef double cell;
  struct pair { cell a[2]; } pair = {{3, 4}};
  struct timeval time = {5, 6};
  list item = {NULL, {7}};
  struct wire wire = {1, 8};
  int sum = 0;
#undef STEP
#define STEP 20
#pragma omp target map(sum)
  {
    typedef struct { cell weight; } local;
    local own = {DBL_MAX > FLT_MAX};
    sum = pair.a[1] + time.tv_usec + item.bytes[0] + wire.value + offsetof(struct wire, value) + own.weight;
    sum += STEP * settings.scale + (item.next == NULL) + (INT32_MAX > 0);
  }
  return sum;
}

struct late { int offset; };
#define OFFSET 1000
static int calls;
#pragma omp declare target(calls)

static int later(int x) {
  struct late late = {OFFSET};
  calls++;
  return x + late.offset;
}

int main(void) {
  EXPECT(first() == 1018);
  EXPECT(second() == 89);
}
