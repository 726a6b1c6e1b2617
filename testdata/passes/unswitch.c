/* Flags that choose between inner loops, with the clauses that a loop may have, and tests that have to stay inside. */
#include "passes.h"

enum { ALL = 10000 };
enum mode { COPY, SCALE, ADD, KEEP };
static float a[ALL], b[ALL], c[ALL];
#define LOOP _Pragma("omp target teams distribute parallel for")
#define EACH(i, count) for (int i = 0; i < (count); i++)

static void products(int n, int left, char right, const float *a, const float *b, float *c) {
  // Normalize: yes, `right == 'T'` is tested before the loop
  // Unnest: yes, launches 2
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
  EACH(i, n) EACH(j, n) {
    float sum = 0;
    if (right == 'T') EACH(k, n) sum += a[i * n + k] * b[j * n + k];
    else EACH(k, n) sum += a[i * n + k] * b[k * n + j];
    c[i * n + j] += right == 'T' ? sum : 2 * sum;
  }
  /* The third flag would make more loops than are allowed. */
  // Unnest: yes, launches 4
#pragma omp target teams loop collapse(2)
  EACH(i, n) EACH(j, n) EACH(k, n)
    c[i * n + j] += (left ? a[k * n + i] : a[i * n + k]) * (right == 'T' ? b[j * n + k] : b[k * n + j]) +
                    (n % 2 ? a[k] : b[k]);
}

static void scores(int n, int is_causal, const float *a, const float *b, float *c) {
  // Normalize: yes, `is_causal` is tested before the loop
  // Tile: yes
#pragma omp target teams distribute parallel for collapse(2)
  EACH(i, n) EACH(j, n) {
    if (is_causal && j > i) {
      c[i * n + j] = -1;
      continue;
    }
    float sum = 0, power = 1;
    EACH(k, n) sum += a[i * n + k] * b[j * n + k];
    EACH(degree, n % 3) power *= sum;
    c[i * n + j] = power;
  }
}

static void modes(int n, enum mode mode, const float *a, float *c) {
  // Normalize: yes, the `switch` on `mode` becomes a chain of tests
  // Stream: yes
  LOOP
  EACH(i, n) switch (mode) {
    case COPY:
      EACH(j, n) c[i * n + j] = a[i * n + j];
      break;
    default:
    case KEEP: {
      EACH(j, n) c[i * n + j] += 1;
      break;
    }
    case SCALE:
    case ADD:
      EACH(j, n) c[i * n + j] += mode * a[i * n + j];
  }
  // Normalize: yes, the `switch` on `i % 3`
  // Deepen: yes
  LOOP
  EACH(i, n) if (i > 0) switch (i % 3) {
    case 1:
      EACH(j, n) c[i * n + j] += a[j];
      break;
  } else EACH(j, n) c[i * n + j] -= 2;
  /* One section runs on into the next, one leaves early, and one label is converted to the type of the value. */
  // Deepen: no
  LOOP
  EACH(i, n) {
    switch (mode) {
    case COPY:
      EACH(j, n) c[i * n + j] += 3;
    case SCALE:
      EACH(j, n) c[i * n + j] *= 2;
    }
    switch (mode) {
    case ADD:
      if (i % 2) break;
      EACH(j, n) c[i * n + j] += 5;
    }
    switch (i - 1) {
    case 0xffffffffL:
      EACH(j, n) c[i * n + j] += 7;
    }
  }
}

static void with_clauses(int n, int flag, const float *a, float *c) {
  float total = 0, scale = 2, row[2], sum;
  int i, j;
  // Unnest: yes, launches 2
  // Lanes: yes
#pragma omp target teams distribute parallel for reduction(+: total) private(row) firstprivate(scale) shared(a) \
    if(n > 1) num_threads(256) schedule(static) thread_limit(256)
  for (i = 0; i < n; i++) {
    sum = 0, row[0] = scale, row[1] = i;
    if (!flag) for (j = 0; j < n; j++) sum += a[i * n + j];
    else for (j = 0; j < n; j++) sum += a[j * n + i];
    c[i] += sum * row[0] + row[1];
    total += sum;
  }
  printf("total %g\n", total);
  // Unnest: yes, launches 2
#pragma omp target
#pragma omp teams distribute
  for (i = 0; i < n; i++) {
    if (flag) {
#pragma omp parallel for
      EACH(k, n) c[i * n + k] += a[k];
    } else {
#pragma omp parallel for
      EACH(k, n) c[k * n + i] += a[k];
    }
  }
  /* The host's own variable is the flag, and the second loop was collapsed by hand. */
  // Unnest: yes, launches 3
  // Transpose: yes
#pragma omp target
  EACH(step, 2) {
#pragma omp parallel for
    EACH(y, n) {
      if (step == flag) EACH(x, n) c[y * n + x] += a[x];
      else EACH(x, n) c[y * n + x] -= a[y];
    }
#pragma omp parallel for
    EACH(t, n * n) c[t % n * n + t / n] += a[t];
  }
}

/* The host cannot make these tests, or two copies of the loop would not be the same as one. */
static void left_inside(int n, int flag, const float *a, float *c) {
  int on_device = flag, last = 0;
#pragma omp target data map(to: on_device)
  {
#pragma omp target map(on_device)
    on_device = !on_device;
    // Deepen: yes
#pragma omp target teams distribute parallel for map(to: on_device)
    EACH(i, n) if (on_device) EACH(j, n) c[i * n + j] += a[j];
    else EACH(j, n) c[i * n + j] -= a[j];
  }
#pragma omp target teams distribute parallel for firstprivate(flag)
  EACH(i, n) {
    flag = !flag;
    if (flag) EACH(j, n) c[i * n + j] += a[j];
    else EACH(j, n) c[i * n + j] -= a[j];
    flag = !flag;
  }
#pragma omp target teams distribute parallel for lastprivate(last)
  EACH(i, n) {
    last = i;
    if (flag) EACH(j, n) c[i * n + j] += a[j];
    else EACH(j, n) c[i * n + j] -= a[j];
  }
  /* The branches differ in type, so each is converted to `float`. */
  LOOP
  EACH(i, n) EACH(j, n) c[i * n + j] += (flag ? (int)a[j] : a[i]) / 2 + last;
}

int main(void) {
  FILL(a, ALL, 0);
  FILL(b, ALL, 5);
  for (int flag = 0; flag < 2; flag++) {
    INTO_C(products(50, flag, 'N', a, b, c));
    INTO_C(products(51, flag, 'T', a, b, c));
    INTO_C(scores(50, flag, a, b, c));
    INTO_C(with_clauses(70, flag, a, c));
    INTO_C(left_inside(40, flag, a, c));
  }
  for (enum mode mode = COPY; mode <= KEEP; mode++) {
    INTO_C(modes(40, mode, a, c));
  }
}
