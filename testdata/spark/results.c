/* Each function compares a region's results with those of plain C. One run serves them all, since Spark starts slowly. */
#include <assert.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 256

static void matmul(void) {
  float *a = malloc(N * N * sizeof *a), *b = malloc(N * N * sizeof *b), *c = malloc(N * N * sizeof *c);
  for (int i = 0; i < N * N; i++) a[i] = i % 7 + 1, b[i] = i % 5 + 1;
#pragma omp target map(to : a[ : N * N], b[ : N * N]) map(from : c[ : N * N]) device(CLOUD)
#pragma omp parallel for
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) {
      c[i * N + j] = 0;
      for (int k = 0; k < N; ++k) c[i * N + j] += a[i * N + k] * b[k * N + j];
    }
  for (int i = 0; i < N * N; i++) {
    float sum = 0;
    for (int k = 0; k < N; k++) sum += a[i / N * N + k] * b[k * N + i % N];
    assert(c[i] == sum);
  }
}

/* Neighbouring bytes belong to different tasks, a third are never written, and many tasks race for `witness`. */
static void scatter(void) {
  enum { count = 30011 };
  static char bytes[count];
  static int order[count];
  long witness = 0;
  for (int i = 0; i < count; i++) order[i] = i * 7919 % count, bytes[i] = 'x';
#pragma omp target teams distribute parallel for map(tofrom : bytes, witness) map(to : order)
  for (int i = count - 1; i >= 0; i--)
    if (i % 3) {
      bytes[order[i]] = (char)i;
      if (i % 1000 == 1) witness = 1L << i / 1000 * 2;
    }
  for (int i = 0; i < count; i++) assert(bytes[order[i]] == (i % 3 ? (char)i : 'x'));
  assert(witness && !(witness & (witness - 1)));
}

typedef struct {
  double value;
  int at;
} best;
#pragma omp declare reduction(larger : best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = (best){-1, -1})

static void reductions(int bins) {
  const int count = 100000;
  double sum = 1, expected = 1;
  int least = 5, last = 0, *histogram = calloc(bins, sizeof *histogram);
  best top = {-1, -1};
#pragma omp target teams distribute parallel for reduction(+ : sum, histogram[2 : bins - 2]) reduction(min : least) \
    reduction(larger : top) lastprivate(last)
  for (int i = 0; i < count; i++) {
    sum += sin(i) / (i + 1);
    histogram[2 + i % (bins - 2)]++;
    if (abs(i - 777) + 3 < least) least = abs(i - 777) + 3;
    if (count - abs(i - 4242) > top.value) top = (best){count - abs(i - 4242), i};
    last = 2 * i;
  }
  for (int i = 0; i < count; i++) expected += sin(i) / (i + 1);
  assert(fabs(sum - expected) < 1e-12 && least == 3 && top.at == 4242 && last == 2 * (count - 1));
  for (int bin = 0; bin < bins; bin++) assert(histogram[bin] == (bin < 2 ? 0 : count / (bins - 2)));
  printf("sum %a\n", sum);
}

#pragma omp declare target
static int offset = 100;

static void scale(int n, double *values, const double *factor) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) values[i] = values[i] * *factor + offset;
}
#pragma omp end declare target

/* Sequential code between loops, with a variable-length array, a local array, its own allocation and a callee's loop. */
static void several_loops(int rows, int columns) {
  double grid[rows][columns], total = 0;
#pragma omp target map(from : grid) map(tofrom : total)
  {
    double weights[3] = {1, 2, 3}, *sums = malloc(rows * sizeof *sums), factor = 0;
#pragma omp parallel for collapse(2)
    for (int row = 0; row < rows; row++)
      for (int column = 0; column < columns; column++) grid[row][column] = weights[column % 3] + row;
#pragma omp parallel reduction(+ : factor)
    {
      double sum;
#pragma omp for
      for (int row = 0; row < rows; row++) {
        sum = 0;
        for (int column = 0; column < columns; column++) sum += grid[row][column];
        sums[row] = sum;
        factor += 1;
      }
    }
    offset++;
    scale(rows, sums, &factor);
    for (int row = 0; row < rows; row++) total += sums[row];
    free(sums);
  }
  assert(grid[rows - 1][columns - 1] == rows + 2);
  assert(total == rows * (rows * 2.0 * columns + columns * rows * (rows - 1) / 2.0) + 101 * rows);
}

