// Checks fail: by_hand 4, changed_factor 1, places 1
#include "passes.h"
#include "normalize.h"
#include <string.h>

#define SIZE 6000
static float a[SIZE], b[SIZE], c[SIZE];
#define LOOP _Pragma("omp target teams distribute parallel for")

static float dot(size_t m, const float *a, const float *b) {
  float sum = 0;
  // The terms are exact.
  for (size_t k = 0; k < m; k++) sum += a[k] * b[k];
  return sum;
}

/* It changes its parameters, and what the caller read its count from. */
static void shift(int count, float *row, int *counts) {
  *counts = 0;
  for (int k = count; k > 0; k--, count--) row[k] = row[count - 1];
}

static float until_zero(int m, const float *row) {
  for (int k = 0; k < m; k++)
    if (row[k] == 0) return k;
  return m;
}

static void functions(int n, int m, const float *a, const float *b, float *c) {
  // Normalize: yes, `dot`
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) c[i] = dot(m, a + i * m, b) / (1 + dot(m, b, b));
  // Normalize: yes, `distance`
  // Tile: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) c[n + i * n + j] = distance(m, &a[i * m], &b[j * m]);
  // Normalize: yes, `shift`
  LOOP
  for (int i = 0; i < n; i++) {
    int count[1] = {i % 7};
    if (i % 2) shift(count[0], c + 8 * i, count);
    else c[8 * i] = count[0];
  }
  /* These stay calls: one may not be made, and the other returns from its loop. */
  // Stream: yes
  LOOP
  for (int i = 0; i < n; i++) c[i] += i % 2 ? dot(m, a + i * m, b) : until_zero(m, a + i * m);
}

#define WEIGHT 2
static float weighted(int m, const float *row) {
  float sum = 0;
  for (int k = 0; k < m; k++) sum += WEIGHT * row[k];
  return sum;
}
#undef WEIGHT
#define WEIGHT 3

enum { BIAS = 5 };
static float biased(int m, const float *row) {
  float sum = BIAS;
  for (int k = 0; k < m; k++) sum += row[k];
  return sum;
}

#define FOR_ROWS(statement) LOOP for (int i = 0; i < n; i++) { statement; }
#define TWICE(x) ((x) + (x))

/* A macro and an enumerator mean something else at the call, so those two functions stay calls. */
static void other_meanings(int n, int m, const float *a, float *c) {
  const int BIAS = 70;
  // Stream: no
  LOOP
  for (int i = 0; i < n; i++) c[i] = weighted(m, a + i * m) + WEIGHT;
  // Stream: no
  LOOP
  for (int i = 0; i < n; i++) c[n + i] = biased(m, a + i * m) + BIAS;
  // Normalize: yes, `dot`
  FOR_ROWS(c[2 * n + i] = TWICE(dot(m, a + i * m, a)))
}

typedef struct { int columns; float *cells; } Matrix;
static float get(Matrix m, int i, int j) { return m.cells[i * m.columns + j]; }
static float at(const float *cells, int m, int i, int j) { return cells[i * m + j]; }
static void set(float *cells, int m, int i, int j, float value) { cells[i * m + j] = value; }

static void accessors(int n, int m, float *a, float *c) {
  // Normalize: yes, `set`
  // Transpose: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) set(c, n, j, i, at(a, m, i, j));
  // Normalize: yes, `get`
  LOOP
  for (int i = 0; i < n; i++) {
    const Matrix whole = {m, a};
    for (int j = 0; j < m; j++) c[i] += get(whole, i, j);
  }
}

static void advancing(int n, int m, const float *a, const float *b, float *c) {
  // Normalize: yes, `row` and `column`
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      const float *row = a + i * m, *column = b + j;
      float sum = 0;
      for (int k = 0; k < m; k++) {
        sum += *row++ * *column;
        column += n;
      }
      c[i * n + j] = sum;
    }
  // Normalize: yes, `to` and `from`
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++) {
    int to = i * n, from = i * m + m;
    for (int j = 2; j < n / 2; j++, to++) c[to] += a[--from];
  }
  /* One index advances only in some iterations, and the other is read after the loop. */
  // Deepen: no
  LOOP
  for (int i = 0; i < n; i++) {
    int kept = i * n, all = i * m;
    for (int j = 0; j < m / 2; j++, all++)
      if (a[all] > 3) c[kept++] = j;
    c[kept] = all;
  }
}

