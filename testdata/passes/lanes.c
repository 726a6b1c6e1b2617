#include "passes.h"

#define SIZE 8000
static float a[SIZE], x[SIZE], y[SIZE];
#define LOOP _Pragma("omp target teams distribute parallel for")

/* The terms are inexact and of mixed sizes, so that any other order gives another sum. */
static void row_sums(int n, int m, const float *a, const float *x, float *y) {
  // Lanes: yes, 8 lanes
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++) sum += 1e6f / (a[i * m + j] + 3) - 4e5f / (x[j] + 1);
    y[i] = sum;
  }
}

static void double_terms(int n, int m, const float *a, float *y) {
  // Lanes: yes, 8 lanes
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++) sum += 1e6 / (a[i * m + j] + 3);
    y[i] = sqrt(sum) * 1000;
    y[n + i] = (float)sqrt(sum) * 1000;
  }
}

/* Only the kernel can tell whether rows overlap. Where they do, each iteration reads what the last one wrote. */
static void rows_in_a_table(int n, int m, float *a, float *y) {
  static float *from[40], *to[40];
#pragma omp target enter data map(alloc: from, to)
  LOOP
  for (int i = 0; i < n; i++) from[i] = (i % 3 ? a : y) + i * (m + 1), to[i] = y + i * (m + 1) + 1;
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) to[i][j] += from[i][j];
  // Lanes: yes
  LOOP
  for (int i = 2; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < 2; k++) to[i][j] += from[i][k] * to[k][j] / 64;
  /* Only the innermost loop is free. */
  // Lanes: yes
  LOOP
  for (int i = 2; i < n; i++)
    for (int k = 0; k < 17; k++)
      for (int j = 0; j < m; j++) to[i][j] += (from[i][k] > 9) - (from[1][j] > k);
  // Lanes: no, may lead anywhere
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) to[i][j] += from[i][j * j % m] > from[i][j];
#pragma omp target exit data map(release: from, to)
}

static void sums_in_memory(int n, int m, const float *a, float *y) {
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) y[i] = y[i] + a[i * m + j];
}

static void column_sums(int n, int m, const float *a, float *y) {
  // Lanes: yes, do not fill the device
  LOOP
  for (int j = 0; j < m; j++) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += a[i * m + j];
    y[j] = sum;
  }
}

static void several_loops(int n, int m, const float *a, float *y) {
  // Lanes: yes, 32 lanes
  LOOP
  for (int i = 0; i < n; i++) {
    int least = 100;
    for (int j = 0; j < m; j++) least = (int)a[i * m + j] < least ? (int)a[i * m + j] : least;
    for (int j = 0; j < m; j++) y[i * m + j] = a[i * m + j] - least;
  }
}

static void softmax(int n, int m, const float *a, float *y) {
  // Lanes: yes, keep a row of `a` and `y` in registers
  LOOP
  for (int i = 0; i < n; i++) {
    float top = -100, sum = 0;
    for (int j = 0; j < m; j++) top = a[i * m + j] > top ? a[i * m + j] : top;
    for (int j = 0; j < m; j++) {
      y[i * m + j] = 1 / (1 + top - a[i * m + j]);
      sum += y[i * m + j];
    }
    for (int j = 0; j < m; j++) y[i * m + j] *= 1000 / sum;
  }
}

static void rows_that_differ(int n, int m, const float *a, float *y) {
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++) sum += a[i * m + j];
    for (int j = 1; j < m; j++) y[i * m + j] = sum * a[i * m + j];
  }
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++) sum += a[i * m + j];
    for (int j = 0; j < m; j++) y[i * m + j] += sum * a[i * m + m - 1 - j];
  }
}

static void carried(int n, int m, const float *a, float *y) {
  // Lanes: no, `last` may carry a value
  LOOP
  for (int i = 0; i < n; i++) {
    float last = 0;
    for (int j = 0; j < m; j++) last = a[i * m + j] - last;
    y[i] = last;
  }
  // Lanes: no
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) y[i * m + j] += y[i * m + j - 1];
}

/* Every lane follows the conditions and the loops around a loop that they share. */
static void under_conditions(int n, int m, float *a, float *y) {
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++) {
    if (y[i] < 2) {
      y[i] = -1;
      continue;
    }
    float sum = 0;
    for (int j = 0; j < m; j++) sum += 1e6f / (a[i * m + j] + 3);
    if (i % 3)
      for (int j = 0; j < m; j++) a[i * m + j] += sum;
    y[i] = a[i * m + m - 1];
  }
  // Lanes: yes
  LOOP
  for (int i = 0; i < n / 3; i++) {
    float sum = 0;
    for (int part = 0; part < 3; part++) {
      for (int j = 0; j < m; j++) sum += a[(part * (n / 3) + i) * m + j];
      if (sum > 1e9f) break;
    }
    y[n + i] = sum;
  }
  float most = 0;
  // Lanes: no, another value of `most`