/* `steady` is sent once, for both regions. The sections do not start at their arrays' first elements. */
static void resident(void) {
  enum { count = 1 << 18, skip = 50000 };
  int *steady = malloc(count * sizeof *steady), *out = calloc(count, sizeof *out);
  for (int i = 0; i < count; i++) steady[i] = i;
#pragma omp target data map(to : steady[skip : count - skip]) map(tofrom : out[skip : count - skip])
  for (int round = 0; round < 2; round++) {
#pragma omp target teams distribute parallel for
    for (unsigned i = skip + 1; i < count - 1; i += 2) {
      const int *middle = steady + i;
      out[i] += middle[-1] + middle[1];
    }
  }
  for (int i = 0; i < count; i++) assert(out[i] == (i > skip && i < count - 1 && i % 2 ? 4 * i : 0));
}

/* Subscripts that wrap, narrow, run backwards, or would divide by zero if they were evaluated. */
static void subscripts(int n, int zero) {
  int *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), *c = malloc(n * sizeof *c), unused[1] = {0};
  int *sums = malloc(n * sizeof *sums);
  for (int i = 0; i < n; i++) a[i] = b[i] = c[i] = i;
#pragma omp target teams distribute parallel for map(to : a[ : n], b[ : n], c[ : n]) map(from : sums[ : n])
  for (int i = 0; i < n; i++) {
    const unsigned char low = i;
    sums[n - 1 - i] = a[(i + 1) % n] + b[low] + c[i ? i - 1 : n - 1];
    if (zero) sums[n - 1 - i] += unused[n / zero];
  }
  for (int i = 0; i < n; i++) assert(sums[n - 1 - i] == (i + 1) % n + i % 256 + (i + n - 1) % n);
}

static int at(int row, int column) { return row * N + column; }

/* Subscripts in callees divide an array. A pointer that walks across the rows, or may lead to either array, does not. */
static void spellings(void) {
  static int cells[N * N], grid[N][N], even[N * N], odd[N * N];
  for (int i = 0; i < N * N; i++) cells[i] = i;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) {
    int *flat = &grid[0][0], *either = i % 2 ? odd : even;
    for (int j = 0; j < N; j++) flat[at(i, j)] = either[at(i, j)] = cells[at(i, j)];
  }
  for (int i = 0; i < N * N; i++) assert(grid[i / N][i % N] == i && (i / N % 2 ? odd : even)[i] == i);
}

static double row_sum(const double *row, int length) { return length ? *row + row_sum(row + 1, length - 1) : 0; }

static void hinted(void) {
  double *rows = malloc(N * N * sizeof *rows), sums[N];
  for (int i = 0; i < N * N; i++) rows[i] = i / N + 1;
#pragma omp target map(to : rows[ : N * N]) map(from : sums) device(CLOUD)
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
#pragma omp target data map(to : rows[i * N : (i + 1) * N])
    sums[i] = row_sum(&rows[i * N], N);
  }
  for (int i = 0; i < N; i++) assert(sums[i] == (i + 1.0) * N);
}

/* A stored pointer, output in the order of the iterations, and an `if` that keeps a dependent loop together. */
static void stored_pointer(int is_independent) {
  struct {
    int length, *items;
  } list = {40, calloc(40, sizeof(int))};
#pragma omp target map(list, list.items[ : 40])
#pragma omp parallel for if (is_independent)
  for (int i = 1; i < list.length; i++) {
    list.items[i] = list.items[i - 1] + i;
    if (i % 13 == 0) printf("item %d\n", list.items[i]);
  }
  assert(list.items[39] == 39 * 40 / 2);
}

int main(void) {
  matmul();
  scatter();
  reductions(12);
  several_loops(50, 30);
  resident();
  subscripts(20000, 0);
  spellings();
  hinted();
  stored_pointer(0);
  puts("all results are right");
}
