// Checks fail: by_columns 1, flat 1, in_teams 1, indirect 1, on_device_memory 1, one_element 1, rows_that_may_overlap 1, two_rows 1, wrapping 1
#include "passes.h"

#define SIZE 2000
static float u[SIZE], v[SIZE];
#define LOOP _Pragma("omp target teams distribute parallel for")

static void flat(int n, int m, const float *a, float *c) {
  // Deepen: yes, the loop over `j` joins
  // Restrict: yes, which each launch checks
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) {
      const int at = i * m + j;
      if (j == 3) continue;
      c[at] = a[at - 1] + 1;
    }
}

/* An iteration writes two rows, which meet if they are closer than they are long. */
static void two_rows(int n, int m, int stride, const float *a, float *c) {
  // Deepen: yes, the loop over `j` joins
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      c[2 * i * stride + 2 * j] = a[i * m + j];
      c[(2 * i + 1) * stride + 2 * j] = a[i * m + j] + 8;
    }
}

/* The body's own declarations of the counters must not hide those that the grid gives. */
static void counters_of_the_body(int n, int m, const float *a, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++) {
    int j;
    for (j = 0; j < m; j++) c[i * m + j] = a[i * m + j] + j;
  }
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++) {
    int j = 0, row = i * m, k;
    for (j = 0; j < m; j++) c[row + j] += j;
    for (k = 0; k < m; k++) c[row + k] *= k % 3;
  }
}

static void three_deep(int n, int m, int depth, float *c) {
  // Deepen: yes, `j` and `k`
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = m - 1; j >= 0; j--)
      for (int k = 0; k < depth; k += 2) c[(i * m + j) * depth + k] += i + 2 * j + k;
  /* The inner body, which hides `j`, becomes that of the loop over `j`. */
  // Deepen: yes, `k`
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < depth; k++) {
        const int half = j / 2, j = half;
        c[(i * m + j) * depth + k] += j + k;
      }
}

static void by_columns(int n, int m, int stride, float *c) {
  // Deepen: yes, `i` runs fastest
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[j * stride + i] = 2 * c[j * stride + i] + j;
}

static void rows_that_may_overlap(int m, int depth, int stride, float *c) {
  // Deepen: yes, `j` and `k`
  LOOP
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < depth; k++) c[i * 1000 + j * stride + k] = 2 * c[i * 1000 + j * stride + k] + j;
}

static void pixels(int n, int m, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++)
#pragma GCC unroll 2
    for (int j = 0; j < m; j++) c[(i * m + j) * 3] = c[(i * m + j) * 3 + 1] + c[(i * m + j) * 3 + 2];
}

static void past_the_pixel(int n, int m, float *c) {
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m - 1; j++) c[(i * m + j) * 3 + 3] += c[(i * m + j) * 3];
}

static void in_two_dimensions(int n, int m, float c[n][m]) {
  int i, j;
  float t, sum = 0;
  // Deepen: yes, `j`
#pragma omp target parallel for private(j, t) reduction(+: sum)
  for (i = 0; i < n; i++)
    for (j = 0; j < m; j++) {
      t = c[i][j] + 1;
      c[i][j] = t * t;
      sum += t;
    }
  SHOW("sum", &sum, 1);
}

static void one_element(int n, int m, const float *a, float *c) {
  // Deepen: no, may meet in `c`
  // Restrict: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[i] += a[i * m + j];
}

static void carried_scalar(int m, float *c) {
  float t = 0;
  // Deepen: no, `t` may carry
#pragma omp target teams distribute parallel for firstprivate(t)
  for (int i = 0; i < 1; i++)
    for (int j = 0; j < m; j++) c[j] = t += j;
}

static void reads_its_reduction(int m, float *c) {
  float sum = 0;
  // Deepen: no, `sum` may carry
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 0; i < 1; i++)
    for (int j = 0; j < m; j++) c[j] = sum += j;
}

static void breaks(int n, int m, float *c) {
  // Deepen: no, a jump leaves
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      if (c[i * m + j] > 5) break;
      c[i * m + j] = -1;
    }
}

// The rows of `a` that are skipped do not exist.
static void skips_rows(int n, int m, const float *a, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++) {
    if (i % 3 != 1) continue;
    for (int j = 0; j < m; j++) c[i * m + j] += a[(i % 3 - 1) * 1000000 + j];
  }
}

static void skips_zeros(int n, const float *a, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) c[i * n + j] *= 2;
    for (int k = 0; k < n; k++) {
      const float factor = a[i * n + k];
      if (factor == 0) continue;
      if (factor > 5 && k > n / 2) break;
      for (int j = 0; j < n; j++) c[i * n + j] += factor * a[k * n + j] + 1;
    }
  }
}

