// Checks fail: team_product 1
#include "passes.h"

#define ROWS 70
#define SIZE (ROWS * 264)
static float x[SIZE], y[SIZE], vector[300];
static double wide[SIZE];
static unsigned char bytes[SIZE];
static int found[ROWS];

static void product(int rows, int n, const float *a, const float *v) {
  // Lanes: yes, loads the vector once
  // Stream: yes, each lane moves 16 bytes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; i++) {
    float sum = 1;
#pragma omp simd reduction(+: sum)
    for (int j = 0; j < n; j++) {
      const int at = i * n + j;
      sum += a[at] * v[j] + j % 3;
    }
    y[i] = sum;
  }
}

/* Two doubles make a run, and the floats beside them move 8 bytes at a time. */
static void team_product(int rows, int n) {
  // Pack: yes, loads the vector once
#pragma omp target teams distribute
  for (int i = 0; i < rows; i++) {
    double sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int j = 0; j < n; j++) sum += wide[i * n + j] * vector[j];
    y[i] = sum;
  }
}

/* Many elements tie, and the first of them has to win, also if it lies after the last whole run. */
static void brightest(int n) {
  bytes[n - 1] = bytes[2 * n + 17] = bytes[2 * n + 3] = 200;
  // Stream: yes, each lane moves 16 bytes
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 20; i++) {
    int best = -1, at = -1;
    for (int j = 0; j < n; j++)
      if (bytes[i * n + j] > best) best = bytes[i * n + j], at = j;
    found[i] = at;
  }
}

/* `to` may be `from`. The second loop loads elements that other lanes have stored. */
static void scaled(int n, const float *from, float *to) {
  // Stream: yes, each lane moves 16 bytes
#pragma omp target teams distribute
  for (int i = 0; i < ROWS; i++) {
    int sum = 0;
#pragma omp parallel for
    for (int j = 0; j < n; j++) to[i * n + j] = 2 * from[i * n + j] + j;
#pragma omp parallel for reduction(+: sum)
    for (int j = 1; j < n; j++) sum += to[i * n + j] * (j % 5);
    found[i] = sum;
  }
}

/* `from` may be `to`, so its load must not pass the store. */
static void loads_after_its_store(int n, const float *from, float *to) {
#pragma omp target teams distribute
  for (int i = 0; i < ROWS; i++) {
    int sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int j = 0; j < n; j++) to[i * n + j] = j % 7, sum += from[i * n + j];
    found[i] = sum;
  }
}

/* A run would also store the elements that the condition leaves alone. */
static void stores_some(int n) {
#pragma omp target teams distribute
  for (int i = 0; i < ROWS; i++) {
    int count = 0;
#pragma omp parallel for reduction(+: count)
    for (int j = 0; j < n; j++)
      if (x[i * n + j] > 3) count++, y[i * n + j] = 9;
    found[i] = count;
  }
}

#define MAPPED(call) _Pragma("omp target data map(x, y, vector)") call
#define CASE(call)        \
  FILL(x, SIZE, 0);       \
  FILL(y, SIZE, 1);       \
  FILL(found, ROWS, 2);   \
  call;                   \
  SHOW(#call, y, SIZE);   \
  SHOW(#call, found, ROWS)

int main(void) {
  FILL(vector, 300, 3);
  FILL(wide, SIZE, 4);
  FILL(bytes, SIZE, 5);
  CASE(MAPPED(product(ROWS, 260, x, vector)));
  CASE(MAPPED(product(ROWS, 36, x, vector)));
  CASE(MAPPED(product(ROWS, 260, x + 1, vector)));
  CASE(MAPPED(product(ROWS, 260, x, vector + 2)));
  CASE(MAPPED(product(ROWS, 259, x, vector)));
  CASE(MAPPED(product(5, 260, x, vector)));
  CASE(team_product(ROWS, 262));
  CASE(team_product(ROWS, 261));
  CASE(team_product(ROWS, 9));
  CASE(team_product(3, 262));
  CASE(brightest(600));
  CASE(brightest(256));
  CASE(brightest(255));
  CASE(stores_some(260));
  CASE(MAPPED(scaled(262, x, y)));
  CASE(MAPPED(scaled(260, y, y)));
  CASE(MAPPED(loads_after_its_store(260, y, y)));
}
