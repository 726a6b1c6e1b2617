/* A user-defined reduction, and five scalar reductions in one loop, as in CloverLeaf's field summary. */
#include "parts.h"

typedef struct { float value; int at; } Best;
#pragma omp declare reduction(best : Best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = {-1e30f, -1})

static Best argmax(int n, const float *x) {
  Best b = {-1e30f, -1};
#pragma omp target teams distribute parallel for reduction(best: b) map(tofrom: b)
  for (int i = 0; i < n; i++)
    if (x[i] > b.value) b.value = x[i], b.at = i;
  return b;
}

static double summary(int n, const float *x) {
  double s1 = 0, s2 = 0, s3 = 0;
  float lo = 1e30f, hi = -1e30f;
#pragma omp target teams distribute parallel for reduction(+: s1, s2, s3) reduction(min: lo) reduction(max: hi)
  for (int i = 0; i < n; i++) {
    s1 += x[i];
    s2 += x[i] * x[i];
    s3 += x[i] * x[i] * x[i];
    lo = fminf(lo, x[i]);
    hi = fmaxf(hi, x[i]);
  }
  return s1 + s2 + s3 + lo + hi;
}

static void run(int n) {
  float *x = sample_floats(n, 0);
  x[n / 3] = 9;
  Best b;
  double s, want = 9;
#pragma omp target data map(to: x[:n])
  {
    PART("argmax", b = argmax(n, x));
    PART("summary", s = summary(n, x));
  }
  for (int i = 0; i < n; i++) want += x[i] + x[i] * x[i] + x[i] * x[i] * x[i];
  expect_exactly(b.at, n / 3);
  expect(s, want);
}

int main(int argc, char **argv) {
  return run_parts("argmax_and_multi_reduction", run, argc, argv, 16384, 1 << 16, 1 << 26);
}