static void skips_on_its_own_store(int n, int m, float *c) {
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < n; i++) {
    if (c[i * m] < 0) continue;
    for (int j = 0; j < m; j++) c[i * m + j] = -1;
  }
}

static void skips_a_division(int n, int parts, float *c) {
  // Deepen: no, may fault
  LOOP
  for (int i = 0; i < n; i++) {
    if (parts == 0) continue;
    for (int j = 0; j < 70 / parts; j++) c[i * 70 + j] = -1;
  }
}

static void skips_a_null_pointer(int n, const int *length, float *c) {
  // Deepen: no, may fault
  LOOP
  for (int i = 0; i < n; i++)
    if (length)
      for (int j = 0; j < *length; j++) c[i * 70 + j] = -1;
}

static void masked(int n, int m, const float *a, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++)
    if (a[i] > 2) {
      const float factor = a[i];
      for (int j = 0; j < m; j++) c[i * m + j] += factor * a[j];
    } else if (i % 2)
      for (int k = 0; k < m; k++) c[i * m + k] = k;
}

// The inner rows come first, and have the shorter loop.
static void edges(int n, const float *a, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++) {
    if (i > 0 && i < n - 1) {
      for (int j = 1; j <= n - 3; j++) c[i * n + j] = a[(i - 1) * n + j - 1] + a[(i + 1) * n + j + 2];
    } else {
      for (int j = 0; j < n; j++) c[i * n + j] = a[i * n + j];
    }
  }
}

static void differences_after_a_pass(int n, int m, float *c) {
  // Deepen: no, `c`
  LOOP
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++) c[i * m + j] += 1;
    for (int j = 1; j < m; j++) c[i * m + j] -= c[i * m + j - 1];
  }
}

static void masked_by_its_own_store(int n, int m, float *c) {
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < n; i++)
    if (c[i * m + 3] > 0)
      for (int j = 0; j < m; j++) c[i * m + j] = -1;
}

static void stores_in_the_other_branch(int n, int m, float *c) {
  // Deepen: no, does not hold all
  LOOP
  for (int i = 0; i < n; i++)
    if (i % 2)
      for (int j = 0; j < m; j++) c[i * m + j] = -1;
    else
      c[i * m]++;
}

static void red_black(int n, int colour, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 1; i < n - 1; i++)
    for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
      c[i * n + j] = c[(i - 1) * n + j] + c[(i + 1) * n + j] + c[i * n + j - 1] + c[i * n + j + 1];
}

static void one_step_back(int n, float *c) {
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 2 + (i & 1); j < n; j += 2) c[i * n + j] += c[i * n + j - 2];
}

static void triangle(int n, float *c) {
  // Deepen: yes, `j`
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) c[i * n + j] = j;
}

static void indirect(int m, const float *a, float *c) {
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < m; j++) c[i * 8 + (int)a[j]] = j;
}

static void wrapping(unsigned stride, float *c) {
  // Deepen: yes
  LOOP
  for (int i = 0; i < 4; i++)
    for (unsigned j = 0; j < 80; j++) c[i + 2 * j * stride] += 1;
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < 4; i++)
    for (unsigned j = 0; j < 80; j++) c[i + j * 0x80000000u * 2] += 1;
}

static void unsigned_bound(unsigned m, float *c) {
  // Deepen: no, may wrap
  LOOP
  for (int i = 0; i < 4; i++)
    for (int j = -1; j < m; j++) c[i * 100 + j + 1] = -1;
}

#pragma omp declare target
static float twice(float x) { return 2 * x; }
static float before(const float *x) { return x[-1]; }
#pragma omp end declare target

static void calls(int n, int m, float *c) {
  // Deepen: yes
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) c[i * m + j] = twice(c[i * m + j]);
  // Deepen: no, may meet in `c`
  LOOP
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) c[i * m + j] += before(&c[i * m + j]);
}

/* A team's `parallel for` loops have other code around them. */
static void in_teams(int n, int m, const float *a, float *c) {
  // Deepen: yes, `j`
#pragma omp target teams distribute
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 5; k++) {
      const float factor = a[i * 5 + k];
#pragma omp parallel for
      for (int j = 0; j < m; j++) c[i * m + j] += factor * a[k * m + j];
    }
  /* The first iteration of the inner loop changes what the team has read. */
  // Pack: yes
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    const float first = c[i * m];
#pragma omp parallel for
    for (int j = 0; j < m; j++) c[i * m + j] -= first;
  }
}

