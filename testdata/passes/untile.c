/* Nests that are tiled by hand, in the usual spellings, and nests that only look so. */
// Checks fail: by_number 1, by_teams 1, chunks 1, whole_strips 1
#include "passes.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
enum { N = 70, ALL = N * N };
static float a[ALL], b[ALL], c[ALL];

static int least(int x, int y) { return x > y ? y : x; }

static void transposed(int n, int m, const float *from, float *to) {
  // Untile: yes, `i` and `j`
  // Transpose: yes
#pragma omp target teams distribute parallel for collapse(2) map(to: from[:ALL]) map(tofrom: to[:ALL])
  for (int ii = 0; ii < n; ii += 32)
    for (int jj = 0; jj < m; jj += 32)
      for (int i = ii; i < ii + 32 && i < n; i++)
        for (int j = jj; j < MIN(jj + 32, m); j++) to[j * n + i] = from[i * m + j];
}

/* The size of a tile is a variable, and only the outermost loop has a directive. */
static void stencil(int n, int size, const float *u, float *v) {
  int ii, jj, i, j;
  // Untile: yes, `i` and `j`
#pragma omp target teams distribute parallel for private(jj, i, j) map(to: u[:ALL]) map(tofrom: v[:ALL])
  for (ii = 1; ii <= n - 2; ii += size)
    for (jj = 1; jj < n - 1; jj += size)
      for (i = ii; i <= MIN(ii + size - 1, n - 2); i++)
        for (j = jj; j < least(jj + size, n - 1); j++) v[i * n + j] = u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1];
}

/* The directives vouch for all loops. Unless the tiles divide the range, the last ones reach past `n`. */
static float by_teams(int n, const float *from, float *to) {
  float sum = 0;
  // Untile: yes, `i` and `j`
#pragma omp target teams distribute collapse(2) reduction(+: sum) map(to: from[:ALL]) map(tofrom: to[:ALL])
  for (int ii = 0; ii < n; ii += 16)
    for (int jj = 0; jj < n; jj += 16) {
#pragma omp parallel for collapse(2) reduction(+: sum)
      for (int i = ii; i < ii + 16; i++)
        for (int j = jj; j < jj + 16; j++) sum += to[i * N + j] = 2 * from[i * N + j];
    }
  return sum;
}

/* A test keeps the last tiles within the range. The second region's test also cuts one of the loops shorter. */
static void guarded(int n, int m, const float *x, const float *y, float *z) {
#pragma omp target data map(to: x[:ALL], y[:ALL]) map(tofrom: z[:ALL])
  {
    // Untile: yes, `i` and `j`
    // Tile: yes
#pragma omp target teams distribute collapse(2)
    for (int ii = 0; ii < n; ii += 16)
      for (int jj = 0; jj < m; jj += 16)
#pragma omp parallel for collapse(2)
        for (int i = ii; i < ii + 16; i++)
          for (int j = jj; j < jj + 16; j++)
            if (i < n && j < m) {
              float sum = 0;
              for (int k = 0; k < N; k++) sum += x[i * N + k] * y[k * N + j];
              z[i * N + j] = sum;
            }
    // Untile: yes, `i`
#pragma omp target teams distribute parallel for
    for (int ii = 0; ii < n; ii += 16)
      for (int i = ii; i < ii + 16; i++)
        if (i < 40 && i < n) z[i] += 1;
  }
}

/* With `to` just ahead of `from`, the order within a strip matters. */
static void chunks(int n, const float *from, float *to) {
  // Untile: yes, `i`
#pragma omp target teams distribute parallel for
  for (int first = 0; first < n; first += 256) {
    int end = first + 256;
    if (end > n) end = n;
    for (int i = first; i < end; i++) to[i] = from[i] + 1;
  }
}

/* Too few strips stop short of `n`. */
static void by_number(long strips, long n, float *x) {
  // Untile: yes, `i`
#pragma omp target teams distribute parallel for map(tofrom: x[:ALL])
  for (long strip = 0; strip < strips; strip++) {
    const long first = 3 + strip * 50, length = n - first < 50 ? n - first : 50;
    for (long i = first; i < first + length; i++) x[i] += i;
  }
}

static void whole_strips(int n, float *x) {
  // Untile: yes, `i`
#pragma omp target teams distribute parallel for map(tofrom: x[:ALL])
  for (int strip = 0; strip < n / 64; strip++)
    for (int i = strip * 64; i < (strip + 1) * 64; i++) x[i] += i;
}

