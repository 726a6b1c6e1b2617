/* Short rows and structs that move through shared memory, and those that must not. */
// Checks fail: left_alone 2, lines 1, relax 2, softmax 2
#include "passes.h"

enum { COUNT = 2200, ALL = COUNT * 36 };
static float u[ALL], v[ALL];
static double cube[COUNT][2][3];
static int neighbours[COUNT * 5];
typedef struct { double mass, speed[3], energy; } Cell;
static Cell cells[COUNT];
static struct { float x, y, z; } points[COUNT];

/* The rows of `to` are only written. */
static void relax(int n, const float *from, float *to) {
  // Coalesce: yes, `from` and `to`
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n; i++) {
    const float *own = from + 9 * i;
    float sum = own[0];
    for (int q = 1; q < 9; q++) sum += own[q];
    for (int q = 0; q < 9; q++) to[i * 9 + 8 - q] = sum - own[q];
  }
}

/* From 16 elements on, a block takes half as many rows. A row of 32 is too long, and a row of one needs nothing. */
static void softmax(int n, int m, const float *x, float *y) {
  int j;
  // Coalesce: yes, at most 31 elements
#pragma omp target teams distribute parallel for private(j) map(to: x[:n * m]) map(tofrom: y[:n * m])
  for (int i = 0; i < n; i++) {
    float top = x[i * m], sum = 0;
    for (j = 1; j < m; j++) top = fmaxf(top, x[i * m + j]);
    for (j = 0; j < m; j++) sum += y[i * m + j] = top - x[i * m + j];
    for (j = 0; j < m; j++) y[i * m + j] += sum;
  }
}

static void gather(int n, int width, const int *list, const float *x, float *y) {
  // Coalesce: yes, of `list` through
#pragma omp target teams distribute parallel for map(to: list[:n * width], x[:8]) map(y[:n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < width; k++) y[i] += x[list[i * width + k]];
}

/* Rows that are only read, and those in part. All of them have to be on the device. */
static void padded(int n, int width, int known, const float *x, float *y) {
  // Coalesce: yes, of `x` through
#pragma omp target teams distribute parallel for map(to: x[:known]) map(y[:n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < width; k++)
      if (i * width + k < known) y[i] += x[i * width + k];
}

/* A record may be longer than any of its loops. */
static void matrices(int n, float *all) {
  // Coalesce: yes, of `all` through
#pragma omp target teams distribute parallel for map(all[:n * 36])
  for (int m = 0; m < n; m++) {
    float *own = all + 36 * m, sum = 0;
    for (int i = 0; i < 6; i++)
      for (int j = 0; j < 6; j++) own[i * 6 + j] = sum += own[j * 6 + i] > 3;
  }
}

/* Each centre reads the point again. With no centre there need be no points. */
static void nearest(int n, int centres, int d, const float *points, const float *centre, float *best) {
  // Coalesce: yes, at most 64 elements
#pragma omp target teams distribute parallel for map(to: points[:centres ? n * d : 0], centre[:centres * d]) map(best[:n])
  for (int i = 0; i < n; i++) {
    float least = 1e6f;
    for (int c = 0; c < centres; c++) {
      float sum = 0;
      for (int f = 0; f < d; f++) sum += (points[i * d + f] - centre[c * d + f]) * (points[i * d + f] - centre[c * d + f]);
      if (sum < least) least = sum, best[i] = c;
    }
  }
}

/* The points are their own centres, so their rows are no thread's alone. */
static void crowding(int n, int d, const float *points, float *pull) {
  // Lanes: yes
#pragma omp target teams distribute parallel for map(to: points[:n * d]) map(pull[:n * 5])
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int other = 0; other < n; other++)
      for (int f = 0; f < d; f++) sum += points[i * d + f] - points[other * d + f];
    for (int q = 0; q < 5; q++) pull[i * 5 + q] = sum + q;
  }
}

static void rows(int n) {
  /* What the iteration does not store has to come back as it was. */
  // Coalesce: yes, of `v` through
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    const float length = v[3 * i] + v[3 * i + 1] + v[3 * i + 2];
    if (length > 9) v[3 * i + 1] = length;
  }
  /* The first loop reads ahead of its stores. */
  // Coalesce: yes, of `v` through
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float last = 0;
    for (int k = 0; k < 4; k++) v[4 * i + k] = last, last += v[4 * i + 3 - k];
  }
  // Coalesce: yes, `cube` and `neighbours`
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int r = 0; r < 2; r++)
      for (int c = 0; c < 3; c++) cube[i][r][c] += sum, sum += u[neighbours[i * 5 + r * 2 + c]];
  }
}

/* The lines of the grid are further apart than they are long. */
static void lines(int height, int width, float *to, Cell *all) {
  // Coalesce: yes, of `to` and `all` through
#pragma omp target teams distribute parallel for collapse(2) map(to[:ALL], all[:COUNT])
  for (int y = height - 1; y >= 0; y--)
    for (int x = 1; x < width; x++) {
      const int at = y * (width + 3) + x;
      float sum = y;
      for (int q = 0; q < 5; q++) to[at * 5 + q] = sum += to[at * 5 + q];
      Cell own = all[at];
      own.energy += sum;
      all[at] = own;
    }
}

