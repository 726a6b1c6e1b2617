/* Grids whose cells have short loops over directions, components or neighbours. The device compiler does best with most
   of them as they are written, so each pass has cases that it leaves alone, and like ones that it takes. */
// Checks fail: filter 2
#include "passes.h"

enum { ALL = 60000 };
static float a[ALL], b[ALL], c[ALL];
static unsigned char image[ALL], blurred[ALL];
static const int dx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
#define LOOP _Pragma("omp target teams distribute parallel for")
#define CELLS                                                      \
  _Pragma("omp target teams distribute parallel for collapse(2)") \
  for (int y = 1; y < n - 1; y++)                                  \
    for (int x = 1; x < n - 1; x++)

static void planes(int n, const float *a, float *c) {
  // Deepen: no, `q` is too short
  CELLS for (int q = 0; q < 9; q++) c[(q * n + y) * n + x] += a[(q * n + y - dy[q]) * n + x - dx[q]];
  // Deepen: no, `q` is too short
  LOOP
  for (int i = 1; i < n - 1; i++)
    for (int q = 0; q < 9; q++) c[q * n + i] += a[q * n + i - dx[q]];
  // Deepen: yes, `q` joins
  CELLS for (int q = 0; q < 33; q++) c[(q * n + y) * n + x] += q;
}

static void components(int n, const float *a, float *c) {
  // Deepen: yes, `q` joins
  CELLS for (int q = 0; q < 9; q++) c[(y * n + x) * 9 + q] += a[((y - dy[q]) * n + x - dx[q]) * 9 + q];
  // Deepen: yes, `q` joins
  // Transpose: yes
  CELLS for (int q = 0; q < 16; q++) c[(y * 16 + q) * n + x] = a[(y * n + x) * 16 + q];
}

static void upsample(int n, const float *a, float *c) {
  // Deepen: no, `u` is too short
  CELLS for (int u = 0; u < 2; u++)
    for (int v = 0; v < 2; v++) c[(2 * y + u) * 2 * n + 2 * x + v] += a[y * n + x];
}

/* The private array is no state that a column carries. */
static void plain_collision(int n, const float *a, float *c) {
  CELLS {
    float f[9], density = 0;
    for (int q = 0; q < 9; q++) density += f[q] = a[(q * n + y - dy[q]) * n + x - dx[q]];
    for (int q = 0; q < 9; q++) c[(q * n + y) * n + x] += density - f[q];
  }
}

/* Neighbouring threads load neighbouring indices already. */
static void plain_gather(int n, const float *a, const float *b, float *c) {
  LOOP
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < 27; k++) sum += b[i + (int)a[k * n + i]];
    c[i] += sum;
  }
}

static void plain_pixels(int n) {
  // Deepen: no, `h` is too short
  CELLS for (int h = 0; h < 3; h++) {
    int sum = 0;
    for (int u = -1; u <= 1; u++)
      for (int v = -1; v <= 1; v++) sum += image[((y + u) * n + x + v) * 3 + h];
    blurred[(y * n + x) * 3 + h] = sum / 9;
  }
}

static void wide_pixels(int n, const float *a, float *c) {
  // Deepen: yes, `h` joins
  // Window: yes
  CELLS for (int h = 0; h < 3; h++) {
    float sum = 0;
    for (int u = -1; u <= 1; u++)
      for (int v = -1; v <= 1; v++) sum += a[((y + u) * n + x + v) * 3 + h] * (u + 2 * v);
    c[(y * n + x) * 3 + h] = sum;
  }
}

/* A thin grid takes the general kernel. */
static void filter(int rows, int columns, const float *a, float *c) {
  // Window: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < columns; x++) {
      float sum = 0;
      for (int u = 0; u < 3; u++)
        for (int v = 0; v < 3; v++) sum += a[(y + u) * (columns + 2) + x + v] * (u + 2 * v);
      c[y * columns + x] = sum;
    }
}

#define ARMS(r) (a[p + r] + a[p - r] + a[p + r * n] + a[p - r * n])

static void stars(int n, const float *a, float *c) {
  // Coarsen: yes
  CELLS {
    const int p = (y + 5) * n + x;
    c[p] += ARMS(1) + 2 * ARMS(2) + 3 * ARMS(3) + 4 * ARMS(4);
  }
  // Coarsen: no, loads enough
  CELLS {
    const int p = (y + 5) * n + x;
    c[p] += ARMS(1) + 2 * ARMS(2) + 3 * ARMS(3) + 4 * ARMS(4) + 5 * ARMS(5);
  }
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  FILL(image, ALL, 2);
  INTO_C(planes(40, a, c));
  INTO_C(components(60, a, c));
  INTO_C(upsample(70, a, c));
  INTO_C(plain_collision(70, a, c));
  INTO_C(plain_gather(2000, a, b, c));
  plain_pixels(130);
  SHOW("blurred", blurred, ALL);
  INTO_C(wide_pixels(130, a, c));
  INTO_C(filter(200, 200, a, c));
  INTO_C(filter(4000, 10, a, c));
  INTO_C(filter(10, 4000, a, c));
  INTO_C(stars(200, a, c));
}
