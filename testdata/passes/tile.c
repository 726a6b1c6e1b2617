// Checks fail: conditional_load 1, other_shapes 1, product 2
#include "passes.h"

#define SIZE 24000
static float u[SIZE], v[SIZE], w[SIZE];
#define GRID _Pragma("omp target teams distribute parallel for collapse(2)")

static void product(int n, int m, int p, const float *a, const float *b, float *c) {
  // Tile: yes, 128 values of `i` by 128 of `j`
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      float sum = 0;
      for (int k = 0; k < p; k++) sum += a[i * p + k] * b[k * m + j];
      c[i * m + j] = sum;
    }
}

static void transposed_in_memory(int n, int m, int p, float alpha, const float *a, const float *b, float *c) {
  int i, j, k;
  // Tile: yes
#pragma omp target parallel for private(j, k)
  for (i = 0; i < n; i++)
    for (j = 0; j < m; j++) {
      c[i * m + j] *= 0.5f;
      for (k = 0; k < p; k++) c[i * m + j] = c[i * m + j] + alpha * a[k * n + i] * b[j * p + k];
      if (c[i * m + j] > 500) c[i * m + j] = 500;
    }
}

static void batches_of_doubles(int count, int n, int p, const float a[count][n][p], float c[count][n][n]) {
  double total = 0;
  // Tile: yes, 64 values
#pragma omp target teams distribute parallel for collapse(3) reduction(+: total)
  for (int batch = 0; batch < count; batch++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        double sum = i, scale = c[batch][i][j];
        for (int k = 0; k < p; k++) {
          const float difference = a[batch][i][k] - a[batch][j][k];
          sum += difference * difference * u[k];
        }
        c[batch][i][j] = scale * sum;
        total += sum;
      }
  SHOW("total", &total, 1);
}

/* The order of the terms shows in the result. */
static void integers_in_order(void) {
  static unsigned char a[60][21];
  static short b[21][110];
  static unsigned c[60][110];
  FILL(&a[0][0], 60 * 21, 1);
  FILL(&b[0][0], 21 * 110, 2);
  // Tile: yes
#pragma omp target teams distribute
  for (long i = 2; i < 60; i++)
#pragma omp parallel for
    for (int j = 109; j >= 0; j -= 2) {
      const long row = i - 1;
      unsigned hash = j;
      for (int k = 20; k > 1; k--) hash = hash * 31 + a[row][k] * b[k - 1][j] + k;
      c[row][j] = hash;
    }
  SHOW("hashes", &c[0][0], 60 * 110);
}

static void shortest_paths(int n, const float *a, float *c) {
  int k;
  float best, through;
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2) private(k, best, through)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      best = 99;
      for (k = 0; k < n; k++) {
        through = a[i * n + k] + a[k * n + j] + (k & 3);
        if (through < best) best = a[i * n + k] + a[k * n + j];
      }
      c[i * n + j] = best;
    }
}

static void two_terms(int n, const float *a, const float *b, float *c) {
  // Tile: yes, 64 values
#pragma omp target
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) {
        c[j * n + i] += 2 * a[i * n + k] * b[j * n + k];
        c[j * n + i] += 3 * b[i * n + k] * a[j * n + k];
      }
}

static void large_doubles(int n, int m, int p) {
  static double a[3000], b[3000], c[18000];
  FILL(a, 3000, 1);
  FILL(b, 3000, 2);
  FILL(c, 18000, 3);
  // Tile: yes, 128 values
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int k = 0; k < p; k++) sum += a[i * p + k] * b[k * m + j];
      c[i * m + j] = 2 * c[i * m + j] + sum;
    }
  SHOW("large doubles", c, 18000);
}

static void of_doubles(void) {
  static double a[34][12], b[12][66], c[34 * 66];
  FILL(&a[0][0], 34 * 12, 1);
  FILL(&b[0][0], 12 * 66, 2);
  // Tile: yes
  GRID
  for (int i = 0; i < 34; i++)
    for (int j = 0; j < 66; j++)
      for (int k = 0; k < 12; k++) {
        const int cell = i * 66 + j;
        c[cell] += a[i][k] * b[k][j];
      }
  SHOW("doubles", c, 34 * 66);
}

/* The launch finds that the elements before the first do not exist. */
static void conditional_load(int n, const float *a, const float *b, float *c) {
  // Tile: yes
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += k ? a[i * n + k - 1] * b[(k - 1) * n + j] : 0;
      c[i * n + j] = sum;
    }
}

static void reads_its_own_cell(int n, const float *b, float *c) {
  // Tile: yes
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += c[i * n + k] * b[k * n + j];
      c[(n + i) * n + j] = sum;
    }
}

static void divides(int n, const float *a, const float *b, float *c) {
  // Tile: no, divides integers
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int sum = 1;
      for (int k = 0; k < n; k++) sum += (int)(a[i * n + k] + b[k * n + j]) / sum;
      c[i * n + j] = sum;
    }
}

static void other_shapes(int n, const float *a, const float *b, float *c) {
  // Tile: no, not shared by rows and by columns
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < 9; k++) c[i * n + j] += a[i * (n - 1) + j + k] * b[k];
  // Tile: no, bounds of `k`
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < i / 2; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  // Tile: no, depend on more than counters
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      const int row = 20 / (n - i);
      for (int k = 0; k < n; k++) c[i * n + j] += a[row * n + k] * b[k * n + j];
    }
  // Tile: no, too short
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 3; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  // Tile: no, a jump
  GRID
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (j % 5 == 0) continue;
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
  // Tile: no, `thread_limit`
#pragma omp target teams distribute parallel for collapse(2) thread_limit(32)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

#define CASE(call)                             \
  FILL(u, SIZE, 0);                            \
  FILL(v, SIZE, 3);                            \
  FILL(w, SIZE, 8);                            \
  _Pragma("omp target data map(u, v, w)") call; \
  SHOW(#call, w, SIZE)

int main(void) {
  CASE(product(130, 140, 17, u, v, w));
  CASE(product(52, 132, 12, u, v, w));
  CASE(product(68, 76, 20, u + 1, v + 2, w));
  CASE(product(47, 80, 16, u, v, w));
  CASE(product(80, 80, 0, u, v, w));
  CASE(transposed_in_memory(65, 77, 23, 2, u, v, w));
  CASE(transposed_in_memory(100, 132, 24, 2, u, v, w));
  CASE(transposed_in_memory(65, 77, 23, 0.5f, u, w + 8000, w));
  CASE(batches_of_doubles(2, 66, 9, (float(*)[66][9])v, (float(*)[66][66])w));
  CASE(integers_in_order());
  CASE(shortest_paths(67, u, w));
  CASE(two_terms(35, u, v, w));
  CASE(large_doubles(131, 134, 18));
  CASE(large_doubles(130, 133, 11));
  CASE(of_doubles());
  CASE(conditional_load(33, u, v, w));
  CASE(reads_its_own_cell(65, u, w));
  CASE(divides(33, u, v, w));
  CASE(other_shapes(33, u, v, w));
}