#pragma omp target teams distribute parallel for reduction(max: most)
  for (int i = 0; i < n; i++)
    if (most < 1e30f) {
      float sum = 0;
      for (int j = 0; j < m; j++) sum += a[i * m + j];
      if (sum > most) most = sum;
    }
  SHOW("most", &most, 1);
}

/* Each row has its greatest value several times, and some have NaN, which the reversed comparison takes. */
static void extremes(int n, int m, float *a, float *y) {
  LOOP
  for (int i = 0; i < n; i += 2) a[i * m + (i % 3 ? m - 2 : m - 1)] = NAN;
  // Lanes: yes, 32 lanes
  LOOP
  for (int i = 0; i < n; i++) {
    float best = i % 9;
    int place = -1;
    for (int j = 0; j < m; j++)
      if (a[i * m + j] > best) {
        best = a[i * m + j];
        place = j;
      }
    y[i] = 10 * place + best;
  }
  // Lanes: yes, 8 lanes
  LOOP
  for (int i = 0; i < n; i++) {
    float most = -1;
    for (int j = 0; j < m; j++) most = most > a[i * m + j] ? most : a[i * m + j];
    y[n + i] = most == most ? most : 99;
  }
  // Lanes: no, `best`
  LOOP
  for (int i = 0; i < n; i++) {
    float best = 0;
    int last = -1;
    for (int j = 0; j < m; j++)
      if (a[i * m + j] >= best) {
        best = a[i * m + j];
        last = j;
      }
    y[2 * n + i] = last;
  }
}

static void few_bodies(int n, const float *x, float *y) {
  // Lanes: yes, do not fill the device
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) {
      if (j == i) continue;
      sum += 1e6f / (x[i] + x[j] + 3);
    }
    y[i] = sum;
  }
}

/* On AMD's cards two rows share a warp. With an odd number of them, one half of a warp comes to the grid's fold first. */
static void sum_of_rows(int n, int m, const float *a) {
  long total = 0;
  // Lanes: yes, 32 lanes
#pragma omp target teams distribute parallel for reduction(+: total)
  for (int i = 0; i < n; i++) {
    long sum = i;
    for (int j = 0; j < m; j++) sum += (long)a[i * m + j];
    total += sum * sum;
  }
  SHOW("total", &total, 1);
}

/* Each iteration loads an element that one of them stores, which the later ones have to see. */
static void pivots(int n, int m, int k, const float *a, float *y) {
  // Lanes: yes, 32 lanes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m - 1; j++)
      if (y[i * m + k] - a[k + j] - 1 < y[i * m + j]) y[i * m + j] = y[i * m + k] - a[k + j] - 1;
  // Lanes: yes, 32 lanes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (long j = 0; j < m; j++) y[i * m + j] += y[i * m + i];
  // Lanes: no, may meet in `y`
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) y[i * m + j] += y[i * m + k] - y[i * m + 40];
  // Lanes: no, may meet in `y`
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m / 2; j++) y[i * m + j] += y[i * m + k], y[i * m + m / 2 + j]++;
}

static void work_rows(int n, int m, const float *a, float *y) {
  // Lanes: yes, 8 lanes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float t[256], top = 0, sum = 0;
    for (int j = 1; j < m; j++) t[j] = a[i * m + j] * (j % 5);
    for (int k = 1; k < m - 9; k++) top = fmaxf(top, t[k]);
    for (int j = 1; j < m; j++) sum += t[j] -= top;
    for (int j = 1; j < m; j++) y[i * m + j] = t[j] + sum;
  }
  // Lanes: no, `t` may carry
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float t[256], sum = 0;
    for (int j = 0; j < m; j++) sum += t[j] = a[i * m + j];
    for (int j = 1; j < m; j++) y[i * m + j] += t[j] + sum;
  }
  // Lanes: no, `t` may carry
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float t[256];
    for (int j = 0; j < m; j++) t[j] = a[i * m + j];
    for (int j = 0; j < m; j++) y[i * m + j] += t[j] + t[3];
  }
}

