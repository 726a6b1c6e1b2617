/* Rows and columns under an `if` clause whose value is known only at run time. */
#include "parts.h"

static void run(int n) {
  int on_device = n > 0;
  double *a = sample_doubles(n * n, 0), *b = sample_doubles(n * n, 5), *c = calloc(n * n, sizeof *c);
#pragma omp target data map(to: a[:n * n], b[:n * n]) map(c[:n * n])
  {
    begin_part("add");
#pragma omp target teams distribute parallel for if(on_device)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) c[i * n + j] = a[i * n + j] + b[i * n + j];
    end_part();
  }
  for (int t = 0; t < n * n; t++) expect(c[t], a[t] + b[t]);
}

int main(int argc, char **argv) {
  return run_parts("if_clause", run, argc, argv, 100, 256, 8192);
}
