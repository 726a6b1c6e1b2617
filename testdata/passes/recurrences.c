// Checks fail: along_rows 1, down_columns 1, lines_of_a_box 1
#include "passes.h"

#define SIZE 12000
static float a[SIZE], c[SIZE];
#define LOOP _Pragma("omp target teams distribute parallel for")

/* A sweep forwards that stores what it has not loaded, and one backwards that looks both ways. */
static void along_rows(int n, int m, const float *a, float *c) {
  // Window: yes, `a` and `c`
  LOOP
  for (int i = 0; i < n; i++) {
    float *row = c + i * m;
    row[0] = row[1] = i;
    for (int j = 2; j < m; j++) row[j] = (row[j - 1] - row[j - 2]) / 2 + a[i * m + j];
    row[m - 1] += 1;
    for (int j = m - 2; j > 0; j--) row[j] += (row[j + 1] + row[j - 1]) / 4 - a[i * m + j];
    row[0] = row[1];
  }
}

static void rows_left_alone(int n, int m, float *c) {
  // Lanes: no
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++)
      if (j % 3) c[i * m + j] += c[i * m + j - 1];
  // Lanes: no
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) {
      c[i * m + j] += 1;
      c[i * m + j - 1] += c[i * m + j];
    }
}

/* The last chunk is cut short, and the elements after it stay as they are. */
static void in_chunks(int n, int size, const float *a, float *c) {
  const int chunks = (n + size - 1) / size;
  // Normalize: yes, counts offsets
  // Window: yes, `a` and `c`
  LOOP
  for (int chunk = 0; chunk < chunks; chunk++) {
    const int first = chunk * size, end = first + size < n ? first + size : n;
    float sum = 0;
    for (int i = first; i < end; i++) c[i] = sum += a[i];
  }
}

typedef struct { int planes, rows, length; } Box;

static void lines_of_a_box(Box box, const float *a, float *c) {
  // Window: yes, `a` and `c`
#pragma omp target teams distribute parallel for collapse(2)
  for (int p = 0; p < box.planes; p++)
    for (int i = 0; i < box.rows; i++) {
      const int row = (p * box.rows + i) * box.length;
      for (int j = 1; j < box.length; j++) c[row + j] += c[row + j - 1] / 2 + a[row + j] * a[2 * p + j];
    }
}

static void down_columns(int levels, int n, const float *a, float *c) {
  // Carry: yes, `c`
  LOOP
  for (int j = 0; j < n; j++) {
    for (int k = 1; k < levels; k++) {
      const int at = k * n + j;
      c[at] = c[at - n] / 2 + a[at];
    }
    for (int k = levels - 2; k >= 0; k--) c[k * n + j] -= c[(k + 1) * n + j] / 4;
  }
}

/* One loop reaches two elements back, and the other skips some stores. */
static void columns_left_alone(int levels, int n, float *c) {
  // Lanes: no
  LOOP
  for (int j = 0; j < n; j++) {
    for (int k = 2; k < levels; k++) c[k * n + j] = (c[(k - 1) * n + j] + c[(k - 2) * n + j]) / 2;
    for (int k = 1; k < levels; k++) {
      const float last = c[(k - 1) * n + j];
      if (k % 3) c[k * n + j] = last + 1;
    }
  }
}

/* The state is a variable. The first loop stores to another array, the second in place, and the third nothing. */
static void running_down_columns(int n, int m, const float *a, float *c) {
  // Carry: yes, loads 8 elements of its column
#pragma omp target teams distribute parallel for
  for (int j = 0; j < m; j++) {
    float sum = 0;
    for (int i = 0; i < n; i++) c[i * m + j] = sum += a[i * m + j];
  }
  // Carry: yes, loads 8 elements of its column
#pragma omp target teams distribute parallel for
  for (int j = 0; j < m; j++) {
    float before = 0;
    for (int i = n - 1; i >= 0; i--) {
      const float own = c[i * m + j];
      c[i * m + j] = before;
      before = own + 1;
    }
  }
  // Carry: yes, loads 8 elements of its column
#pragma omp target teams distribute parallel for
  for (int j = 0; j < m; j++) {
    int hash = 1;
    for (int i = 0; i < n; i++) hash = (hash * 3 + (int)a[i * m + j]) % 1009;
    c[n * m + j] = hash;
  }
}

/* An unsigned counter goes down to zero by falling in its own test. */
static void backwards(size_t n, size_t m, const float *a, float *c) {
  // Normalize: yes, counted loop
  // Lanes: yes
#pragma omp target teams distribute parallel for
  for (size_t i = 0; i < n; i++) {
    float sum = 0;
    for (size_t j = m; j-- > 0;) sum += a[i * m + j];
    c[i] = sum;
  }
  // Normalize: yes, counted loop
#pragma omp target teams distribute parallel for
  for (size_t i = 0; i < n; i++) {
    float sum = 0;
    for (unsigned j = m; j--;) {
      if (j == 3) continue;
      c[i * m + j] += sum += a[i * m + j];
    }
    // A signed counter that starts below zero has no iteration under `>`, and goes on under `!=`.
    for (int j = (int)i - 4; j-- > 0;) c[i * m] += j;
    for (int j = -1; j-- != 0;) {
      c[i * m + 1] += j;
      if (j < -4) break;
    }
  }
}

#define CASE(call)                           \
  FILL(a, SIZE, 0);                          \
  FILL(c, SIZE, 2);                          \
  _Pragma("omp target data map(a, c)") call; \
  SHOW(#call, c, SIZE)

int main(void) {
  CASE(backwards(40, 50, a, c));
  CASE(along_rows(100, 77, a, c));
  CASE(along_rows(65, 35, a, c));
  CASE(along_rows(100, 77, c, c));
  CASE(in_chunks(9001, 50, a, c));
  CASE(lines_of_a_box((Box){3, 45, 70}, a, c));
  CASE(lines_of_a_box((Box){0, 45, 70}, a, c));
  CASE(rows_left_alone(100, 77, c));
  CASE(down_columns(29, 150, a, c));
  CASE(down_columns(1, 150, a, c));
  CASE(down_columns(29, 150, c, c));
  CASE(running_down_columns(29, 150, a, c));
  CASE(running_down_columns(0, 150, a, c));
  CASE(columns_left_alone(29, 150, c));
}
