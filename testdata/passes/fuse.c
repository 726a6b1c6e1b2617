#include "passes.h"

#define N 300
#define LOOP _Pragma("omp target teams distribute parallel for")
static int a[N], b[N], c[N];

static int twice(int x) { return 2 * x; }

static void chain(int n, const int *x, int *t, int *y) {
  // Fuse: yes, one of 3 regions
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) t[i] = twice(x[i]);
  /* Another directive, counter and test. */
#pragma omp target parallel for
  for (int j = 0; j <= n - 1; j++) {
    const int old = y[j];
    y[j] = old + t[j];
  }
#pragma omp target teams loop
  for (int j = 0; j < n; j++) {
    const int old = t[j];
    t[j] = old + y[j] % 7;
  }
}

static void neighbours(int n, int *x, int *y) {
  // Fuse: no, may meet in `x`
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n; i++) x[i] += i;
  // Fuse: no, may meet in `x`
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n; i++) y[i] = x[i - 1];
  // Fuse: no, other iterations
#pragma omp target teams distribute parallel for
  for (int i = 1; i < n; i++) x[i] = y[i] % 5;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) x[i]++;
}

static int with_sums(int n, int *x, const int *y) {
  int i, square, sum = 0, most = 0;
  // Fuse: yes, one of 3 regions
#pragma omp target teams distribute parallel for private(square)
  for (i = 0; i < n; i++) square = y[i] * y[i], x[i] += square % 9;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (i = 0; i < n; i++) sum += x[i];
  // Fuse: no, `sum` is not the same thing
#pragma omp target teams distribute parallel for reduction(max: most) private(square)
  for (i = 0; i < n; i++) square = x[i] * x[i], most = square > most ? square : most;
#pragma omp target teams distribute parallel for
  for (i = 0; i < n; i++) x[i] += sum % 3;
  return sum + most;
}

static void rows(int n, int m, int stride, int *x, int (*y)[m]) {
  // Fuse: yes
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) x[i * stride + j] = i + j;
#pragma omp target teams distribute parallel for collapse(2)
  for (int row = 0; row < n; row++)
    for (int j = 0; j < m; j++) y[row][j] += x[row * stride + j];
}

/* With nothing on the device, the temporary is not copied in. */
static void mapped(int n, const int *x, int *t, int *y) {
  // Fuse: yes
#pragma omp target teams distribute parallel for map(to: x[:n]) map(from: t[:n])
  for (int i = 0; i < n; i++) t[i] = x[i] + 1;
#pragma omp target teams distribute parallel for map(to: t[0:n]) map(y[:n])
  for (int i = 0; i < n; i++) y[i] += t[i];
}

/* Unless `x` is on the device already, the first region's stores are lost. */
#ifdef _OPENMP
#define IF_KEPT(is_kept, new, old) new
#else
#define IF_KEPT(is_kept, new, old) is_kept ? new : old
#endif
static void discards(int n, int *x, int *y, int is_present) {
  // Fuse: yes
#pragma omp target teams distribute parallel for map(to: x[:n])
  for (int i = 0; i < n; i++) x[i] = IF_KEPT(is_present, 5, x[i]);
#pragma omp target teams distribute parallel for map(to: x[:n]) map(y[:n])
  for (int i = 0; i < n; i++) y[i] += x[i];
}

static void in_a_time_loop(int n, int *x, int *y) {
  for (int t = 0; t < 3; t++) {
    // Fuse: yes
    LOOP for (int i = 0; i < n; i++) a[i] += t;
    LOOP for (int i = 0; i < n; i++) b[i] += a[i] % 3;
  }
  int k = 2;
  // Fuse: no, `k` is not the same thing
#pragma omp target teams distribute parallel for map(x[:n])
  for (int k = 0; k < n; k++) x[k] += k;
#pragma omp target teams distribute parallel for map(y[:n])
  for (int i = 0; i < n; i++) y[i] += k;
}

#define CASE(call)   \
  call;              \
  _Pragma("omp target update from(a, b, c)") SHOW(#call, a, N); \
  SHOW(#call, b, N); \
  SHOW(#call, c, N)

int main(void) {
  FILL(a, N, 0);
  FILL(b, N, 1);
  FILL(c, N, 2);
#pragma omp target data map(a, b, c)
  {
    CASE(chain(N, a, b, c));
    CASE(chain(N / 2 - 1, a, b + 1, b + N / 2));
    CASE(chain(N - 1, a, a, c));
    CASE(neighbours(N, a, b));
    CASE(printf("%d\n", with_sums(N, a, c)));
    CASE(rows(10, 20, 30, a, (int (*)[20])b));
    CASE(discards(N, a, b, 1));
  }
  CASE(mapped(N, a, b, c));
  CASE(mapped(N, a, b, a));
  CASE(discards(N, c, b, 0));
  CASE(in_a_time_loop(N, b, c));
}
