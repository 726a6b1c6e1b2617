/* Several passes over each row: softmax with a thread and with a team for each row, and layer normalisation with
   row pointers, as in llm.c. The size is the number of rows, each of 512 elements. */
#include "parts.h"

static void softmax_thread(int n, int m, const float *x, float *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float top = -1e30f, sum = 0;
    for (int j = 0; j < m; j++) top = fmaxf(top, x[i * m + j]);
    for (int j = 0; j < m; j++) sum += y[i * m + j] = expf(x[i * m + j] - top);
    for (int j = 0; j < m; j++) y[i * m + j] /= sum;
  }
}

static void softmax_team(int n, int m, const float *x, float *y) {
#pragma omp target teams distribute
  for (int i = 0; i < n; i++) {
    float top = -1e30f, sum = 0;
#pragma omp parallel for reduction(max: top)
    for (int j = 0; j < m; j++) top = fmaxf(top, x[i * m + j]);
#pragma omp parallel for reduction(+: sum)
    for (int j = 0; j < m; j++) sum += y[i * m + j] = expf(x[i * m + j] - top);
#pragma omp parallel for
    for (int j = 0; j < m; j++) y[i * m + j] /= sum;
  }
}

static void layernorm(int n, int m, const float *x, float *y) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    const float *in = x + i * m;
    float *out = y + i * m, mean = 0, var = 0;
    for (int j = 0; j < m; j++) mean += in[j];
    mean /= m;
    for (int j = 0; j < m; j++) var += (in[j] - mean) * (in[j] - mean);
    float scale = 1 / sqrtf(var / m + 1e-5f);
    for (int j = 0; j < m; j++) out[j] = (in[j] - mean) * scale;
  }
}

static void run(int n) {
  int m = 512;
  float *x = sample_floats(n * m, 0);
  float *a = sample_floats(n * m, 0), *b = sample_floats(n * m, 0), *c = sample_floats(n * m, 0);
#pragma omp target data map(to: x[:n*m]) map(from: a[:n*m], b[:n*m], c[:n*m])
  {
    PART("softmax_thread", softmax_thread(n, m, x, a));
    PART("softmax_team", softmax_team(n, m, x, b));
    PART("layernorm", layernorm(n, m, x, c));
  }
  for (int i = 0; i < n; i++) {
    double e = 0, s = 0, q = 0;
    const float *r = x + i * m;
    for (int j = 0; j < m; j++) e += exp(r[j]), s += r[j], q += r[j] * r[j];
    for (int j = 0; j < m; j++) {
      expect(a[i * m + j], exp(r[j]) / e);
      expect(b[i * m + j], exp(r[j]) / e);
      expect(c[i * m + j], (r[j] - s / m) / sqrt(q / m - s * s / m / m + 1e-5));
    }
  }
}

int main(int argc, char **argv) {
  return run_parts("softmax_layernorm_rows", run, argc, argv, 32, 256, 1 << 16);
}