static void with_clauses(int n, int m, float *c) {
  int last = 0;
  // Deepen: yes
#pragma omp target teams distribute parallel for num_teams(3)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[i * m + j] += j;
  // Deepen: no, `num_teams`
#pragma omp target teams distribute parallel for num_teams(1)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) c[i * m + j] += j;
  // Deepen: no
#pragma omp target teams distribute parallel for lastprivate(last)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) last = c[i * m + j] += i;
  SHOW("last", &last, 1);
}

static void two_directives(int n, int m, float *c) {
  float sum = 0;
  // Deepen: yes, the parallel loop over `j`
#pragma omp target teams distribute reduction(+: sum)
  for (int i = 0; i < n; i++) {
#pragma omp parallel for reduction(+: sum)
    for (int j = 0; j < m; j++) sum += c[i * m + j] += j;
  }
  SHOW("sum", &sum, 1);
  // Deepen: no, `num_threads`
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
#pragma omp parallel for num_threads(i % 5 + 1)
    for (int j = 0; j < m; j++) c[i * m + j] += j;
  }
}

static void declared_apart(int n, int m, const float *restrict a, float *restrict c) {
  // Restrict: yes, no two of `c`, `a` overlap where one is written.
  LOOP
  for (int i = 0; i < n * m; i++) c[i] = a[i];
  // Restrict: yes, no two of `v`, `u` overlap where one is written.
  LOOP
  for (int i = 0; i < n * m; i++) v[i] += u[i];
}

static void on_device_memory(int n, int m, float *c) {
  // Restrict: yes, which each launch checks
#pragma omp target data use_device_ptr(c)
#pragma omp target teams distribute parallel for is_device_ptr(c)
  for (int i = 0; i < n; i++)
    for (int j = 1; j < m; j++) c[i * m + j] = u[i * m + j - 1] + 1;
}

static void on_allocated_memory(int n, int m, float *c) {
  float *own = omp_target_alloc(sizeof(float) * n * m, 0);
  // Restrict: yes, which each launch checks
#pragma omp target teams distribute parallel for is_device_ptr(own)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) own[i * m + j] = c[i * m + j] + j;
#pragma omp target teams distribute parallel for is_device_ptr(own)
  for (int i = 0; i < n * m; i++) c[i] = own[i];
  omp_target_free(own, 0);
}

#define CASE(call)                          \
  FILL(u, SIZE, 0);                         \
  FILL(v, SIZE, 3);                         \
  _Pragma("omp target data map(u, v)") call; \
  SHOW(#call, u, SIZE);                     \
  SHOW(#call, v, SIZE)

int main(void) {
  CASE(flat(20, 70, u, v));
  CASE(flat(20, 70, u, u));
  CASE(flat(20, 0, u, v));
  CASE(flat(-2, -3, u, v));
  CASE(three_deep(5, 7, 9, u));
  CASE(by_columns(20, 30, 25, u));
  CASE(by_columns(20, 12, 0, u));
  CASE(rows_that_may_overlap(12, 40, 41, u));
  CASE(rows_that_may_overlap(12, 40, 39, u));
  CASE(pixels(9, 70, u));
  CASE(past_the_pixel(9, 70, u));
  CASE(in_two_dimensions(9, 70, (float(*)[70])u));
  CASE(one_element(20, 70, u, v));
  CASE(one_element(1, 20, u, u + 5));
  CASE(carried_scalar(70, u));
  CASE(reads_its_reduction(70, u));
  CASE(breaks(20, 70, u));
  CASE(skips_rows(20, 70, u, v));
  CASE(skips_zeros(36, u, v));
  CASE(skips_on_its_own_store(20, 70, u));
  CASE(skips_a_division(20, 0, u));
  CASE(skips_a_null_pointer(20, 0, u));
  CASE(counters_of_the_body(20, 70, u, v));
  CASE(two_rows(10, 40, 80, u, v));
  CASE(two_rows(1, 40, 20, u, v));
  CASE(masked(20, 70, u, v));
  CASE(edges(36, u, v));
  CASE(edges(2, u, v));
  CASE(differences_after_a_pass(20, 70, u));
  CASE(masked_by_its_own_store(20, 70, u));
  CASE(stores_in_the_other_branch(20, 70, u));
  CASE(red_black(35, 0, u));
  CASE(red_black(36, 1, u));
  CASE(one_step_back(36, u));
  CASE(triangle(30, u));
  CASE(indirect(70, u, v));
  CASE(wrapping(1u << 31, u));
  CASE(unsigned_bound(5, u));
  CASE(calls(20, 70, u));
  CASE(with_clauses(20, 70, u));
  CASE(in_teams(20, 70, v, u));
  CASE(two_directives(6, 70, u));
  CASE(declared_apart(20, 70, u, v));
  CASE(on_device_memory(20, 70, u));
  CASE(on_allocated_memory(20, 70, u));
}