/* The sums round, so their order shows. */
static void products(int n, int p, const float *x, const float *y, float *z) {
#pragma omp target data map(to: x[:ALL], y[:ALL]) map(tofrom: z[:ALL])
  {
    // Untile: yes, `i`, `j` and `k`
    // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
    for (int ii = 0; ii < n; ii += 32)
      for (int jj = 0; jj < n; jj += 32)
        for (int kk = 0; kk < p; kk += 8)
          for (int i = ii; i < MIN(ii + 32, n); i++)
            for (int j = jj; j < MIN(jj + 32, n); j++)
              for (int k = kk; k < MIN(kk + 8, p); k++) z[i * n + j] += x[i * p + k] * y[k * n + j] * 65536;
    // Untile: yes, `i`, `k` and `j`
    // Tile: yes
#pragma omp target teams distribute parallel for
    for (int ii = 0; ii < n; ii += 16)
      for (int kk = 0; kk < p; kk += 16)
        for (int jj = 0; jj < n; jj += 16) {
          const int i_end = least(ii + 16, n), k_end = least(kk + 16, p), j_end = least(jj + 16, n);
          for (int i = ii; i < i_end; i++)
            for (int k = kk; k < k_end; k++)
              for (int j = jj; j < j_end; j++) z[i * n + j] += x[i * p + k] * y[k * n + j];
        }
    /* Each strip of terms has a sum of its own, so those strips stay. */
    // Untile: yes, `i` and `j` are
#pragma omp target teams distribute parallel for collapse(2)
    for (int ii = 0; ii < n; ii += 32)
      for (int jj = 0; jj < n; jj += 32)
        for (int kk = 0; kk < p; kk += 8)
          for (int i = ii; i < MIN(ii + 32, n); i++)
            for (int j = jj; j < MIN(jj + 32, n); j++) {
              float sum = 0;
              for (int k = kk; k < MIN(kk + 8, p); k++) sum += x[i * p + k] * y[k * n + j];
              z[i * n + j] += sum;
            }
  }
}

static void left_alone(int n) {
  float last;
  // Untile: no, may meet in `c`
#pragma omp target teams distribute parallel for
  for (int ii = 0; ii < n; ii += 16)
    for (int i = ii; i < MIN(ii + 16, n); i++) c[i] += i % 16 ? c[i - 1] : 0;
  // Untile: no, use `ii`
#pragma omp target teams distribute parallel for
  for (int ii = 0; ii < n; ii += 16)
    for (int i = ii; i < MIN(ii + 16, n); i++) c[i] += ii;
  const size_t size = n > 0 ? n : 0;
  // Untile: no, `last` may carry a value
#pragma omp target teams distribute parallel for private(last)
  for (size_t ii = 0; ii < size; ii += 16)
    for (size_t i = ii; i < MIN(ii + 16, size); i++) c[i] += i % 16 ? last : 0, last = a[i];
  // Untile: no, a jump
#pragma omp target teams distribute parallel for
  for (int ii = 0; ii < n; ii += 16)
    for (int i = ii; i < MIN(ii + 16, n); i++) {
      if (a[i] > 6) break;
      c[i]++;
    }
  /* These strips leave gaps, start late, or end at the greater of two values. */
#pragma omp target teams distribute parallel for
  for (int ii = 0; ii < n; ii += 16)
    for (int i = ii; i < MIN(ii + 15, n); i++) c[i] += 3;
#pragma omp target teams distribute parallel for
  for (int ii = 0; ii < n; ii += 16)
    for (int i = ii + 1; i < MIN(ii + 16, n); i++) c[i] += 5;
#pragma omp target teams distribute parallel for
  for (int ii = 0; ii < 8; ii += 16)
    for (int i = ii; i < (ii + 16 < n ? n : ii + 16); i++) c[i] += 7;
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  for (int n = -1; n <= N; n += 35) {
    transposed(n, N - 3, a, c);
    SHOW("transposed", c, ALL);
    stencil(n, 7, a, c);
    SHOW("stencil", c, ALL);
    products(n, 5, a, b, c);
    products(n, N - 1, a, b, c);
    SHOW("products", c, ALL);
    guarded(n, N - 5, a, b, c);
    SHOW("guarded", c, ALL);
    FILL(c, ALL, 1);
    left_alone(n);
    SHOW("left alone", c, ALL);
  }
  printf("%g\n", by_teams(48, a, c));
  printf("%g\n", by_teams(50, b, c));
  SHOW("by teams", c, ALL);
#pragma omp target data map(to: a) map(tofrom: c)
  chunks(ALL - 1, a, c), chunks(200, c, c + 1);
  SHOW("chunks", c, ALL);
  by_number(9, 420, c), by_number(20, 420, c), by_number(4, 420, c);
  SHOW("by number", c, ALL);
  whole_strips(640, c), whole_strips(700, c);
  SHOW("whole strips", c, ALL);
}
