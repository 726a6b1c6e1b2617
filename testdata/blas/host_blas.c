/* Each routine says that it ran, since a test must know where the work was done. */
#include <stdio.h>

void cblas_dgemm(int layout, int how_a, int how_b, int m, int n, int k, double alpha, const double *a, int lda,
                 const double *b, int ldb, double beta, double *c, int ldc) {
  const int a_by_rows = (layout == 101) == (how_a == 111), b_by_rows = (layout == 101) == (how_b == 111);
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0, *cell = &c[layout == 101 ? i * ldc + j : j * ldc + i];
      for (int l = 0; l < k; l++) sum += a[a_by_rows ? i * lda + l : l * lda + i] * b[b_by_rows ? l * ldb + j : j * ldb + l];
      *cell = alpha * sum + beta * *cell;
    }
  puts("gemm on the host");
}

void daxpy_(const int *n, const double *alpha, const double *x, const int *incx, double *y, const int *incy) {
  for (int i = 0; i < *n; i++) y[i * *incy] += *alpha * x[i * *incx];
  puts("axpy on the host");
}

double cblas_ddot(int n, const double *x, int incx, const double *y, int incy) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i * incx] * y[i * incy];
  puts("dot on the host");
  return sum;
}
