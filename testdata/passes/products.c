/* Products with a triangular operand, with a sum in parts, of pairs of numbers, and with a team for each cell. */
#include "passes.h"
#include <complex.h>

#define SIDE 135
static float a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE];
#define CELLS _Pragma("omp target teams distribute parallel for collapse(2)")
#define MIN(x, y) ((x) < (y) ? (x) : (y))

/* `a` is packed, and ends with its last row's last term. */
static void lower(int n, const float *a, const float *b, float *c) {
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2) map(to: a[:n * (n + 1) / 2])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 1;
      for (int k = 0; k <= i; k++) sum += a[i * (i + 1) / 2 + k] * b[k * n + j] + 1;
      c[i * n + j] = sum;
    }
}

/* The first row has no terms, and so needs no row of `c`. */
static void strictly_lower(int n, const float *a, const float *b, float *c) {
  // Tile: yes
  CELLS
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < i; k++) c[(i - 1) * n + j] -= a[(i - 1) * n + k] * b[j * n + k];
}

static void two_triangles(int n, const float *a, const float *b, float *c) {
  // Tile: yes
  CELLS
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      for (int k = j + 1; k < i - 2; k++) c[i * n + j] = a[i * n + k] * b[k * n + j];
      c[i * n + j] *= 2;
    }
  // Tile: no, not shared by rows and by columns
  CELLS
  for (int i = 0; i < n - 9; i++)
    for (int j = 0; j < n; j++)
      for (int k = i; k < i + 9; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  // Tile: no, the bounds of `k`
  CELLS
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n - i; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

/* Each part's sum is rounded on its own, which the result shows. */
static void blocked(int n, int size, const float *a, const float *b, float *c) {
  // Untile: yes
  // Tile: yes
  CELLS
  for (int ii = 0; ii < n; ii += size)
    for (int jj = 0; jj < n; jj += size)
      for (int kk = 0; kk < n; kk += size)
        for (int i = ii; i < MIN(ii + size, n); i++)
          for (int j = jj; j < MIN(jj + size, n); j++) {
            const int end = MIN(kk + size, n);
            float part = 0x1p24f;
            for (int k = kk; k < end; k++) part += a[i * n + k] * b[k * n + j];
            c[i * n + j] += part - 0x1p24f;
          }
}

static void scaled_groups(int n, int groups, const float *a, const float *b, float *c) {
  int g, k;
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2) private(g, k)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      const int row = i * n;
      float sum = j;
      for (g = 0; g < groups; g++) {
        const float *own = a + row + g * 12;
        int part = (int)sum % 3;
        for (k = 0; k < 12; k++) part += (int)own[k] * (int)b[(g * 12 + k) * n + j];
        sum += part * b[j * n + g];
      }
      c[row + j] = sum;
    }
  // Tile: no, only the inner loop stores
  CELLS
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int g = 0; g < groups; g += 9)
        for (int k = 0; k < g; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  // Tile: no, not the cell's one element
  CELLS
  for (int i = 0; i < n / 2; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int g = 0; g < 2; g++) {
        for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
        c[(2 * i + g) * n + j] += sum;
      }
    }
}

/* The image has no elements outside its edges, and the first row of weights would meet only those. */
static void convolution(int outputs, int channels, int width, const float *a, const float *b, float *c) {
  // Tile: yes, of `ch` and `u` and `v`
#pragma omp target teams distribute parallel for collapse(3)
  for (int o = 0; o < outputs; o++)
    for (int y = 0; y < 3; y++)
      for (int x = 0; x < width; x++) {
        float sum = o;
        for (int ch = 0; ch < channels; ch++)
          for (int u = -3; u <= 1; u++) {
            const int row = y + u;
            if (row < 0 || row >= 3) continue;
            for (int v = 0; v < 3; v++) {
              const int column = x + v - 1;
              if (column >= 0 && column < width)
                sum = sum / 2 + a[(ch * 3 + row) * width + column] * b[((o * channels + ch) * 4 + u + 2) * 3 + v];
            }
          }
        c[(o * 3 + y) * width + x] = sum;
      }
  // Tile: yes
  // Window: yes
  CELLS
  for (int o = 0; o < outputs; o++)
    for (int x = 0; x < width; x++)
      for (int ch = 0; ch < channels; ch++)
        for (int v = 0; v < 5; v++) c[o * width + x] += a[ch * SIDE + x + v] * b[(o * channels + ch) * 5 + v];
  // Tile: no, differs between all cells
  CELLS
  for (int o = 0; o < outputs; o++)
    for (int x = 0; x < width; x++) {
      float sum = 0;
      for (int k = 0; k < 20; k++)
        if ((o + x + k) % 3) sum += a[k * SIDE + x] * b[o * 20 + k];
      c[o * width + x] += sum;
    }
}