static void counting(int n, int m, const float *a, float *c) {
  // Normalize: yes, `j`
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    int j = i % 3;
    while (j < m) {
      sum += a[i * m + j];
      j++;
    }
    c[i] = sum;
  }
  /* The counter's last value is read, and the second loop goes on from it. */
  // Normalize: yes, `j`
  LOOP
  for (int i = 0; i < n; i++) {
    int j = 0;
    while (j < m / 2) c[i] += a[j++];
    for (; j < m; j += 2) c[i] -= a[j];
    c[i] += j;
  }
  // Normalize: yes, `left`
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++) {
    const float *from = a + i * m;
    float *to = c + i * m;
    int left = m;
    while (left--) *to++ += *from++;
  }
  // Normalize: yes, `p`
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (const float *p = a + i * m; p < a + (i + 1) * m; p++) sum += *p;
    for (float *p = c + i * m, *end = p + m; p != end; ++p) *p += sum;
  }
  /* These stay: `continue` skips a step, a start has changed, a bound moves, and a count is read afterwards. */
  // Lanes: no
  LOOP
  for (int i = 0; i < n; i++) {
    int j = 0, skips = 3, start = 1, left = m;
    while (j < m) {
      if (skips-- > 0) continue;
      c[i] += a[j];
      j++;
    }
    int k = start;
    start = 5;
    while (k < m) c[i] += a[k++];
    const float *p = a, *end = a + m;
    while (p < end) c[i] += *p++ * *--end;
    while (left-- > 0) c[i] += *p++;
    c[i] += left + start;
    for (j = 0; j < m; j++) c[i] = c[i] / 2 + a[i * m + j] + a[i * m + j + 1] * (c[i] > 4);
  }
}

static int lesser(int a, int b) { return a < b ? a : b; }

static void blocks(int n, int m, const float *a, float *c) {
  // Normalize: yes, plain bounds
  // Untile: yes
  LOOP
  for (int first = 0; first < n * m; first += 100)
    for (int k = first; k < first + 100 && k < n * m; k++) c[k] += a[k];
  // Normalize: yes, plain bounds
  // Untile: yes
  LOOP
  for (int first = 0; first < n * m; first += 100)
    for (int k = first; k < lesser(first + 100, n * m); k++) c[k] += a[k];
  /* The bound changes in the loop. */
  LOOP
  for (int i = 0; i < n; i++) {
    int most = m;
    for (int k = 0; k < lesser(most, 40); k++, most--) c[i] += a[k];
  }
}

#define SCALE_ROW(by) do { int k; for (k = 0; k < m; k++) c[i * m + k] *= by; } while (0)

static void local_bounds(int n, int m, Matrix *g, const float *a, float *c) {
  // Normalize: yes, `last`
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++) {
    int width = m, last = width - 1, row = 0;
    for (int j = 1; j < last; j++) {
      row = i * m;
      c[row + j] = a[row + j - 1] + a[row + j + 1];
    }
  }
  // Normalize: yes, `columns`
  // Deepen: yes
#pragma omp target teams distribute parallel for map(g[:1])
  for (int i = 0; i < n; i++) {
    const int columns = g->columns;
    for (int j = 0; j < columns; j++) c[i * columns + j] += j;
  }
  /* The loop changes what the bound was loaded from, and a name in the other bound is hidden. */
  // Deepen: no
#pragma omp target teams distribute parallel for map(g[:1])
  for (int i = 0; i < 1; i++) {
    const int columns = g->columns, last = m - 1;
    for (int j = 0; j < columns; j++) c[j] += g->columns--;
    for (int m = 0; m < last; m++) c[m] += m;
  }
  // Normalize: yes, braces
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++) {
    const float factor = a[i];
    SCALE_ROW(factor);
  }
}

static void copies(int n, int m, const float *a, float *c) {
  // Normalize: yes, `memcpy`
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++) memcpy(&c[i * (m + 1)], a + i * m, m * sizeof *a);
  // Normalize: yes, `memset`
  LOOP
  for (int i = 0; i < n; i++) memset(c + i * (m + 1), 0, sizeof(float) * (i % m));
  // Stream: no, `memset`
  LOOP
  for (int i = 0; i < n; i++) memset(c + i * (m + 1) + 1, 0x40, m / 2 * sizeof(float));
}

static void in_c89(int n, int m, const float *a, const float *b, float *c) {
  int i, j, k, start;
  const float *row;
  // Normalize: yes, `row` and `start`
  // Tile: yes
#pragma omp target teams distribute parallel for private(j, k, row, start)
  for (i = 0; i < n; i++) {
    row = a + i * m;
    start = i * n;
    for (j = 0; j < n; j++)
      for (k = 0; k < m; k++) c[start + j] += row[k] * b[k * n + j];
  }
  // Normalize: yes, `from`
#pragma omp target teams distribute parallel for collapse(2)
  for (i = 0; i < n; i++)
    for (j = 0; j < m; j++) {
      int to, one = 1, from;
      from = i * m + j;
      to = j * n;
      to += i;
      c[to] += a[from] + one;
    }
}

/* With two negative factors the rows count down from zero. */
static void by_hand(int rows, int columns, const float *a, float *c) {
  const int total = rows * columns;
  // Normalize: yes, loops over `i` and `j`
  // Transpose: yes
  LOOP
  for (int t = 0; t < total; t++) {
    const int i = t / columns, j = t - i * columns;
    c[3000 + j * 50 + i] = a[t];
  }
}

