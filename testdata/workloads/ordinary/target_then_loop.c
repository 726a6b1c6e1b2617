/* `loop` directly inside `target`, with no `teams`. */
#include "parts.h"

static void run(int n) {
  double *a = sample_doubles(n * n, 0), *b = sample_doubles(n * n, 5), *c = calloc(n * n, sizeof *c);
#pragma omp target data map(to: a[:n * n], b[:n * n]) map(c[:n * n])
  {
    begin_part("add");
#pragma omp target
#pragma omp loop collapse(2)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) c[i * n + j] = a[i * n + j] + b[i * n + j];
    end_part();
  }
  for (int t = 0; t < n * n; t++) expect(c[t], a[t] + b[t]);
}

int main(int argc, char **argv) {
  return run_parts("target_then_loop", run, argc, argv, 100, 256, 8192);
}
