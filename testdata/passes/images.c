/* Loops over the rows and columns of small images, which become one where they leave no gap, and thin products. */
// Checks fail: near_misses 4, of_teams 8, of_the_grid 5, other_lengths 6, sums 7, thin 3
#include "passes.h"

enum { ALL = 40000 };
static float a[ALL], b[ALL], c[ALL];
#define LOOP _Pragma("omp target teams distribute parallel for")
#define EACH(i, count) for (int i = 0; i < (count); i++)

static void sums(int n, int h, int w, const float *a, float *c) {
  // Normalize: yes, the loops over `y` and `x` become one
  // Lanes: yes
  LOOP
  EACH(z, n) {
    float sum = 0;
    EACH(y, h) {
      const float *row = &a[(z * h + y) * w];
      EACH(x, w) sum += row[x];
    }
    EACH(y, h) EACH(x, w) {
      const int at = (z * h + y) * w + x;
      if (a[at] == 3) continue;
      c[at] += sum;
    }
  }
  // Normalize: yes, the loops over `d`, `y` and `x` become one
  // Lanes: yes
  LOOP
  EACH(z, n) EACH(d, h) EACH(y, h) EACH(x, 2) c[z] += a[(((size_t)d * h + y) * 2 + x) * n + z];
  int y, x;
  // Normalize: yes, the loops over `y` and `x` become one
#pragma omp target teams distribute parallel for private(y, x)
  EACH(z, n) {
    float most = 0;
    for (y = 0; y < h; y++)
      for (x = 0; x < w; x++)
        if (a[z + y * w + x] * (y * w + x) > most) most = a[z + y * w + x] * (y * w + x);
    c[z] += most;
  }
}

/* Each nest would mean something else as one loop. */
static void near_misses(int n, int h, int w, const float *a, float *c) {
  LOOP
  EACH(z, n) {
    float sum = 0;
    int width = w, *at = &width, scale = 1;
    EACH(y, h) EACH(x, w) sum += a[y * (w + 1) + x];
    EACH(y, h) EACH(x, w) sum += a[y * w + x] * x;
    EACH(y, h) EACH(x, w) {
      if (a[z + y * w + x] == 7) break;
      sum += a[y * w + x];
    }
    EACH(y, h) EACH(x, width) sum += a[y * width + x], *at -= y * width + x == 30;
    EACH(y, h) {
      const int first = y * w * scale;
      EACH(x, w) scale = 3 - scale, sum += a[first + x * scale];
    }
    EACH(y, h) EACH(x, w) sum += a[(size_t)z + y * w + x] * sizeof(y * w + x);
    EACH(y, h) EACH(x, 20u) sum += a[y * 20 + x];
    c[z] += sum;
  }
}

static void of_teams(int n, int h, int w, const float *a, float *c) {
  // Normalize: yes, the threads of a reduction share the loop over `x` too
  // Normalize: yes, the loops over `y` and `x` become one
#pragma omp target teams distribute
  EACH(z, n) {
    float sum = 0;
#pragma omp parallel for reduction(+: sum)
    EACH(y, h) EACH(x, w) sum += a[(z * h + y) * w + x];
    c[z] += sum;
  }
  /* A thread has to run its row in order. */
#pragma omp target teams distribute
  EACH(z, n) {
    float sum = 0, last;
#pragma omp parallel for reduction(+: sum)
    EACH(y, h) EACH(x, w) sum += c[(z * h + y) * (w + 1) + x + 1] = a[x] - c[(z * h + y) * (w + 1) + x];
#pragma omp parallel for reduction(+: sum) private(last)
    EACH(y, h) EACH(x, w) sum += last = x ? last + a[y * w + x] : 0;
    c[ALL - 1 - z] += sum;
  }
}

static void of_the_grid(int n, int h, int w, const float *a, const float *b, float *c) {
  // Normalize: yes, the loops over `y` and `x` become one
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
  EACH(y, h) EACH(x, w) {
    const float *in = a + y * w * n + x * n;
    EACH(j, 2 * n) EACH(k, n) c[(y * w + x) * 2 * n + j] += in[k] * b[j * n + k];
  }
  int y, x, k;
  // Normalize: yes, the loops over `y` and `x` become one
  // Transpose: yes
#pragma omp target teams distribute parallel for collapse(3)
  for (y = 0; y < h; y++)
    for (x = 0; x < w; x++)
      for (k = 0; k < n; k++) c[(k * h + y) * w + x] += a[(y * w + x) * n + k];
}

int height, width;
static void widen(void) { width++; }
struct shape { int height, width, by_columns; };

/* Lengths and flags that are globals, or members of a struct that is passed by value or mapped. */
static void other_lengths(struct shape own, struct shape *mapped, const float *a, float *c) {
  // Normalize: yes, loops over `row` and `column`
  LOOP
  EACH(t, height * width) c[t] += t / width + 3 * (t % width);
  // Normalize: yes, `own.by_columns` is tested before the loop
  // Normalize: yes, become one
  // Unnest: yes, launches 2
  LOOP
  EACH(z, 40) {
    if (own.by_columns) EACH(y, own.height) EACH(x, own.width) c[z] += a[(y * own.width + x) * 40 + z];
    else EACH(y, height) EACH(x, width) c[z] += a[(z * height + y) * width + x];
  }
  // Normalize: yes, loops over `row` and `column`
#pragma omp target teams distribute parallel for map(mapped[:1])
  EACH(t, mapped->height * mapped->width) c[t] += t / mapped->width + 3 * (t % mapped->width);
  /* The loop changes its own length. */
#pragma omp target teams distribute parallel for map(mapped[:1])
  EACH(z, 1) EACH(y, mapped->height) EACH(x, mapped->width) {
    c[z] += a[y * mapped->width + x];
    if (y * mapped->width + x == 30) mapped->width--;
  }
  /* The totals no longer are these products. */
  const int total = height * width, own_total = own.height * own.width;
  widen(), own.width++;
  LOOP
  EACH(t, total) c[t] += t / width + 3 * (t % width);
  LOOP
  EACH(t, own_total) c[t] += t / own.width + 3 * (t % own.width);
}

static void thin(int rows, int columns, int terms, const float *a, const float *b, float *c) {
#pragma omp target teams distribute parallel for collapse(2)
  EACH(i, rows) EACH(j, columns) {
    float sum = 0;
    EACH(k, terms) sum += a[i * terms + k] * b[j * terms + k];
    c[i * columns + j] = sum;
  }
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  for (int signs = 0; signs < 4; signs++) {
    const int h = signs & 1 ? -7 : 7, w = signs & 2 ? -11 : 11;
    INTO_C(sums(40, h, w, a, c));
    INTO_C(near_misses(40, h, w, a, c));
    INTO_C(of_teams(40, h, w, a, c));
    struct shape shape = {height = h, width = w, signs < 2};
    INTO_C(other_lengths(shape, &shape, a, c));
    INTO_C(of_the_grid(40, h, w, a, b, c));
  }
  /* The first two get tiles. The others have too few rows, cells or terms. */
  INTO_C(thin(10, 200, 30, a, b, c));
  INTO_C(thin(200, 11, 30, a, b, c));
  INTO_C(thin(9, 200, 30, a, b, c));
  INTO_C(thin(20, 20, 30, a, b, c));
  INTO_C(thin(10, 200, 20, a, b, c));
}
