// test: no-oclgrind, no-host
/* Mappers, nested and over arrays, and iterators. */
#include <omp.h>
#include "../cases/expect.h"

typedef struct {
  int length;
  double *data;
} Vector;
#pragma omp declare mapper(Vector v) map(v, v.data[:v.length])
#pragma omp declare mapper(input : Vector v) map(to: v.length, v.data[:v.length])

typedef struct {
  int tag;
  Vector x, y;
} Pair;

static Vector make(int length, double value) {
  Vector made = {length, malloc(length * sizeof(double))};
  for (int i = 0; i < length; i++) made.data[i] = value;
  return made;
}

int main(void) {
  Vector one = make(5, 1), many[3] = {make(1, 1), make(2, 2), make(3, 3)};
  Pair pair = {2, make(4, 1), make(4, 2)};
#pragma omp target teams distribute parallel for
  for (int i = 0; i < one.length; i++) one.data[i] += i;
  EXPECT(one.data[4] == 5);

#pragma omp target map(tofrom: many[1:2]) map(mapper(input), tofrom: one)
  for (int k = 1; k < 3; k++) many[k].data[k] += one.data[k]++;
  EXPECT(many[1].data[1] == 4 && many[2].data[2] == 6 && one.data[1] == 2);

#pragma omp target data map(to: pair)
  {
#pragma omp target
    for (int i = 0; i < 4; i++) pair.y.data[i] += pair.tag * pair.x.data[i];
    EXPECT(pair.y.data[3] == 2);
#pragma omp target update from(pair.y)
    EXPECT(pair.y.data[3] == 4);
  }

  double *rows[3] = {many[0].data, many[1].data, many[2].data};
#pragma omp target map(to: rows) map(iterator(r = 0:3), tofrom: rows[r][:r + 1])
  for (int r = 0; r < 3; r++) rows[r][r] = -r;
  EXPECT(rows[2][2] == -2 && rows[2][0] == 3);
  EXPECT(!omp_target_is_present(rows[2], omp_get_default_device()));
}
