/* One loop whose counter the body takes apart, in the usual spellings, and loops that only look so. */
// Checks fail: spellings 40, with_clauses 1, wrapping 2
#include "passes.h"

enum { ALL = 30000, SIDE = 32 };
static float a[ALL], b[ALL], c[ALL];
#define LOOP _Pragma("omp target teams distribute parallel for")

static void batches(int count, int n, const float *a, const float *b, float *c) {
  // Normalize: yes, loops over `batch`, `i` and `j`
  // Tile: yes
  LOOP
  for (int t = 0; t < count * n * n; t++) {
    const int j = t % n, i = (t / n) % n, batch = t / (n * n);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[(batch * n + i) * n + k] * b[(batch * n + k) * n + j];
    c[t] += sum;
  }
}

/* Each of these is right for any signs of the lengths, as the subscripts do not use the digits. */
static void spellings(int depth, int height, int width, float *c) {
  const int plane = height * width, total = depth * plane;
  // Normalize: yes, loops over `z`, `y` and `x`
  LOOP
  for (int t = 0; t < total; t++) {
    int z = t / plane, rest = t % plane;
    int y = rest / width, x = rest - y * width;
    c[t] += z + 3 * y + 7 * x + rest;
  }
  // Normalize: yes, loops over `plane_1`, `y` and `x`
  LOOP
  for (int t = 0; t < width * depth * height; t++) {
    int rest = t;
    const int x = rest % width;
    rest /= width;
    const int y = rest % height;
    rest = rest / height;
    c[t] += rest + 3 * y + 7 * x + plane;
  }
  // Normalize: yes, loops over `batch`, `plane`, `row` and `column`
  LOOP
  for (int t = 0; t < 2 * depth * height * width; t++)
    c[t] += t / (depth * height * width) + 3 * (t / width / height % depth) + 5 * (t / width) + t % (height * width);
  // Normalize: yes, loops over `z`, `y` and `x`
  LOOP
  for (long t = 0; t < (long)depth * height * width; t++) {
    const int x = (int)(t % width), y = t / width % height, z = t / ((long)height * width);
    c[t] += (t / width % height * 1000000000 >> 30) + z + y * x;
  }
  // Normalize: yes, loops over `plane`, `row` and `column`
  LOOP
  for (int t = 0; t < depth * SIDE * SIDE; t++) c[t] += t % SIDE + 2 * (t % (SIDE * SIDE) / SIDE) + 3 * (t / 1024);
}

static void of_sizes(size_t depth, size_t height, size_t width, const float *a, float *c) {
  // Normalize: yes, loops over `z`, `y` and `x`
  // Transpose: yes
  LOOP
  for (size_t t = 0; t < depth * height * width; t++) {
    const size_t area = height * width, z = t / area, y = t % area / width, x = t % width;
    c[z * area + x * height + y] += a[t];
  }
}

/* Two negative lengths give these loops iterations whose digits no nest has. */
static void of_mixed_types(int height, int width, const float *a, float *c) {
  const size_t total = height * width;
  // Normalize: yes, loops over `y` and `x`
  // Unnest: yes, launches 2
  // Transpose: yes
  LOOP
  for (size_t t = 0; t < (size_t)height * width; t++) {
    const int y = t / width, x = t % width;
    c[x * (height < 0 ? 1 : height) + y] += a[t];
  }
  // Normalize: yes, loops over `plane`, `row` and `column`
  LOOP
  for (size_t t = 0; t < 3 * total; t++) c[t] += t / (height * width) + 3 * (t / width % height) + 5 * (t % width) + (t / width - 1) % 7;
}

/* The product may wrap round, to zero or to a few iterations. */
static void wrapping(unsigned height, unsigned width, float *c) {
  // Normalize: yes, loops over `y` and `x`
  // Unnest: yes, launches 2
  LOOP
  for (unsigned t = 0; t < height * width; t++) {
    const unsigned y = t / width, x = t % width;
    c[t] += y + 3 * x;
  }
  // Normalize: yes, loops over `row` and `column`
  LOOP
  for (int t = 0; t < height * width; t++) c[t] += (t / width - 1) % 5 + t % width;
}

