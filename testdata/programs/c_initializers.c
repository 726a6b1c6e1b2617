// test: no-opencl
/* Designators, compound literals, and jumps past initializers, once on each side. */
#include "../cases/expect.h"

struct range { int low, high; };
struct shape {
  enum kind { DOT, LINE = 4 } kind;
  struct corner { int x, y; } corners[2];
  union { int whole; float part; };
  unsigned : 3, flag : 1;
};
union number { int whole; double real; };

static const int squares[] = {[3] = 9, [1] = 1, 4, [5 ... 6] = -1};
static struct range *widest = &(struct range){.high = 9, .low = -9};

static int width(const struct range *range) { return range->high - range->low; }

static int choose(int which) {
  switch (which) {
    int unused = 5;
  case 0:
    unused = 0;
    const int base = 10, steps[2] = {1, 2};
    return base + steps[1] + unused;
  case 1:
    if (which) goto done;
    struct range late = {1, 2};
    which = late.high;
  }
done:
  return which;
}

static int check(int one) {
  struct shape shape = {.corners[1].y = 7, .kind = LINE, .part = 0.5, .flag = one, .corners[0] = {1, 2}, .corners[0].y = 3};
  struct corner corner = shape.corners[0];
  union number number = {.real = 2.5};
  int *row = (int[]){one, 2, 3}, *counter = &(int){0};
  int failed = shape.kind != LINE || shape.corners[1].x || shape.corners[1].y != 7 || shape.part != 0.5f || !shape.flag;
  for (int i = 0; i < 3; i++) *counter += row[i] + width(&(struct range){.high = i});
  failed |= (corner.x != 1 || corner.y != 3 || number.real != 2.5 || *counter != 9) << 1;
  failed |= (squares[0] || squares[2] != 4 || squares[3] != 9 || squares[6] != -1 || sizeof squares != 28) << 2;
  failed |= (choose(0) != 12 || choose(1) != 1 || sizeof(struct { char bytes[5]; }) != 5) << 3;
  return failed;
}

int main(void) {
  int failed = -1;
#pragma omp target map(from: failed)
  failed = check(1);
  EXPECT(failed == 0);
  EXPECT(check(1) == 0 && width(widest) == 18);
}
