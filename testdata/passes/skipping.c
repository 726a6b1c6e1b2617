/* Inner loops that leave out some of their work: by a `continue` in a loop that Deepen has made an axis of the grid, or by
   starting from where their counter stands. */
#include "passes.h"

#define SIZE 40000
static float a[SIZE], c[SIZE];
static struct { float x, y, z, w; } points[3 * 300];
#define LOOP _Pragma("omp target teams distribute parallel for")

/* Coalesce would have a barrier after the jump. */
static void short_rows(int n, int m) {
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      float sum = 0;
      for (int k = 0; k < 9; k++) sum += a[(i * m + j) * 9 + k];
      if (j % 5 == 2) continue;
      c[i * m + j] = sum;
    }
}

/* Lanes would keep the row in registers, and store it only after the second loop. */
static void long_rows(int n, int m) {
  // Lanes: yes
  LOOP
  for (int i = 0; i < n; i++)
#pragma omp loop
    for (int j = 0; j < m; j++) {
      int sum = 0;
      for (int k = 0; k < 100; k++) sum += (int)++c[(i * m + j) * 100 + k];
      if (j % 5 == 2) continue;
      for (int k = 0; k < 100; k++) c[(i * m + j) * 100 + k] *= sum;
    }
}

/* Bundle would store the struct at the end of the iteration. */
static void structs(int n, int m) {
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      points[i * m + j].x += points[i * m + j].z, points[i * m + j].y += points[i * m + j].w + 1;
      if (j % 5 == 2) continue;
      c[i * m + j] = 1;
    }
  for (int at = 0; at < n * m; at++) c[SIZE - 1 - at] = points[at].y;
}

/* Window has to keep the jump within a thread's turn. */
static void filters(int n, int m) {
  // Window: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      float sum = 0;
      for (int k = 0; k < 9; k++) sum += a[i * (m + 8) + j + k];
      if (j % 5 == 2) continue;
      c[i * m + j] = sum;
    }
}

/* Such a start has its value only before the loop, so no pass may work out the counter from it. */
static void resumed(int n, int m) {
  // Deepen: no
  LOOP
  for (int i = 0; i < n; i++) {
    int j = i % 3;
    for (j = j + 1; j < m; j++) c[i * m + j] += a[i * m + j];
  }
  LOOP
  for (int i = 0; i < n; i++) {
    int j, sum = 0;
    for (j = 0; a[i * m + j] < 6; j++) {}
    for (j = j + 1; j < m; j++) sum += (int)a[i * m + j];
    c[n * m + i] = sum;
  }
  LOOP
  for (int j = 0; j < m; j++) {
    int k = n;
    for (k = k - 2; k >= 0; k--) c[k * m + j] += c[(k + 1) * m + j] / 2;
  }
}

#define CASE(call)  \
  FILL(a, SIZE, 0); \
  FILL(c, SIZE, 2); \
  call;             \
  SHOW(#call, c, SIZE)

int main(void) {
  CASE(short_rows(8, 300));
  CASE(long_rows(3, 100));
  CASE(structs(3, 300));
  CASE(filters(40, 300));
  CASE(resumed(40, 300));
}