static void several_starts(int n, int m, const float *a, float *c) {
  // Normalize: yes, sets its other variables
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    float sum, other = 0;
    int k, at = 1;
    for (int j = 0, at = i * m; j < m; j++, at++) other += a[at];
    for (k = 0, sum = at; k < m; k++) sum += a[i * m + k];
    for (int j = i * m, end = j + m; j < end; j++) other += a[j];
    c[i] = sum + 2 * other + at;
  }
  int j, at;
  // Normalize: yes, `j` gives the value of `at`
#pragma omp target teams distribute parallel for private(j, at)
  for (int i = 0; i < n; i++)
    for (j = 0, at = i * m; j < m; j++, at++) c[2 * n + at] += a[at];
  /* Here the order of the starts counts. */
  // Normalize: yes, sets its other variables
  LOOP
  for (int i = 0; i < n; i++) {
    int first = 2, j = 5, sum = 0;
    for (j = first, first = 7; j < m; j++) sum += a[j] * first;
    for (first = j, j = 1; j < first; j++) sum += a[j];
    for (int k = first++, last = first; k < last; k++) sum += a[k];
    if (i % 2)
      for (int first = 1, k = first; k < 4; k++) sum += a[k];
    c[n + i] = sum + first;
  }
}

static void places(int n, int m, const float *a, float *c) {
  // Normalize: yes, `a_best` keeps
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    int top = 0, low = 0;
    for (int j = 1; j < m; j++)
      if (a[i * m + j] > a[i * m + top]) top = j;
    for (int j = 0; j < m; j++)
      if (a[i * m + low] > a[i * m + j]) {
        low = j;
      }
    c[i] = top * 100 + low;
  }
  /* An empty loop loads nothing, the next two compare unlike elements, and the last keeps the later of equal ones. */
  LOOP
  for (int i = 0; i < n; i++) {
    int none = -(1 << 28), top = 0, mixed = 1;
    for (int j = 0; j < m - 100; j++)
      if (a[j] > a[none]) none = j;
    for (int j = 1; j < m; j++)
      if (a[i + j] > a[top]) top = j;
    for (int j = 1; j < m; j++)
      if (a[mixed + j] > a[mixed + mixed]) mixed = j;
    c[n + i] = (none < 0) + top * 100 + mixed;
    for (int j = 1; j < m; j++)
      if (a[j] >= a[top]) top = j;
    c[2 * n + i] = top;
  }
}

static void past_zeros(int n, const float *a, const float *b, float *c) {
  // Normalize: yes, skips the rest
  // Tile: yes
  LOOP
  for (int j = 0; j < n; j++)
    for (int k = 0; k < n; k++)
      if (b[j * n + k] != 0.0f) {
        const float factor = 2 * b[j * n + k];
        for (int i = 0; i < n; i++) c[j * n + i] += factor * a[k * n + i];
      }
}

static void changed_factor(int rows, int columns, float *c) {
  const int total = rows * columns;
  rows += 5;
  // Stream: yes
  LOOP
  for (int t = 0; t < total; t++) {
    const int i = t / columns, j = t % columns;
    c[t] += i * j + rows;
  }
}

static void in_one_parallel(int n, int m, const float *a, float *c) {
  // Normalize: yes, becomes a `parallel for`
  // Unnest: yes
#pragma omp target
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n * m; i++) c[i] += a[i];
#pragma omp for simd nowait
    for (int i = 0; i < n * m; i++) c[n * m + i] = c[n * m - 1 - i];
  }
  /* The same thread runs each iteration of both loops, and takes its copy from one to the other. */
  float kept;
#pragma omp target teams distribute
  for (int i = 0; i < n; i++)
#pragma omp parallel private(kept)
  {
#pragma omp for schedule(static)
    for (int j = 0; j < 2; j++) kept = a[i];
#pragma omp for schedule(static)
    for (int j = 0; j < 2; j++) c[2 * i + j] += kept;
  }
}

#define CASE(call)                              \
  FILL(a, SIZE, 0);                             \
  FILL(b, SIZE, 1);                             \
  FILL(c, SIZE, 2);                             \
  _Pragma("omp target data map(a, b, c)") call; \
  SHOW(#call, c, SIZE)

int main(void) {
  CASE(functions(70, 40, a, b, c));
  CASE(other_meanings(70, 40, a, c));
  CASE(accessors(70, 40, a, c));
  CASE(advancing(70, 40, a, b, c));
  CASE(counting(70, 40, a, c));
  CASE(blocks(70, 40, a, c));
  CASE(local_bounds(70, 40, &(Matrix){40}, a, c));
  CASE(copies(70, 40, a, c));
  CASE(in_c89(70, 40, a, b, c));
  CASE(by_hand(45, 40, a, c));
  CASE(by_hand(-45, -40, a, c));
  CASE(by_hand(45, -40, a, c));
  CASE(by_hand(-45, 40, a, c));
  CASE(by_hand(45, 0, a, c));
  CASE(several_starts(70, 40, a, c));
  CASE(places(70, 40, a, c));
  CASE(past_zeros(70, a, b, c));
  CASE(in_one_parallel(70, 40, a, c));
  CASE(changed_factor(45, 40, c));
}