static double structs(int n, Cell *all) {
  double total = 0;
  // Coalesce: yes, `all` and `points`
#pragma omp target teams distribute parallel for reduction(+: total) map(all[:n])
  for (int i = 0; i < n; i++) {
    Cell *cell = &all[i];
    double squares = 0;
    for (int d = 0; d < 3; d++) squares += cell->speed[d] * all[i].speed[d];
    total += cell->energy = cell->mass * squares + points[i].x + points[i].y + points[i].z;
  }
  return total;
}

/* Only what changes is stored, since another kernel might be storing the rest. */
static void partial(int n, Cell *all, float *padded) {
  // Coalesce: yes, of `all` through
#pragma omp target teams distribute parallel for map(all[:n])
  for (int i = 0; i < n; i++)
    if (all[i].mass > 2)
      for (int d = 0; d < 3; d++) all[i].speed[d] = d ? all[i].speed[d] - all[i].mass : -0.0;
  // Coalesce: yes, of `padded` through
#pragma omp target teams distribute parallel for map(padded[:4 * n])
  for (int i = 0; i < n; i++) padded[4 * i] = padded[4 * i + 1] + padded[4 * i + 2];
  /* A store of `age` would take `flags` along. */
  static struct { double x, y, z, u; int age, flags; } mixed[COUNT];
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) mixed[i].x = mixed[i].y + mixed[i].z + mixed[i].age++;
  printf("%d\n", mixed[n - 1].age);
}

/* Each of these leaves out a part of its record, or reaches past it. Their arrays end with the last number that they touch. */
static void left_alone(int n, float *x, float *y) {
#pragma omp target teams distribute parallel for map(x[:n * 5 - 1])
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < 4; k++) x[i * 5 + k] = sum += x[i * 5 + k];
  }
#pragma omp target teams distribute parallel for map(x[:n * 5 - 2])
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < 5; k++)
      if (i < n - 1 || k < 3) x[i * 5 + k] = sum += x[i * 5 + k];
  }
#pragma omp target teams distribute parallel for map(to: x[:n * 3 + 1]) map(y[:n])
  for (int i = 0; i < n; i++) y[i] += x[3 * i] + x[3 * i + 1] + x[3 * i + 2] + x[3 * i + 3];
}

int main(void) {
  FILL(u, ALL, 0);
  FILL(v, ALL, 5);
  FILL((double *)cube, COUNT * 6, 1);
  FILL((double *)cells, COUNT * 5, 2);
  FILL((float *)points, COUNT * 3, 3);
  FILL(neighbours, COUNT * 5, 4);
  /* The second call has too few rows to occupy the device, and the third works in place. */
#pragma omp target data map(u, v)
  relax(COUNT, u, v), relax(7, v, u), relax(COUNT, u, u);
  SHOW("relax", u, ALL);
  SHOW("relax", v, ALL);
  FILL(u, ALL, 0);
  const int lengths[] = {1, 2, 10, 15, 16, 31, 32};
  for (int each = 0; each < 7; each++) {
    softmax(COUNT - 50, lengths[each], u, v);
    SHOW("softmax", v, ALL);
  }
  gather(COUNT, 4, neighbours, u, v);
  SHOW("gather", v, ALL);
  padded(COUNT, 20, COUNT * 20, u, v), padded(COUNT, 20, COUNT * 20 - 70, u, v);
  matrices(COUNT, v);
  SHOW("padded and matrices", v, ALL);
  static float wide[COUNT * 65];
  FILL(wide, COUNT * 65, 6);
  const int shapes[][2] = {{5, 3}, {3, 64}, {3, 65}, {0, 8}};
  for (int each = 0; each < 4; each++) {
    nearest(COUNT, shapes[each][0], shapes[each][1], wide, u + 1, v);
    SHOW("nearest", v, ALL);
  }
  crowding(20, 33, wide, v);
  SHOW("crowding", v, ALL);
  rows(COUNT - 3);
  SHOW("rows", v, ALL);
  SHOW("rows", (double *)cube, COUNT * 6);
  printf("%g\n", structs(COUNT - 1, cells));
  SHOW("structs", (double *)cells, COUNT * 5);
  FILL(v, ALL, 5);
  lines(5, 200, v, cells), lines(30, 20, v, cells);
  SHOW("lines", v, ALL);
  SHOW("lines", (double *)cells, COUNT * 5);
  partial(COUNT, cells, v);
  SHOW("partial", v, ALL);
  SHOW("partial", (double *)cells, COUNT * 5);
  left_alone(COUNT, u, v);
  SHOW("left alone", u, ALL);
  SHOW("left alone", v, ALL);
}
