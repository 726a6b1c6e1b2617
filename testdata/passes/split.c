// Checks fail: loads_what_it_stores 1, stores_first 1, team_sums 2
#include "passes.h"

#define LONG 9001
#define SIZE (5 * LONG)
static float x[SIZE], y[SIZE];
static int key[SIZE], found[8];

static void team_sums(int rows, int n) {
  double total = 1;
  // Split: yes
#pragma omp target teams distribute reduction(+: total)
  for (int i = 0; i < rows; i++) {
    const float *row = x + i * n;
    float sum = row[0], least = 9;
#pragma omp parallel for reduction(+: sum) reduction(min: least)
    for (int j = 0; j < n; j++) sum += row[j], least = fminf(least, row[j] + j % 5);
    total += sum;
    if (i == 1) continue;
    y[i] = sum + least;
  }
  y[9] = total;
}

/* The statistics of a batch normalization. */
static void planes(int batch, int channels, int size) {
  // Split: yes
#pragma omp target teams distribute
  for (int c = 0; c < channels; c++) {
    double sum = 0;
#pragma omp parallel for collapse(2) reduction(+: sum)
    for (int b = 0; b < batch; b++)
      for (int k = 0; k < size; k++) sum += x[(b * channels + c) * size + k] * (k % 3);
    y[c] = sum;
  }
}

/* Many elements tie, and the first of them has to win. `fmaxf` passes over NaN. */
static void best_places(int rows, int n) {
  x[n + 5000] = 9, x[n + 8000] = 9, x[3] = NAN;
  // Split: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++) {
    float best = -1, top = -2;
    int at = -1;
    for (int j = 0; j < n; j++) {
      if (x[i * n + j] > best) best = x[i * n + j], at = j;
      top = fmaxf(top, -x[i * n + j]);
    }
    y[i] = best + top, found[i] = at;
  }
}

/* One thread clears the element, and a thread of another block may add the parts to it. */
static void counts(int n, int columns, const int *table, int *odd) {
  // Split: yes
#pragma omp target teams distribute parallel for map(to: table[:n * columns]) map(tofrom: odd[:columns])
  for (int c = 0; c < columns; c++) {
    odd[c] = c;
    for (int i = 0; i < n; i++) odd[c] += table[i * columns + c] % 2;
  }
}

/* The code after the loop loads what other blocks have stored. */
static void scaled(int rows, int n) {
  // Split: yes
#pragma omp target teams distribute
  for (int i = 0; i < rows; i++) {
    int sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int j = 0; j < n; j++) sum += y[i * n + j] = 2 * key[i * n + j];
    found[i] = sum + y[i * n] + y[i * n + n - 1];
  }
}

static void loads_what_it_stores(int rows, int n) {
  // Split: no, may touch what the other stores
#pragma omp target teams distribute
  for (int i = 0; i < rows; i++) {
    float first = x[i * n], sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int j = 0; j < n; j++) sum += x[i * n + j] += first + 1;
    y[i] = sum;
  }
}

static void stores_first(int rows, int n) {
  // Split: no, may touch what the other stores
#pragma omp target teams distribute
  for (int i = 0; i < rows; i++) {
    float sum = 0;
    x[i * n + n - 1] = 100;
#pragma omp parallel for reduction(+: sum)
    for (int j = 0; j < n; j++) sum += x[i * n + j];
    y[i] = sum;
  }
}

/* The first term is so large that the order of the sum shows. */
static void ordered(int rows, int n) {
  x[0] = 1 << 26;
  // Lanes: yes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) sum += x[i * n + j];
    y[i] = sum;
  }
}

/* A few lanes or a whole team may take each column, and both have a version that is split. */
static void columns_by_teams(int n, int columns) {
  // Split: yes
#pragma omp target teams distribute
  for (int c = 0; c < columns; c++) {
    int sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int i = 0; i < n; i++) sum += key[i * columns + c];
    found[c] = sum;
  }
}

#define CASE(call)        \
  FILL(x, SIZE, 0);       \
  FILL(y, SIZE, 1);       \
  FILL(found, 8, 2);      \
  call;                   \
  SHOW(#call, y, SIZE);   \
  SHOW(#call, found, 8)

int main(void) {
  FILL(key, SIZE, 3);
  CASE(team_sums(1, SIZE));
  CASE(team_sums(5, LONG));
  CASE(team_sums(5, 8191));
  CASE(team_sums(3, 0));
  CASE(planes(7, 3, 1300));
  CASE(best_places(3, LONG));
  CASE(counts(LONG, 5, key, found));
  CASE(scaled(3, LONG));
  CASE(loads_what_it_stores(2, LONG));
  CASE(stores_first(2, LONG));
  CASE(columns_by_teams(LONG, 5));
  CASE(ordered(2, LONG));
}
