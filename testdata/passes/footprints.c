// Arrays that are cut from one block get the fast kernels if the elements that a kernel touches do not overlap, and the
// general kernel if they do, be it by one element.
// Checks fail: gather 1, mirror 1, shift 3
#include <stdio.h>

enum { N = 20, CELLS = N * N, ROOM = 4 * CELLS };
static int block[ROOM];

// It stores `v` from n + 1 to n * n - n - 2, and loads `u` from 1 to n * n - 2.
static void smooth(int n, const int *u, int *v) {
  // Deepen: yes
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) v[i * n + j] = u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1];
}

// With `to` one element past `from`, each row passes its first value along.
static void shift(int rows, int columns, int stride, const int *from, int *to) {
  // Deepen: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) to[i * stride + j] = from[i * stride + j] + 1;
}

// The loads run backwards from the pointer.
static void mirror(int rows, int columns, const int *last, int *to) {
  // Deepen: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) to[i * columns + j] = last[-(i * columns + j)] + 1;
}

// No span is known for `from`, so all of its block counts.
static void gather(int rows, int columns, const int *at, const int *from, int *to) {
  // Deepen: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) to[i * columns + j] = from[at[j]] + 1;
}

static void show(const char *name) {
#pragma omp target update from(block)
  unsigned sum = 0;
  for (int i = 0; i < ROOM; i++) sum = sum * 31 + block[i], block[i] = i % 17;
  printf("%s %u\n", name, sum);
#pragma omp target update to(block)
}

int main(void) {
  int at[N];
  for (int j = 0; j < N; j++) at[j] = j / 2;
#pragma omp target data map(block, at)
  {
    show("zeros");
    smooth(N, block, block + CELLS), show("neighbours");
    smooth(N, block, block + CELLS - N - 2), show("touching");
    shift(N, N, N, block, block + CELLS), show("next array");
    shift(1, N, N, block, block + N), show("next row");
    shift(1, N, N, block, block + N - 1), show("one element shared");
    shift(N, N, N + 1, block, block + 1), show("along the rows");
    shift(2, N, -2 * N, block + 2 * N, block + 2 * N + 1), show("negative stride");
    mirror(N, N, block + CELLS - 1, block + CELLS), show("backwards, apart");
    mirror(1, N, block + N, block + N / 2), show("backwards, overlapping");
    gather(1, N, at, block, block), show("gathered in place");
  }
}