/* Zeros of `a` are skipped. With `rows` less than `n`, they keep the loop from rows of `b` that do not exist. */
static void skipping(int n, int rows, float *a, const float *b, float *c) {
  float *part = malloc(rows * n * sizeof *part);
  for (int e = 0; e < rows * n; e++) part[e] = b[e];
#pragma omp target teams distribute parallel for
  for (int e = 0; e < n * n; e++) a[e] *= e % n < rows && e / n != 5;
  // Tile: yes
#pragma omp target teams distribute parallel for map(to: part[:rows * n])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++) {
      const float factor = a[i * n + k];
      if (factor == 0) continue;
      for (int j = 0; j < n; j++) c[i * n + j] = c[i * n + j] / 2 + factor * part[k * n + j];
    }
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2) map(to: part[:rows * n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        if (a[i * n + k] > 0 && a[i * n + k] + part[k * n + j] < c[i * n + j])
          c[i * n + j] = a[i * n + k] + part[k * n + j];
  // Only one cell of a row ever stores, so the cells may share their element.
  // Tile: no, under a condition
  CELLS
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        if (j == i) c[i] += a[i * n + k] * b[k * n + j];
  free(part);
}

/* The conditions keep the loops within the rows, which the launch has to make sure of in their place. */
static void skipping_in_rows(int n, int shift, float a[][SIDE], float b[][SIDE], float c[][SIDE]) {
  // Tile: yes
  CELLS
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += k >= shift ? a[i][k - shift] * b[k][j] : 1;
}

typedef struct { double re, im; } Pair;
static Pair times(Pair x, Pair y) { return (Pair){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re}; }

static void pairs(int n, const float *a, const float *b, float *c) {
  float complex *x = malloc(n * n * sizeof *x), *z = calloc(n * n, sizeof *z);
  Pair *p = malloc(n * n * sizeof *p);
  for (int e = 0; e < n * n; e++) x[e] = a[e] + b[e] * I, p[e] = (Pair){b[e], a[e]};
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2) map(to: x[:n * n]) map(z[:n * n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) z[i * n + j] += x[i * n + k] * conjf(x[j * n + k]);
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2) map(to: p[:n * n], z[:n * n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      Pair sum = {crealf(z[i * n + j]), cimagf(z[i * n + j])};
      for (int k = 0; k < n; k++) {
        const Pair term = times(p[i * n + k], p[k * n + j]);
        sum.re += term.re, sum.im += term.im;
      }
      c[i * n + j] = sum.re - 3 * sum.im;
    }
  free(x), free(z), free(p);
}

static void by_teams(int n, const float *a, const float *b, float *c) {
  // Tile: yes
#pragma omp target teams distribute collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 2;
#pragma omp parallel for reduction(+: sum)
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  // Lanes: yes
#pragma omp target teams distribute
  for (int j = 0; j < n; j++) {
    float sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int i = 0; i < n; i++) sum += a[i * n + j];
#pragma omp parallel for
    for (int i = 0; i < n; i++) c[i * n + j] -= sum;
  }
}

/* A row is summed in a private array, of which a cell needs only its own element. */
static void private_rows(int n, const float *a, const float *b, float *c) {
  // Tile: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float row[SIDE] = {0};
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) row[j] += a[i * n + k] * b[k * n + j];
    for (int column = 0; column < n; column++) c[i * n + column] -= row[column];
  }
  // Deepen: yes, the loop over `j` joins
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    double row[n];
    for (int j = 0; j < n; j++) row[j] = a[i * n + j];
    for (int j = 1; j < n; j++) row[j] *= b[j];
    for (int j = 0; j < n; j++) c[i * n + j] += row[j];
  }
  // Deepen: no, `row` may carry a value
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float row[SIDE];
    for (int j = 0; j < n; j++) row[j] = a[i * n + j];
    for (int j = 0; j < n; j++) c[i * n + j] += row[n - 1 - j];
  }
  // Deepen: no, `row` may carry a value
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float row[SIDE] = {0, 5};
    for (int j = 0; j < n; j++) row[j] += a[i * n + j];
    for (int j = 0; j < n; j++) c[i * n + j] += row[j];
  }
}

static void sums_in_turn(int n, int m, const float *a, const float *b, float *c) {
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 1, last;
      for (int k = 0; k < n; k++) sum += last = a[i * n + k] * b[k * n + j];
      float norm = 2;
      for (int k = 0; k < m; k++) norm += b[j * m + k] * last;
      for (int h = 1; h < m; h++) sum -= b[i * m + h] * a[j * m + h];
      c[i * n + j] += sum + norm;
    }
  /* The second sum starts from what the first has given. */
  // Tile: no, the body is not `for` loops in turn
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      float other = sum / 2;
      for (int k = 0; k < m; k++) other += b[i * m + k] * a[k * n + j];
      c[i * n + j] += other;
    }
}

#define CASE(call)                          \
  FILL(a, SIDE * SIDE, 0);                  \
  FILL(b, SIDE * SIDE, 1);                  \
  FILL(c, SIDE * SIDE, 2);                  \
  _Pragma("omp target data map(a, b, c)") call; \
  SHOW(#call, c, SIDE * SIDE)

// Checks fail: by_teams 2, convolution 1, lower 1, private_rows 2, scaled_groups 3, skipping 1, skipping_in_rows 1, strictly_lower 1, sums_in_turn 1
int main(void) {
  static float packed[SIDE * SIDE];
  FILL(packed, SIDE * SIDE, 3);
  CASE(lower(SIDE, packed, b, c));
  CASE(lower(9, packed, b, c));
  CASE(strictly_lower(100, a, b, c));
  CASE(strictly_lower(1, c, b, c));
  CASE(two_triangles(75, a, b, c));
  CASE(blocked(70, 24, a, b, c));
  CASE(blocked(70, 5, a, b, c));
  CASE(scaled_groups(61, 5, a, b, c));
  CASE(scaled_groups(61, 0, a, b, c));
  CASE(convolution(50, 3, 70, a, b, c));
  CASE(convolution(26, 1, 25, a, b, c));
  CASE(skipping(70, 70, a, b, c));
  CASE(skipping(70, 30, a, b, c));
  CASE(skipping_in_rows(70, 0, (void *)a, (void *)b, (void *)c));
  CASE(skipping_in_rows(70, 2, (void *)a, (void *)b, (void *)c));
  CASE(private_rows(70, a, b, c));
  CASE(private_rows(9, a, b, c));
  CASE(sums_in_turn(70, 21, a, b, c));
  CASE(sums_in_turn(70, 0, a, b, c));
  CASE(pairs(50, a, b, c));
  CASE(by_teams(70, a, b, c));
  CASE(by_teams(7, a, b, c));
}