/* Only the launch can tell whether the bound is a multiple of the lengths. */
static void of_a_total(int total, size_t wide_total, int height, int width, const float *a, float *c) {
  // Normalize: yes, loops over `y` and `x`.
  // Unnest: yes, launches 2
  // Transpose: yes
  LOOP
  for (int t = 0; t < total; t++) {
    const int y = t / width, x = t % width;
    c[x * height + y] += a[t] * (y % 2);
  }
  // Normalize: yes, loops over `plane`, `row` and `column`
#pragma omp target teams distribute parallel for schedule(static)
  for (size_t t = 0; t < wide_total; t++) c[t] += t / (height * width) + 3 * (t / width % height) + 5 * (t % width);
}

static void with_clauses(int height, int width, const float *a, float *c) {
  int t, y, x;
  // Normalize: yes, loops over `row` and `column`
  // Transpose: yes
#pragma omp target teams distribute parallel for private(y, x) shared(a, c) schedule(static, 1)
  for (t = 0; t < height * width; t++) {
    y = t / width;
    x = t % width;
    c[x * height + y] += a[t];
  }
  // Normalize: yes, loops over `row` and `column`
  // Transpose: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int z = 0; z < 3; z++)
    for (int t = 0; t < 64 * height; t++) c[(z * 64 + (t & 63)) * height + (t >> 6)] += a[z * 64 * height + t];
  // Normalize: yes, loops over `row` and `column`
#pragma omp target teams distribute
  for (int z = 0; z < 3; z++) {
#pragma omp parallel for
    for (int t = 0; t < height * width; t++) c[z * height * width + t] += t / width - t % width * z;
  }
  /* A shift does not divide a negative digit. */
  LOOP
  for (int t = 0; t < -height * 4 * -width; t++) c[t] += (t / -width >> 2) + (t / -width & 3) + t % -width;
}

/* None of these has digits that loops could count. */
static void near_misses(int height, int width, float *c) {
  // Stream: yes
  LOOP
  for (int t = 0; t < 2 * height * width; t++) c[t] += t / height + t % width;
  // Stream: yes
  LOOP
  for (int t = 0; t < height * width + 1; t++) c[t] += t / width + t % width;
  // Stream: yes
  LOOP
  for (int t = 0; t < height * width; t++) {
    int rest = t;
    if (c[t] > 3) rest /= width;
    c[t] += rest % width + rest / width;
  }
  // Stream: yes
  LOOP
  for (int t = 0; t < height * width; t++) {
    int rest = t;
    rest /= 3;
    c[t] += rest % width + t / width;
  }
  /* Here the digits are right, but the variables do not hold them. */
  LOOP
  for (int t = 0; t < height * width; t++) {
    const signed char row = t / width * 20;
    const unsigned char narrow = t % width;
    int column = t % width;
    column++;
    c[t] += row + narrow / 2 + column + t / 2u;
  }
}

/* The body's own `t` and `at` hide others, and still have the values of each iteration. */
static void hidden(int count, float *c) {
  LOOP
  for (int t = 0; t < count; t++) {
    const int outer = t;
    {
      const int t = outer;
      c[t] += t / 7 + t % 5;
    }
  }
  LOOP
  for (int t = 0; t < count; t++) {
    const int at = t + 4;
    c[at] += at;
    {
      const int at = t % 3;
      c[t + 4] += at;
    }
  }
}

/* A start that is clamped to zero is often negative, and does not send the launch to the general kernel. */
static void clamped(int first, float *c) {
  LOOP
  for (int t = first < 0 ? 0 : first; t < 99; t++) c[t] += t;
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  INTO_C(batches(3, 50, a, b, c));
  for (int signs = 0; signs < 8; signs++) {
    INTO_C(spellings(signs & 1 ? -3 : 3, signs & 2 ? -5 : 5, signs & 4 ? -37 : 37, c));
  }
  INTO_C(spellings(3, 0, 37, c));
  INTO_C(of_sizes(3, 40, 37, a, c));
  INTO_C(of_mixed_types(40, 37, a, c));
  INTO_C(of_mixed_types(-40, -37, a, c));
  INTO_C(of_mixed_types(0, -37, a, c));
  INTO_C(wrapping(40, 37, c));
  INTO_C(wrapping(65536, 65536, c));
  INTO_C(wrapping(3, 1431655799, c));
  INTO_C(of_a_total(40 * 37, 3 * 40 * 37, 40, 37, a, c));
  INTO_C(of_a_total(40 * 37 - 1, 41 * 37, 40, 37, a, c));
  INTO_C(of_a_total(0, 0, 0, 0, a, c));
  INTO_C(with_clauses(40, 37, a, c));
  INTO_C(hidden(20000, c));
  INTO_C(clamped(-5, c));
  INTO_C(near_misses(9, 300, c));
}
