/* The passes that let neighbouring iterations share their loads. */
#include "passes.h"

#define SIZE 24000
static float a[SIZE], w[400], c[SIZE];
#define LOOP(depth) PRAGMA(omp target teams distribute parallel for collapse(depth))
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

static int clamp(int value, int length) { return value < 0 ? 0 : value >= length ? length - 1 : value; }

static void guarded(int n, int m, int r, const float *a, const float *w, float *c) {
  // Window: yes, `w` and `a`
  LOOP(2)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++) {
      float sum = 0;
      for (int dy = -r; dy <= r; dy++) {
        const int row = y + dy;
        if (row < 0 || row >= n) continue;
        for (int dx = -r; dx <= r; dx++)
          if (x - dx >= 0 && x - dx < m) sum += w[(dy + r) * (2 * r + 1) + dx + r] * a[row * m + x - dx];
      }
      c[y * m + x] = sum;
    }
}

static void clamped(int n, int m, const float *a, float *c) {
  int dy, dx;
  // Window: yes, `a`
#pragma omp target teams distribute parallel for private(dy, dx)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++)
      for (dy = -2; dy < 3; dy++)
        for (dx = -1; dx < 3; dx++) {
          const int row = clamp(y + dy, n);
          c[y * m + x] += dx * a[row * m + clamp(x + dx, m)];
        }
}

static void adjusted(int n, int m, int side, const float *a, float *c) {
  // Window: yes, `a`
  LOOP(2)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++)
      for (int dy = 0; dy < side; dy++) {
        int row = y + dy - 2;
        if (row < 0) row = 0;
        else if (row >= n) row = n - 1;
        for (int dx = 0; dx < side; dx++) {
          int column = x + dx - 2;
          if (column < 0) column += m;
          column = column >= m ? column - m : column;
          const int at = row * m + column;
          c[y * m + x] += (dx + 1) * a[at];
        }
      }
  // What `row` holds depends on the turns before.
  LOOP(2)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++)
      for (int dy = 0; dy < 3; dy++) {
        int row = y + dy;
        for (int dx = 0; dx < 3; dx++) {
          if (row > 0) row -= 1;
          c[y * m + x] += a[row * m + x + dx];
        }
      }
}

static void filter(int n, int taps, const float *a, const float *w, float *c) {
  // Window: yes
  LOOP(1)
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < taps; k++) sum += w[k] * a[i + k];
    c[i] = sum;
  }
}

static void cube(int n, const float *a, float *c) {
  // Window: yes
  LOOP(3)
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) {
        float most = 0;
        for (int u = -1; u <= 1; u++)
          for (int v = -1; v <= 1; v++) most = fmaxf(most, u + a[((size_t)(i + u) * n + j + v) * n + k]);
        c[(i * n + j) * n + k] = most;
      }
}

static void small_products(int count, const float *a, float *c) {
  // Window: yes, 10 values of `e` by 5 of `i` by 5 of `j`
  LOOP(3)
  for (int e = 0; e < count; e++)
    for (int i = 0; i < 5; i++)
      for (int j = 0; j < 5; j++)
        for (int k = 0; k < 5; k++) c[e * 25 + i * 5 + j] += a[e * 25 + i * 5 + k] * a[e * 25 + k * 5 + j];
}

static void all_pairs(int n, const float *a, float *c) {
  int pairs = 0;
  // Window: yes, in strips of 128
#pragma omp target teams distribute parallel for reduction(+: pairs)
  for (int i = 0; i < n; i++) {
    const float own = a[3 * i];
    float force = 0;
    for (int j = 0; j < n; j++) {
      if (i == j) continue;
      for (int d = 0; d < 3; d++) force += a[3 * j + d] - own;
      pairs++;
    }
    c[i] = force;
  }
  printf("%d\n", pairs);
}

typedef struct {
  float x, y, z, mass;
} Body;

static void pairs_of_structs(int n, const Body *bodies, float *c) {
  // Window: yes, `bodies`
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++) {
      float apart = bodies[j].x - bodies[i].x + bodies[j].y * bodies[j].z;
      if (apart > 0) sum += bodies[j].mass * apart;
    }
    c[i] = sum;
  }
}

/* The last of equal elements wins, so lanes cannot share the loop. */
static void row_argmax(int n, int m, const float *a, float *c) {
  // Window: yes, in strips of 32
  LOOP(1)
  for (int i = 0; i < n; i++) {
    float best = a[i * m];
    int at = 0;
    for (int j = 1; j < m; j++)
      if (a[i * m + j] + j % 9 >= best) best = a[i * m + j] + j % 9, at = j;
    c[i] = at;
  }
}

