/* The program's own cuBLAS call between two kernels, with no wait of its own. */
#include <cublas_v2.h>
#include <stdio.h>

enum { N = 6 };

int main(void) {
  double storage[2][N * N], *a = storage[0], *c = storage[1];
  const double one = 1, zero = 0;
  cublasHandle_t handle;
  if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return puts("no cuBLAS"), 3;
#pragma omp target enter data map(alloc: a[:N * N], c[:N * N])
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N * N; i++) a[i] = 2;
#pragma omp target data use_device_ptr(a, c)
  cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, N, N, N, &one, a, N, a, N, &zero, c, N);
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N * N; i++) c[i] += i;
#pragma omp target exit data map(from: c[:N * N]) map(delete: a[:N * N])
  printf("c[5] = %g\n", c[5]);
  return cublasDestroy(handle) != CUBLAS_STATUS_SUCCESS;
}
