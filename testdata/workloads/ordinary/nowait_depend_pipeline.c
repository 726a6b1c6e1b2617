/* `nowait` and `depend` overlap the copies of chunks with work on others, then order a chain of kernels. */
#include "parts.h"

static void run(int size) {
  int n = size < 4096 ? 4096 : size, parts = 4, len = n / parts;
  float *x = sample_floats(n, 0);
#pragma omp target enter data map(alloc: x[:n])
  begin_part("pipeline");
  for (int p = 0; p < parts; p++) {
    int lo = p * len;
#pragma omp target update to(x[lo:len]) nowait depend(out: x[lo])
#pragma omp target teams distribute parallel for nowait depend(inout: x[lo])
    for (int i = lo; i < lo + len; i++) x[i] = 2 * x[i] + 1;
#pragma omp target update from(x[lo:len]) nowait depend(in: x[lo])
  }
#pragma omp taskwait
  end_part();
  for (int i = 0; i < parts * len; i++) expect(x[i], 2 * sample(i) + 1);
  begin_part("chain");
  for (int t = 0; t < 10; t++) {
#pragma omp target teams distribute parallel for nowait depend(inout: x[0])
    for (int i = 0; i < 4096; i++) x[i] += 1;
  }
#pragma omp taskwait
  end_part();
#pragma omp target exit data map(from: x[:n])
  expect(x[5], 2 * sample(5) + 11);
}

int main(int argc, char **argv) {
  return run_parts("nowait_depend_pipeline", run, argc, argv, 16384, 1 << 16, 1 << 26);
}