static void rows_at_offsets(int n, int m, const float *a, float *c) {
  // Window: yes, in strips
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    const float *row = a + i / (m / 20) * m;
    float last = 0;
    for (int j = 0; j < m; j++)
      if (a[j] < a[i]) last = row[j] - last;
    c[i] = last;
  }
}

static void no_strips(int n, int m, const float *a, float *c) {
  int j;
  // Window: no, an inner counter is read after its loop
#pragma omp target teams distribute parallel for private(j)
  for (int i = 0; i < n; i++) {
    float last = 0;
    for (j = 0; j < m; j++) last = a[i * m + j] - last;
    c[i] = last + j;
  }
}

static void no_window(int n, int m, const float *a, float *c) {
  // Window: no, `a[(y + dy) * m + x]` is under a condition that differs
  LOOP(2)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++)
      for (int dy = 0; dy < 3; dy++)
        if (y + 2 * dy < n) c[y * m + x] += a[(y + dy) * m + x];
  // Window: no, `a[(y + dy) * m + x]` is under a condition that another thread cannot evaluate
  LOOP(2)
  for (int y = 0; y < n; y++)
    for (int x = 0; x < m; x++)
      for (int dy = 0; dy < 3; dy++) {
        if (y + dy == n) break;
        c[y * m + x] += a[(y + dy) * m + x];
      }
}

static void stencil(int n, int m, const float *a, float *c) {
  float most = 0;
  // Coarsen: yes, 4 values of `i`
#pragma omp target teams distribute parallel for collapse(2) reduction(max: most)
  for (int i = 2; i < n - 1; i++)
    for (int j = 1; j < m - 1; j++) {
      const float *row = a + i * m;
      c[i * m + j] = row[j - 2 * m] + 2 * row[j - m] + 3 * row[j + m] + row[j - 1] - row[j + 1];
      most = fmaxf(most, c[i * m + j]);
    }
  printf("%g\n", most);
}

static void few_bytes(int n, int m, const float *a, float *c) {
  // Coarsen: yes
  LOOP(2)
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) {
      c[i * m + j] += a[i * m + j];
      c[i * m + j] *= a[i * m + j];
    }
}

static void four_loops(int channels, int n, int m, const float *a, const float *w, float *c) {
  // Coarsen: yes, 4 values of `i`
  LOOP(4)
  for (int image = 0; image < 3; image++)
    for (int channel = 0; channel < channels; channel++)
      for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++) {
          const int at = ((image * channels + channel) * n + i) * m + j;
          c[at] = w[channel] * (a[at] - a[at - m]);
        }
}

static void no_column(int n, int m, const float *a, float *c) {
  // Coarsen: yes, 4 values of `i`, if
  LOOP(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[i * m + j] = i ? a[i * m + j] - a[(i - 1) * m + j] : 0;
  float sum = 0;
  // Coarsen: no, under a condition
#pragma omp target teams distribute parallel for collapse(2) reduction(+: sum)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) sum += i ? a[i * m + j] - a[(i - 1) * m + j] : 0;
  SHOW("sum", &sum, 1);
}

#define CASE(call)                              \
  FILL(a, SIZE, 0);                             \
  FILL(w, 400, 1);                              \
  FILL(c, SIZE, 2);                             \
  _Pragma("omp target data map(a, w, c)") call; \
  SHOW(#call, c, SIZE)

// Checks fail: filter 1, guarded 2, stencil 1
int main(void) {
  CASE(guarded(101, 110, 2, a, w, c));
  CASE(guarded(70, 61, 8, a, w, c));
  CASE(guarded(70, 61, 9, a, w, c));
  CASE(guarded(70, 61, -1, a, w, c));
  CASE(clamped(67, 45, a, c));
  CASE(filter(5000, 31, a, w, c));
  CASE(filter(3000, 300, a, w, c));
  CASE(filter(5000, 31, c + 6000, w, c));
  CASE(cube(27, a, c));
  CASE(small_products(93, a, c));
  CASE(adjusted(70, 45, 5, a, c));
  CASE(all_pairs(257, a, c));
  CASE(rows_at_offsets(135, 45, a, c));
  CASE(pairs_of_structs(257, (const Body *)a, c));
  CASE(pairs_of_structs(300, (const Body *)(a + 1), c));
  CASE(row_argmax(150, 77, a, c));
  CASE(no_strips(150, 77, a, c));
  CASE(few_bytes(150, 131, a, c));
  CASE(few_bytes(150, 131, c, c));
  CASE(no_window(67, 45, a, c));
  CASE(stencil(150, 131, a, c));
  CASE(stencil(9, 9, a, c));
  CASE(four_loops(5, 31, 45, a, w, c));
  CASE(no_column(150, 131, a, c));
}
