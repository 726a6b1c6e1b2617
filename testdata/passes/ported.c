/* Loops as they come from CUDA: padded ranges with a guard, and tiles whose loops count from zero. */
// Checks fail: guards 4, tiles 1, whole_tiles 2
#include "passes.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
enum { N = 70, ALL = 80 * 80 };
static float a[ALL], b[ALL], c[ALL];
#define LOOP _Pragma("omp target teams distribute parallel for")
#define LOOPS _Pragma("omp target teams distribute parallel for collapse(2)")
#define CELL                                                       \
  float sum = 0;                                                   \
  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j]; \
  c[i * n + j] += sum;

static void guards(int padded, int n, long m, const float *a, const float *b, float *c) {
  // Normalize: yes, a test of `i` and `j` moves
  // Tile: yes
  LOOPS
  for (int i = 0; i < padded; i++)
    for (int j = 0; j < padded; j++)
      if (i < n && m > j) { CELL }
  /* The test of the triangle stays. */
  // Normalize: yes, a test of `i` and `j` moves
  // Tile: yes
  LOOPS
  for (int i = 0; i < padded; i++)
    for (int j = 0; j < padded; j++) {
      if (i >= n || j > i || j >= m) continue;
      CELL
    }
  // Normalize: yes, a test of `i` and `j` moves
  // Transpose: yes
  LOOP
  for (int i = 1; i <= padded; i++) {
    const float *row = a + i * 71;
    if (i > n) continue;
    for (int j = 0; j < padded; j++) {
      if (j >= padded - 9) break;
      c[j * 71 + i] += row[j];
    }
  }
}

static int limit = 30;
#pragma omp declare target(limit)

/* Each of these guards has to stay. */
static void other_guards(int padded, int n, unsigned m, int zero, float *c) {
  int last = -1, j = -1, count = 0;
  /* The comparison is unsigned, so it fails below zero. */
  // Stream: no
  LOOP
  for (int i = -5; i < padded; i++)
    if (i < m) c[i + 5]++;
  /* The limit must not be evaluated. */
  LOOP
  for (int i = 0; i < zero; i++)
    if (i < n / zero) c[i]++;
  LOOP
  for (int i = 0; i < padded; i++) {
    const int n = 2 * (i % 20);
    if (i < n) c[i]++;
  }
  LOOP
  for (int i = 0; i < padded; i++)
    if (i < n) c[i]++;
    else c[i]--;
  LOOP
  for (int i = 0; i < padded; i++)
    if (i < n || i < limit) c[i]++;
  LOOP
  for (int i = padded - 1; i >= 0; i--)
    if (i < n) c[i]++;
  /* The first iteration leaves the inner loop, though later ones would pass the test. */
  LOOP
  for (int i = 0; i < padded; i++)
    for (int k = 0; k < padded; k++) {
      if (k >= n || i > k) break;
      c[i * 80 + k]++;
    }
#pragma omp target teams distribute parallel for lastprivate(last) map(last)
  for (last = 0; last < padded; last++)
    if (last < n) c[last]++;
#pragma omp target teams distribute parallel for map(j)
  for (int i = 0; i < 1; i++)
    for (j = 0; j < padded; j++)
      if (j < n) c[j]++;
#pragma omp target teams distribute parallel for reduction(+: count)
  for (int i = 0; i < padded; i++) {
    const int before = count++;
    if (i < n) c[i] += before >= 0;
  }
  printf("%d %d %d\n", last, j, count);
}

static void tiles(int n, const float *a, const float *b, float *c) {
  const int blocks = (n + 15) / 16;
  // Normalize: yes, `ti` and `tj` starts
  // Untile: yes, `i` and `j`
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(4)
  for (int bi = 0; bi < blocks; bi++)
    for (int bj = 0; bj < blocks; bj++)
      for (int ti = 0; ti < 16; ti++)
        for (int tj = 0; tj < 16; tj++) {
          int i = bi * 16 + ti, j = tj + 16 * bj;
          if (i >= n || j >= n) continue;
          CELL
        }
  // Untile: yes, `i` and `j`
  // Transpose: yes
  LOOP
  for (int ii = 0; ii < n; ii += 16)
    for (int jj = 0; jj < n; jj += 16)
      for (int i = 0; i < 16 && ii + i < n; i++)
        for (int j = 0; j < MIN(16, n - jj); j++) c[(jj + j) * n + ii + i] += *(a + (ii + i) * n + j - 1 + jj + 1);
  /* Only the directive says that the cells differ. One declaration holds a counter to be, and other sums. */
  // Untile: yes, `i` and `tj`
#pragma omp target teams distribute parallel for collapse(4)
  for (int bi = 0; bi < blocks; bi++)
    for (int bj = 0; bj < blocks; bj++)
      for (int ti = 0; ti < 16; ti++)
        for (int tj = 0; tj < 16; tj++) {
          int at = (bi * 16 + ti) * 80 + bj * 16 + tj, i = bi * 16 + ti;
          c[at * 7 % ALL] += i;
        }
}

