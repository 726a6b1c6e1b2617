/* Dispatched calls between kernels, on data that only the device has. */
#include <omp.h>
#include <stdio.h>

#include "host_blas.h"

#define N 6
#define GEMM cblas_dgemm

int main(void) {
  double storage[3][N * N], *a = storage[0], *b = storage[1], *c = storage[2], trace = 0;
  const int count = N * N, one = 1;
  const double two = 2;
#pragma omp target data map(alloc: a[:count], b[:count]) map(from: c[:count])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; i++) a[i] = i, b[i] = i / N == i % N, c[i] = 1;

#pragma omp target variant dispatch use_device_ptr(a, b, c)
    GEMM(CblasRowMajor, CblasTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 1, c, N); // c += a^T

#pragma omp target variant dispatch device(omp_get_default_device()) use_device_ptr(a, c) nowait
    { daxpy_(&count, &two, a, &one, c, &one); }

#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; i++) c[i] -= 1;

#pragma omp target data use_device_ptr(b, c)
#pragma omp target variant dispatch
    trace = cblas_ddot(N, b, N + 1, c, N + 1);
  }
  printf("c[1] = %g, trace = %g\n", c[1], trace);
  return 0;
}