/* A step of Jacobi's method. No iteration may load `x[-1]`, and the store before the loop shows that `y[i]` exists. */
static void off_diagonal(int n, int m, const float *a, const float *x, float *y) {
  // Lanes: yes, 8 lanes
  LOOP
  for (int i = 0; i < n; i++) {
    y[i] = 0;
    for (int j = 0; j < m; j++) {
      if (j == 0) continue;
      if (i != j) y[i] += 1e6f / (a[i * m + j] + 3) - 4e5f / (x[j - 1] + 1);
    }
  }
}

/* The loads move ahead together with the locals of their subscripts. The longest row of the triangle chooses the kernel. */
static void lower_triangle(int n, const float *a, const float *x, float *y) {
  // Lanes: yes, 8 lanes
  LOOP
  for (int i = 0; i < n; i++) {
    const int start = i * (i + 1) / 2;
    float sum = 0;
    for (int j = 0; j <= i; j++) {
      const int at = start + j;
      sum += 1e6f / (a[at] + 3) - 4e5f / (x[j] + 1);
    }
    y[i] = sum;
  }
}

/* Neither loop has an ordered sum, and both load ahead. */
static void scaled_columns(int n, int m, const float *a, float *y) {
  // Lanes: yes, 4 lanes
  LOOP
  for (int j = 0; j < m; j++) {
    float most = 1;
    for (int i = 0; i < n; i++) most = fmaxf(most, a[i * m + j] + i % 50);
    for (int i = 0; i < n; i++) {
      const float *row = a + i * m;
      y[i * m + j] = most - row[j];
    }
  }
}

/* Products with too few rows for a tile, of a matrix and of its transpose. */
static void thin_products(int rows, int n, int terms, const float *a, const float *x, float *y) {
  // Tile: yes
  // Lanes: yes, too few rows or columns for a tile
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < terms; k++) sum += 1e6f / (x[i * terms + k] + 3) * a[j * terms + k];
      y[i * n + j] = sum;
    }
  // Lanes: yes, too few rows or columns for a tile
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < terms; k++) y[(rows + i) * n + j] += 1e6f / (x[i * terms + k] + 3) * a[k * n + j];
}

static void columns_of_a_batch(int count, int n, int m, const float *a, float *y) {
  // Lanes: yes, 4 lanes
#pragma omp target teams distribute parallel for collapse(2)
  for (int b = 0; b < count; b++)
    for (int j = 0; j < m; j++) {
      float sum = 0;
      for (int i = 0; i < n; i++) sum += 1e6f / (a[(b * n + i) * m + j] + 3);
      y[b * m + j] = sum;
    }
}

#define CASE(call)                              \
  FILL(a, SIZE, 0);                             \
  FILL(x, SIZE, 1);                             \
  FILL(y, SIZE, 2);                             \
  _Pragma("omp target data map(a, x, y)") call; \
  SHOW(#call, y, SIZE)

// Checks fail: row_sums 1, softmax 2, sums_in_memory 1
int main(void) {
  CASE(row_sums(37, 203, a, x, y));
  CASE(row_sums(37, 5, a, x, y));
  CASE(thin_products(3, 37, 203, a, x, y));
  CASE(columns_of_a_batch(3, 203, 13, a, y));
  CASE(lower_triangle(125, a, x, y));
  CASE(scaled_columns(303, 13, a, y));
  CASE(off_diagonal(37, 203, a, x, y));
  CASE(sums_in_memory(37, 203, a, y));
  CASE(sums_in_memory(1, 203, y, y + 5));
  CASE(double_terms(37, 203, a, y));
  CASE(rows_in_a_table(37, 70, a, y));
  CASE(column_sums(203, 13, a, y));
  CASE(several_loops(37, 203, a, y));
  CASE(softmax(37, 203, a, y));
  CASE(softmax(37, 3, a, y));
  CASE(softmax(5, 1100, a, y));
  CASE(softmax(37, 70, y, y));
  CASE(rows_that_differ(37, 70, a, y));
  CASE(carried(37, 203, a, y));
  CASE(under_conditions(37, 203, a, y));
  CASE(extremes(37, 203, a, y));
  CASE(sum_of_rows(9, 40, a));
  CASE(few_bodies(141, x, y));
  CASE(work_rows(37, 203, a, y));
  CASE(pivots(37, 203, 45, a, y));
  CASE(pivots(37, 203, 0, a, y));
  CASE(pivots(37, 203, 201, a, y));
  CASE(pivots(37, 203, 202, a, y));
}