static void whole_tiles(int n, int width, const float *a, const float *b, float *c) {
  int blocks = n / 16, bi, bj, ti, tj, i, j;
  // Normalize: yes, `bi` and `bj` steps
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2) private(ti, tj, i, j)
  for (bi = 0; bi < blocks; bi++)
    for (bj = 0; bj < blocks; bj++)
      for (ti = 0; ti < 16; ti++) {
        i = bi * 16 + ti;
        for (tj = 0; tj < 16; tj++) {
          j = bj * 16 + tj;
          CELL
        }
      }
  // Untile: yes
  LOOP
  for (int block = 0; block < blocks; block++)
    for (int k = block * 8; k < (block + 1) * 8; k++) c[k] += a[k];
  // Untile: yes
#pragma omp target teams distribute
  for (int block = 0; block < 5; block++) {
    const int first = block * width;
#pragma omp parallel for schedule(static, 1)
    for (int thread = 0; thread < width; thread++) {
      const int at = first + thread;
      if (at < n) c[at] += b[at];
    }
  }
}

/* Each of these needs its counter, or that of its block. */
static void other_tiles(int blocks, const float *a, float *c) {
  /* Or it is a plain nest over rows, whose loops stay as they are. */
  // Stream: yes, with wide accesses
  LOOP
  for (int i = 0; i < blocks; i++)
    for (int j = 0; j < blocks; j++) c[i * blocks + j] += a[i * blocks + j];
  // Deepen: yes, `t`
  LOOP
  for (int first = 0; first < 16 * blocks; first += 16)
    for (int t = 0; t < 16; t++) c[first + t] += a[t];
  LOOP
  for (int first = 0; first < 16 * blocks; first += 16)
    for (int t = 0; t < 16; t++) c[first + t] += a[first];
  LOOP
  for (int first = 0; first < 16 * blocks; first += 16)
    for (int t = 0; t < 16; t++) c[first + t] += a[first - t + 15];
  /* The order of a floating-point sum counts. */
  LOOP
  for (int first = 0; first < 16 * blocks; first += 16)
    for (int t = 0; t < 16; t++) c[first + t] += 3e8f + first + t - 3e8f;
  /* The first sum wraps round, and the second does not. */
  LOOP
  for (int first = 0; first < 16 * blocks; first += 16)
    for (int t = 0; t < 16; t++) c[first + t] += (-20u + first + 0L + t) >> 32;
  LOOP
  for (int first = 0; first < 16 * blocks; first += 16)
    for (int t = 0; t < 16; t++) {
      int i = first + t;
      c[i] += 2;
      i++;
      c[i - 1] += i;
    }
}

/* Eight rows at a time in registers, as in llm.c. Those become a batch. */
static void unrolled_rows(int rows, int n, const float *a, const float *b, float *c) {
  // Tile: yes, of `first` by
  LOOP
  for (int first = 0; first < rows; first += 8)
    for (int j = 0; j < n; j++) {
      float sums[8];
      for (int row = 0; row < 8; row++) sums[row] = 0;
      for (int k = 0; k < 9; k++) {
        const float weight = b[j * 9 + k];
        for (int row = 0; row < 8; row++) sums[row] += a[(first + row) * 9 + k] * weight;
      }
      for (int row = 0; row < 8; row++) c[(first + row) * n + j] = sums[row];
    }
}

/* `group` is added to each subscript, but its loop leaps, so the other one goes to neighbouring threads. */
static void butterflies(int n, int half, float *c) {
  // Deepen: yes, `j` runs fastest
  LOOPS
  for (int j = 0; j < half; j++)
    for (int group = 0; group < n; group += 2 * half) {
      const float low = c[group + j], high = c[group + j + half];
      c[group + j] = low + high;
      c[group + j + half] = low - high;
    }
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  INTO_C(guards(80, N, N - 3, a, b, c));
  INTO_C(guards(40, N, 9, a, b, c));
  INTO_C(guards(80, -1, N, a, b, c));
  INTO_C(other_guards(80, 25, 33, 0, c));
  INTO_C(tiles(N, a, b, c));
  INTO_C(tiles(1, a, b, c));
  INTO_C(tiles(-40, a, b, c));
  INTO_C(whole_tiles(N, 24, a, b, c));
  INTO_C(whole_tiles(-N, 3, a, b, c));
  INTO_C(other_tiles(9, a, c));
  INTO_C(unrolled_rows(200, 30, a, b, c));
  INTO_C(butterflies(ALL, 64, c));
}
